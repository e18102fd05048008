// An index of an earlier format is a cache like any other: it is passed over, and written anew.
#include <boost/test/unit_test.hpp>

#include "session-cache/scanning/index.hpp"
#include "sessions/session_host.hpp"

using namespace bulkhead;

namespace {

// A boot would hide the answer, since the index is only a hint.
bool index_knows_the_sample(const test::SessionHome& home) {
  sessions::Inventory known;
  const test::TestHost host;
  const auto read = [&](bh::Job job) {
    bh::JobFiles disk(job);
    return read_index(disk, sessions::read_settings({}, home.path()), known);
  };
  host.wait(bh::Jobs(host.context()).run(read, {.descriptors = 1})).check();

  // The version that the sample's one record had.
  sessions::VersionCheck probe{"sample",
                               {{65024, 10969139, 224, 1798202449878035516, 1798202449882035516}}};
  known.confirm(known.ticket(), {&probe, 1});
  return probe.confirmed;
}

} // namespace

BOOST_AUTO_TEST_CASE(an_index_of_an_earlier_format_is_passed_over_and_rebuilt) {
  const test::SessionHome home;
  home.fill(2, 2);
  home.add_record("a-later-record");
  test::let_files_settle();
  test::write_file(home.index(), test::read_file(test::source("tests/formats/1.0.0/index")));
  BOOST_REQUIRE(test::contains(test::read_file(home.index()), "A sample"));
  BOOST_CHECK(!index_knows_the_sample(home));
  {
    const test::SessionHost host(home);
    BOOST_CHECK_EQUAL(write_json(host.list()), write_json(home.fresh_list()));
    BOOST_CHECK_EQUAL(host.entry()["state"].string(), "active");
  }
  const std::string rebuilt = test::read_file(home.index());
  BOOST_CHECK(test::contains(rebuilt, "a-later-record"));
  BOOST_CHECK(!test::contains(rebuilt, "A sample"));
}
