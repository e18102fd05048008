// A config that is taken back, at a boot or after a reload, leaves its restrictions behind.
#include <boost/test/unit_test.hpp>

#include "config/keys.hpp"
#include "config/restrictions.hpp"
#include "restrictions/layered_host.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(fallbacks)

PluginConfig entry_with(const std::string& keys) {
  const Value value = yaml("{id: a, use: drill, " + keys + "}");
  const ConfigNode entry(value, nullptr, {});
  PluginConfig plugin;
  entry_keys().read(entry, {}, plugin);
  settle_entry(entry, plugin);
  return plugin;
}

BOOST_AUTO_TEST_CASE(the_tighter_of_each_pair_counts) {
  struct Case {
    const char* one;
    const char* other;
    const char* both;
  };
  for (const auto& [one, other, both] : std::initializer_list<Case>{
           {"disabled: true", "disabled: false", "disabled: true"},
           {"isolation: auto", "isolation: none", "isolation: auto"},
           {"isolation: auto", "isolation: process", "isolation: process"},
           {"sandbox: {env: A}", "sandbox: false", "sandbox: {env: A}"},
           {"sandbox: {env: [A*, B], connect: [80, 443], spawn: true, best_effort: true}",
            "sandbox: {env: [AB, C], connect: 443, monitor: true}",
            "sandbox: {env: AB, connect: 443}"},
           {"sandbox: {read: $BULKHEAD_HOME/a}",
            "sandbox: {read: [$BULKHEAD_HOME/a/b, $BULKHEAD_HOME/ab]}",
            "sandbox: {read: $BULKHEAD_HOME/a/b}"},
           {"memory_limit: 1GiB, cpu_limit: 10%", "memory_limit: 2MiB",
            "memory_limit: 2MiB, cpu_limit: 10%"},
           {"fds: {limit: 3}, max_jobs: 9", "max_children: 1", "fds: {limit: 3}, max_children: 1"},
           {"config: {access: {p: {}}}", "config: {}", "config: {access: {p: {}}}"},
           {"config: {acess: {p: {}}}", "config: {}", "config: {acess: {p: {}}}"}}) {
    for (const auto& [earlier, later] : {std::pair(one, other), {other, one}}) {
      PluginConfig fallback = entry_with(earlier);
      keep_restrictions(fallback, entry_with(later));
      BOOST_CHECK_EQUAL(entry_keys().write(fallback), entry_keys().write(entry_with(both)));
    }
  }
}

constexpr const char* application = R"(plugins:
  - {id: credentials, use: credentials, required: true}
  - {id: core, use: drill, required: true}
  - {id: extra, use: drill}
  - {id: asker, use: asker}
)";

constexpr const char* restricting_and_broken = R"(plugins:
  - {id: credentials, config: {access: {asker: {read: [OPEN]}}}}
  - {id: core, fds: {limit: 7}, config: {start: fail}}
  - {id: extra, disabled: true}
)";

void check_that_only_the_restrictions_stay(const LayeredHost& host) {
  BOOST_CHECK_EQUAL(host.running(), "credentials core asker");
  BOOST_CHECK_EQUAL(host.plugin("core")["fds"]["limit"].integer_or(0), 7);
  BOOST_CHECK_EQUAL(
      host.wait(host.context_of("asker").call("credentials", "get", yaml("name: CLOSED"))).status(),
      BH_ERROR_DENIED);
}

BOOST_AUTO_TEST_CASE(at_a_boot) {
  const LayerFiles files(application, restricting_and_broken);
  LayeredHost host(files);
  host.add({.id = "asker"});
  host.read().check();
  CHECK_CONTAINS(host.report()["config_warnings"].at(0)["message"].string(),
                 "left out but for its restrictions");
  check_that_only_the_restrictions_stay(host);
}

BOOST_AUTO_TEST_CASE(after_a_reload) {
  const LayerFiles files(application, "");
  LayeredHost host(files);
  host.add({.id = "asker"});
  host.read().check();
  write_file(files.user, restricting_and_broken);
  host.read().check();
  CHECK_CONTAINS(events_of(host.report(), "reload_rolled_back").at(0)["message"].string(),
                 "the reload's restrictions stay");
  check_that_only_the_restrictions_stay(host);
}

BOOST_AUTO_TEST_CASE(rules_that_have_lost_their_heading_are_not_dropped) {
  const LayerFiles files(application, "plugins: [{id: credentials, config: {asker: {read: [A]}}}]");
  LayeredHost host(files);
  host.add({.id = "asker"});
  host.read().check();
  BOOST_CHECK_EQUAL(host.outcome(), BH_OUTCOME_FAILED);
  CHECK_CONTAINS(cause_of(host, "credentials"), "config_invalid");
}

BOOST_AUTO_TEST_CASE(a_required_plugin_that_a_restriction_stops_fails_the_boot) {
  for (const char* const user :
       {"plugins: [{id: base, disabled: true}]", "descriptors: {ceiling: 1}",
        "plugins: [{id: core, sandbx: true}]", "plugins: ["}) {
    const LayerFiles files("plugins: [{id: base, use: drill}, {id: core, use: drill, needs: base,"
                           " required: true, fds: {reserve: 2}}]",
                           user);
    LayeredHost host(files);
    host.read().check();
    BOOST_CHECK_MESSAGE(host.outcome() == BH_OUTCOME_FAILED, user);
  }
}

BOOST_AUTO_TEST_SUITE_END()
