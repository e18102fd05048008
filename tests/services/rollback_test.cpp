// An upgrade that brings a new entry, what is left of one that fails, and its turn among changes.
#include <boost/test/unit_test.hpp>

#include "services/counter_host.hpp"
#include "support/platform.hpp"
#ifndef _WIN32
#include "sandbox/preconditions.hpp"
#endif

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(rollbacks)

const std::string restarts_itself = "isolation: process, restart: always, restart_delay: 1ms";

struct RollingHost : CounterHost {
  [[nodiscard]] std::string version() const { return std::string(plugin("a")["version"].string()); }

  // "yes", or the reason.
  [[nodiscard]] std::string changed(const bh::Change& change) const {
    const bh::Result<bh::Value> result = wait(begin_change(change));
    return result ? "yes" : result.error().reason;
  }

  template <class... Entries>
  [[nodiscard]] std::string upgraded_to(const Entries&... entries) const {
    return changed(bh::Change::upgrade("a", {{.value = yaml(config_of(entries...))}}));
  }

  void crash() const {
    const std::int64_t before = plugin("a")["restarts"].integer_or(0);
    static_cast<void>(call("counter", "exit"));
    wait_for([&] { return plugin("a")["restarts"].integer_or(0) > before; });
    run(BH_PHASE_SETTLED);
  }
};

BOOST_FIXTURE_TEST_CASE(a_new_entry_comes_with_the_state_and_nothing_else_of_its_config,
                        RollingHost) {
  boot_with(counter("a", "isolation: process, config: {listen: true}"), "{id: user, use: user}");
  const std::int64_t port = number("port");
  BOOST_CHECK_EQUAL(number("add"), 1);
  trace.clear();
  CounterFiles next;
  next.install(2);
  const std::string entry = next.counter(
      "a", "isolation: process, rank: 3, fds: {limit: 9}, config: {listen: true, more: 1}");
  BOOST_CHECK_EQUAL(upgraded_to(entry, "{id: extra, use: user}"), "yes");
  BOOST_CHECK(version() == "0002" && number("add") == 2 && number("port") == port);
  BOOST_CHECK_EQUAL(plugin("a")["library"].string(), next.library);
  BOOST_CHECK_EQUAL(plugin("a")["fds"]["limit"].integer_or(0), 9);
  BOOST_CHECK(report()["plugins"].size() == 2 && take_trace(*this).empty());
  const bh::Value reloaded = *wait(begin_change(
      bh::Change::reload({{.value = yaml(config_of(entry, "{id: user, use: user}"))}})));
  CHECK_CONTAINS(reloaded["message"].string(), "nothing has changed");
  stop();
  run(BH_PHASE_STOPPED); // Windows cannot remove a library that is loaded
}

BOOST_FIXTURE_TEST_CASE(a_failure_brings_back_the_whole_of_the_old_entry, RollingHost) {
  boot_with(counter("a", restarts_itself + ", start_timeout: 1m"), "{id: user, use: user}");
  const bh::Value before = plugin("a");
  CounterFiles next;
  next.install(2);
  std::int64_t count = 0;
  for (const auto& [keys, why] :
       {std::pair("config: {fail: true}", "goes on, with its old entry: it fails in its start"),
        {"needs: absent", "it needs the plugin `absent`"}}) {
    CHECK_CONTAINS(
        upgraded_to(next.counter(
            "a", fmt::format("isolation: process, rank: 3, start_timeout: 2m, {}", keys))),
        why);
    for (const char* const field :
         {"library", "version", "settings", "config_digest", "library_identity"}) {
      BOOST_CHECK_EQUAL(plugin("a")[field], before[field]);
    }
    BOOST_CHECK_EQUAL(number("add"), ++count);
  }
  BOOST_CHECK_THROW(static_cast<void>(upgraded_to(counter("a"))),
                    bh::Exception); // it is not isolated
  BOOST_CHECK_THROW(static_cast<void>(upgraded_to(counter("b", "isolation: process"))),
                    bh::Exception);
  crash();
  BOOST_CHECK(version() == "0000" && events_of(report(), "kept_code_used").empty());
}

void check_kept_code(const std::string& keys) {
  RollingHost host;
  host.boot_with(host.counter("a", restarts_itself + keys));
  int build = 0;
  for (const char* const fails_at : {"start", "load"}) {
    host.install(++build, fails_at);
    BOOST_CHECK_NE(host.changed(bh::Change::upgrade("a")), "yes");
    host.crash();
    BOOST_CHECK_MESSAGE(host.version() == "0000" && host.state("a") == "active",
                        host.report_text());
    BOOST_CHECK_EQUAL(events_of(host.report(), "kept_code_used").size(), build);
  }
  host.install(3);
  BOOST_CHECK_EQUAL(host.changed(bh::Change::upgrade("a")), "yes");
  host.crash();
  BOOST_CHECK_EQUAL(host.version(), "0003");
  BOOST_CHECK_EQUAL(host.report()["descriptors"]["in_use"].integer_or(0), 3);
}

BOOST_AUTO_TEST_CASE(after_a_failure_automatic_restarts_run_the_code_that_worked) {
  check_kept_code("");
}

#ifndef _WIN32
BOOST_AUTO_TEST_CASE(also_in_a_sandbox, *needs_landlock(1)) {
  check_kept_code(", sandbox: {provides: counter}");
}

BOOST_AUTO_TEST_CASE(the_kept_code_finds_the_libraries_beside_its_original, *needs_landlock(1)) {
  for (const char* const sandbox : {"false", "true"}) {
    const TemporaryDirectory folder;
    for (const auto& [from, to] :
         {std::pair("with-own-library", "p.so"), {"libabsent", "libbeside.so"}}) {
      std::string bytes = read_file(test_binary(from));
      for (std::size_t at = 0; (at = bytes.find("libabsent", at)) != std::string::npos;) {
        bytes.replace(at, 9, "libbeside"); // a name that is on no search path
      }
      write_file(folder / to, bytes);
    }
    TestHost host;
    host.boot_yaml(fmt::format("plugins: [{{id: d, use: drill}}, {{id: p, use: '{}', isolation: "
                               "process, needs: d, sandbox: {}}}]",
                               folder / "p.so", sandbox));
    write_file(folder / "new.so", "no library");
    rename_file(folder / "new.so", folder / "p.so");
    BOOST_CHECK(!host.wait(host.upgrade("p")));
    host.wait(host.begin_change(bh::Change::restart("d"))).check();
    BOOST_CHECK_MESSAGE(host.state("p") == "active", host.report_text());
  }
}
#endif

BOOST_FIXTURE_TEST_CASE(a_restart_that_is_asked_for_loads_the_file, RollingHost) {
  boot_with(counter("a", "isolation: process"));
  call("counter", "saving", bh::Value("fails")).check();
  install(1);
  CHECK_CONTAINS(changed(bh::Change::upgrade("a")), "its state could not be saved");
  BOOST_CHECK_EQUAL((*wait(begin_change(bh::Change::restart("a"))))["version"].string(), "0001");
}

BOOST_FIXTURE_TEST_CASE(kept_code_is_named_in_the_report_and_in_each_result, RollingHost) {
  boot_with(counter("a", restarts_itself));
  install(1, "start");
  BOOST_CHECK_NE(changed(bh::Change::upgrade("a")), "yes");
  const std::string kept = "it runs a copy of its earlier code, which the next boot will not have";
  CHECK_CONTAINS(cause_of(*this, "a"), "kept_code: " + kept + ", since the upgrade to ");
  CHECK_CONTAINS(report_text(), "a (optional) runs its earlier code");

  const bh::Value restarted = *wait(begin_change(bh::Change::restart("a")));
  BOOST_CHECK_EQUAL(restarted["version"].string(), "0000");
  CHECK_CONTAINS(restarted["cause"]["message"].string(), kept + ", since the file at ");
  CHECK_CONTAINS(restarted["cause"]["message"].string(), "failed: it fails in its start");
  const bh::Value reloaded = *wait(begin_change(bh::Change::reload(
      {{.value = yaml(config_of(counter("a", restarts_itself + ", config: {new: 1}")))}})));
  BOOST_CHECK_EQUAL(reloaded["problems"].at(0)["message"], restarted["cause"]["message"]);

  install(2);
  BOOST_CHECK((*wait(begin_change(bh::Change::upgrade("a"))))["cause"].is_null());
  BOOST_CHECK_EQUAL(cause_of(*this, "a"), "");
}

BOOST_FIXTURE_TEST_CASE(an_upgrade_neither_disables_a_plugin_nor_enables_one, RollingHost) {
  boot_with(counter("a", "isolation: process"));
  const auto refusal = [&](const std::string& keys) -> bh::Error {
    try {
      return {BH_OK, upgraded_to(counter("a", "isolation: process, " + keys))};
    } catch (...) {
      return bh::current_error();
    }
  };
  install(1);
  CHECK_CONTAINS(refusal("disabled: true").reason, "the new entry of a has `disabled: true`");
  BOOST_CHECK(version() == "0000" && state("a") == "active");
  BOOST_CHECK_EQUAL(changed(bh::Change::disable("a")), "yes");
  for (const char* const keys : {"disabled: true", "disabled: false"}) {
    BOOST_CHECK_EQUAL(refusal(keys).fix, "enable it, which loads the new library too");
  }
  BOOST_CHECK_EQUAL(changed(bh::Change::enable("a")), "yes");
  BOOST_CHECK_EQUAL(version(), "0001");
}

BOOST_FIXTURE_TEST_CASE(the_upgrade_of_a_disabled_plugin_advises_an_enable_wherever_it_would_run,
                        RollingHost) {
  boot_with(counter("inside", "disabled: true"),
            counter("apart", "disabled: true, isolation: process"));
  const auto fix = [&](const char* id) -> std::string {
    try {
      return changed(bh::Change::upgrade(id));
    } catch (...) {
      return bh::current_error().fix;
    }
  };
  BOOST_CHECK_EQUAL(fix("inside"), "enable it");
  BOOST_CHECK_EQUAL(fix("apart"), "enable it, which loads the new library too");
}

BOOST_FIXTURE_TEST_CASE(an_upgrade_takes_turns_with_the_other_changes_of_its_plugin, RollingHost) {
  boot_with(counter("a", "isolation: process"));
  std::string order;
  const auto begin = [&](const char* name, const bh::Change& change) {
    begin_change(change).then([&order, name](const auto& result) { order += result ? name : "!"; });
  };
  begin("restart ", bh::Change::restart("a"));
  begin("upgrade ", bh::Change::upgrade("a"));
  begin("again ", bh::Change::upgrade("a"));
  wait_for([&] { return !order.empty(); });
  BOOST_CHECK_EQUAL(number("add"), 1);
  run(BH_PHASE_SETTLED);
  wait_for([&] { return order.ends_with("again ") || order.ends_with("!"); });
  BOOST_CHECK_EQUAL(order, "restart upgrade again ");
  BOOST_CHECK_EQUAL(number("add"), 2);

  order.clear();
  call("counter", "saving", bh::Value("announces")).check();
  const bh::Resource saving = context().subscribe("counter.saving", [&](const bh_event*) {
    begin("reload",
          bh::Change::reload(
              {{.value = yaml(config_of(counter("a", "isolation: process, config: {new: 1}")))}}));
    context().publish("counter.save_now", {});
  });
  begin("upgrade ", bh::Change::upgrade("a"));
  wait_for([&] { return order.ends_with("reload") || order.ends_with("!"); });
  BOOST_CHECK_EQUAL(order, "upgrade reload");
  BOOST_CHECK_EQUAL(number("add"), 1);
}

BOOST_AUTO_TEST_SUITE_END()
