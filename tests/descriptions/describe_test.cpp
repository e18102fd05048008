// What a plugin offers, by the API and by `describe`, and what `check` makes of it.
#include <boost/test/unit_test.hpp>

#include "boot/scripts.hpp"
#include "os/helper.hpp"
#include "plugins/paths.hpp"
#include "supervisor/manifest/manifest.hpp"
#include "support/program.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(describing)

bh::Value described_alone() {
  return *bh::Host::describe_plugin(test_binary("described"),
                                    built(std::string("abi/") + bulkhead::os::helper_name));
}

BOOST_AUTO_TEST_CASE(a_description_is_the_same_by_every_way_and_stays_out_of_the_report) {
  const bh::Value alone = described_alone();
  BOOST_CHECK_EQUAL(alone["summary"].string(), "Is described.");
  BOOST_CHECK_EQUAL(alone["config"]["required"], yaml("[port]"));
  const bh::View service = alone["provides"].at(0);
  BOOST_CHECK(service["summary"].string() == "Does sums." && service["takes_items"].bool_or(false));
  BOOST_CHECK_EQUAL(service["methods"].at(0)["reply"], yaml("type: integer"));
  BOOST_CHECK_EQUAL(service["methods"].at(2),
                    yaml("{name: filter, summary: '', arguments: true, reply: null, "
                         "yields: {type: string}, takes: {}, details: '', annotations: null}"));
  for (const std::string isolation : {"none", "process"}) {
    TestHost host;
    BOOST_CHECK_THROW(static_cast<void>(host.describe()), bh::Exception);
    host.boot_yaml(
        "plugins: [{id: off, use: drill, disabled: true}, {id: p, config: {port: 1}, use: " +
        quoted_binary("described") + ", isolation: " + isolation + "}]");
    BOOST_CHECK_EQUAL(host.describe("p"), alone);
    BOOST_CHECK_EQUAL(host.describe(), bh::map({{"off", nullptr}, {"p", alone}}));
    BOOST_CHECK_THROW(static_cast<void>(host.describe("none")), bh::Exception);
    const std::string report = bh::Host::to_json(host.report());
    BOOST_CHECK(!contains(report, "Does sums") && !contains(report, "additionalProperties"));
  }
}

BOOST_AUTO_TEST_CASE(a_cached_manifest_describes_and_checks_as_the_library_does) {
  const TemporaryDirectory home;
  const auto entry = [](const char* port) {
    return "plugins: [{id: p, isolation: process, start: on-demand, use: " +
           quoted_binary("described") + ", config: {port: " + port + "}}]";
  };
  const bh::Value alone = described_alone();
  for (const char* const port : {"1", "2", "oops"}) {
    TestHost host({.home = home.path()});
    host.boot_yaml(entry(port));
    BOOST_CHECK(exists(home / ".bulkhead/manifests"));
    BOOST_CHECK_EQUAL(host.describe("p"), alone);
    BOOST_CHECK_EQUAL(host.state("p"), port == std::string("oops") ? "failed" : "idle");
  }
}

BOOST_AUTO_TEST_CASE(a_table_of_methods_describes_each_service) {
  struct Shop {
    static bh::Methods<Shop> methods() {
      const auto price = [](Shop&) { return 5; };
      return {{.name = "price", .handler = price, .service = "till", .summary = "At the till."},
              {.name = "price", .handler = price, .reply = R"({"type": "integer"})"},
              {.name = "open", .handler = price, .service = "door", .yields = "true"}};
    }
  };
  static const bh::Manifest<Shop> manifest(
      {.id = "shop", .provides = {{"till", 1, BH_SERVICE_SHARED, "Sells."}, {"door"}}});
  TestHost host;
  host.add_plugin(manifest.raw());
  host.boot_yaml("plugins: [{id: shop, use: shop}]");
  const bh::Value services = host.describe("shop")["provides"];
  const bh::View till = services.at(0);
  BOOST_CHECK(till["shared"].bool_or(false) && till["summary"].string() == "Sells.");
  BOOST_REQUIRE_EQUAL(till["methods"].size(), 1);
  BOOST_CHECK_EQUAL(till["methods"].at(0)["summary"].string(), "At the till.");
  BOOST_CHECK_EQUAL(services.at(1)["methods"].at(0)["reply"], yaml("type: integer"));
  BOOST_CHECK_EQUAL(services.at(1)["methods"].at(1)["yields"], yaml("true"));
}

BOOST_AUTO_TEST_CASE(the_limits_of_a_description_hold_after_it_has_been_sent) {
  const auto refusal_of = [](std::size_t count, const char* schema, bool distinct) {
    std::vector<std::string> names(count);
    std::vector<bh_method> methods(count);
    std::vector<const bh_method*> list(count + 1);
    for (std::size_t index = 0; index < count; ++index) {
      names[index] = std::to_string(distinct ? index : 0);
      methods[index] = {
          sizeof(bh_method), 0, names[index].c_str(), nullptr, schema, {}, {}, {}, {}, {}};
      list[index] = &methods[index];
    }
    struct Empty {};
    const bh::Manifest<Empty> plain({.id = "many", .provides = {{"many"}}});
    bh_plugin plugin = *plain.raw();
    bh_service service = *plugin.provides[0];
    service.methods = list.data();
    const std::array<const bh_service*, 2> provides{&service, nullptr};
    plugin.provides = provides.data();
    const bh::Value sent = describe_manifest(*bulkhead::read_manifest(&plugin));
    const bh::Result<> checked = check_description(bulkhead::manifest_from(sent).description);
    return checked ? "" : checked.error().reason;
  };
  const std::string largest = "{" + std::string(256 * 1024 - 2, ' ') + "}";
  BOOST_CHECK_EQUAL(refusal_of(1024, "{}", true), "");
  CHECK_CONTAINS(refusal_of(5000, "{}", true), "more than 1,024 methods");
  BOOST_CHECK_EQUAL(refusal_of(4, largest.c_str(), true), "");
  CHECK_CONTAINS(refusal_of(1000, largest.c_str(), true), "together have more than 1 MiB");
  CHECK_CONTAINS(refusal_of(2, "{}", false), "describes many.0 twice");
  CHECK_CONTAINS(refusal_of(1, "", true), "the `arguments` schema of many.0 is invalid");
}

BOOST_AUTO_TEST_CASE(the_command_prints_text_or_json_and_creates_nothing) {
  const Ended text = run_command({"describe", test_binary("described")});
  BOOST_CHECK(text.status == 0 && text.err.empty());
  for (const char* const line :
       {"described 3.0: Is described.", "  port (integer, up to 65535; required): Where.",
        "  hosts (array of string)", "service sums, version 2: Does sums.",
        "  double: Doubles a number.?[2J", "      number (integer, from 10; required)",
        "    yields: string"}) {
    CHECK_CONTAINS(text.out, line);
  }
  BOOST_CHECK_EQUAL(run_command({"describe", "credentials", "--json"}).json(),
                    *bh::Host::describe_plugin("credentials"));
  CHECK_CONTAINS(run_command({"describe", test_binary("responder")}).out,
                 "settings: not described");
  for (const auto& [use, why] : {std::pair(test_binary("crash-on-load"), "it crashed"),
                                 {test_binary("bad-schema"), "nothing is fetched"},
                                 {"credential", "the nearest is `credentials`"}}) {
    const Ended failed = run_command({"describe", use});
    BOOST_CHECK_EQUAL(failed.status, 1);
    CHECK_CONTAINS(failed.err, why);
  }
}

BOOST_AUTO_TEST_CASE(check_derives_a_config_and_calls_and_tells_what_it_left_out) {
  const Ended ended =
      run_command({"check", test_binary("described"), "--timeout", "1m", "--call-all"});
  BOOST_CHECK_MESSAGE(ended.status == 0, ended.out << ended.err);
  CHECK_CONTAINS(ended.out, "not called: sums.guess: no arguments were found that fit");
  BOOST_CHECK(!contains(ended.out, "sums.double") && !contains(ended.out, "sums.filter"));
}

BOOST_AUTO_TEST_CASE(check_finds_a_plugin_that_breaks_its_description) {
  const TemporaryDirectory home;
  const auto findings = [&](const std::string& fault, const char* skipped = "none") {
    return run_command({"check", test_binary("described"), "--trial", "two instances", "--home",
                        home.path(), "--timeout", "1m", "--call-all", "--skip", skipped, "--config",
                        R"({"port": 1, "fault": ")" + fault + "\"}"})
        .out;
  };
  CHECK_CONTAINS(findings("reply"), "wrong_reply sums.double does not keep to its schema: reply "
                                    "must be a whole number, and is a string");
  CHECK_CONTAINS(findings("item"),
                 "sums.filter does not keep to its schema: item must be a string");
  CHECK_CONTAINS(findings("missing"), "missing_method sums.double");
  const std::string skipping = findings("missing", "double");
  BOOST_CHECK(contains(skipping, "done") && !contains(skipping, "missing_method"));
}

BOOST_AUTO_TEST_SUITE_END()
