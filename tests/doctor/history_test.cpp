// The last few boots, through `report`.
#include <boost/test/unit_test.hpp>

#include <algorithm>

#include "support/host.hpp"
#include "support/program.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

BOOST_AUTO_TEST_CASE(the_last_few_boots_are_listed_newest_first_and_each_can_be_shown) {
  const TemporaryDirectory home;
  const auto report = [&](std::vector<std::string> options) {
    options.insert(options.begin(), {"report", "--home", home.path()});
    return run_command(options);
  };
  BOOST_CHECK(contains(report({"--list"}).err, "no report is stored"));
  for (const char* const id : {"a", "b", "c", "d", "e", "f", "g", "h"}) {
    TestHost({.home = home.path()})
        .boot_yaml(std::string("plugins: [{use: drill, id: ") + id + "}]");
  }

  const Value all = report({"--list", "--json"}).json();
  std::string ids;
  for (const View each : all.items()) {
    ids += each["plugins"].at(0)["id"].string();
  }
  BOOST_CHECK_EQUAL(ids, "hgfedc");
  const std::string listed = report({"--list"}).out;
  BOOST_CHECK_EQUAL(std::ranges::count(listed, '\n'), 6);
  BOOST_CHECK(listed.starts_with(" 1  ") && contains(listed, "ended    ready: 1 of 1 plugin"));

  const auto without_age = [](Value stored) {
    return stored.set("instance", Value(stored["instance"]).set("age_ms", 0));
  };
  BOOST_CHECK_EQUAL(without_age(report({"--boot", "2", "--json"}).json()), without_age(all.at(1)));
  const std::string page = report({"--boot", "3", "--html"}).out;
  BOOST_CHECK(contains(page, ">f<") && !contains(page, ">g<") && !contains(page, ">e<"));
  for (const char* const wrong : {"0", "7", "1x", ""}) {
    BOOST_CHECK_EQUAL(report({"--boot", wrong}).status, 2);
  }
  BOOST_CHECK_EQUAL(report({"--json", "--html"}).status, 2);
}
