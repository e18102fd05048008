// Changes, their results, and plugins that never come to rest.
#include <boost/test/unit_test.hpp>

#include "supervision/changing_host.hpp"

using namespace bulkhead::test;

BOOST_FIXTURE_TEST_SUITE(changes, ChangingHost)

const std::string restless =
    "{id: restless, use: actor, restart: always, restart_delay: 8s, start_timeout: 1m,"
    " config: {does: flaps, up_ms: 5}}";

BOOST_AUTO_TEST_CASE(retries_hold_up_a_boot_for_their_start_timeout_and_no_longer) {
  begin_boot("{id: bad, use: actor, restart: always, restart_delay: 1ms, start_timeout: 1s,"
             "  config: {does: fails, start_ms: 300}},"
             "{id: needy, use: actor, needs: bad}, {id: easy, use: actor, wants: bad}");
  advance(999);
  BOOST_CHECK(!has_booted());
  advance(1);
  BOOST_CHECK(phase() == BH_PHASE_SETTLED && outcome() == BH_OUTCOME_DEGRADED);
  BOOST_CHECK_EQUAL(cause_of(*this, "bad"), "start_failed: no database");
  BOOST_CHECK_EQUAL(plugin("needy")["root_causes"], yaml("[bad]"));
  BOOST_CHECK_EQUAL(state("easy"), "active");
  advance(1000);
  BOOST_CHECK_EQUAL(plugin("bad")["restarts"].integer_or(0), 6);
}

BOOST_AUTO_TEST_CASE(an_attempt_that_would_come_too_late_is_not_waited_for) {
  begin_boot("{id: bad, use: actor, restart: always, restart_delay: 20s, config: {does: fails}},"
             "{id: slow, use: actor, restart: always, start_timeout: 1s, config: {does: hangs}}");
  advance(1000);
  BOOST_CHECK(has_booted() && outcome() == BH_OUTCOME_DEGRADED);
}

BOOST_AUTO_TEST_CASE(a_required_plugin_that_is_still_being_tried_leaves_the_host_degraded) {
  begin_boot("{id: core, use: actor, required: true, restart: always, config: {does: fails}}");
  advance(60'000);
  BOOST_CHECK(phase() == BH_PHASE_SETTLED && outcome() == BH_OUTCOME_DEGRADED);
}

BOOST_AUTO_TEST_CASE(a_need_that_is_never_up_for_long_enough_does_not_hold_up_a_boot) {
  begin_boot(
      "{id: a, use: actor, restart: always, restart_delay: 1ms, config: {does: flaps, up_ms: 50}},"
      "{id: b, use: actor, needs: a, start_timeout: 1s, config: {start_ms: 100}}");
  advance(1100);
  BOOST_CHECK(has_booted() && outcome() == BH_OUTCOME_DEGRADED);
}

BOOST_AUTO_TEST_CASE(a_crash_loop_is_named_also_while_the_plugin_is_up) {
  begin_boot("{id: a, use: actor, restart: always, restart_delay: 1ms}");
  for (int failures = 1; failures <= 5; ++failures) {
    BOOST_CHECK_EQUAL(outcome(), BH_OUTCOME_READY);
    context_of("a").give_up({BH_ERROR_IO, "it broke"});
    advance(9000);
  }
  BOOST_CHECK(outcome() == BH_OUTCOME_DEGRADED && state("a") == "degraded");
  CHECK_CONTAINS(cause_of(*this, "a"), "crash_loop: it has failed 5 times in a row");
  CHECK_CONTAINS(cause_of(*this, "a"), "it broke");
  advance(1016); // the last delay, and the rest of ten seconds
  BOOST_CHECK(outcome() == BH_OUTCOME_READY && cause_of(*this, "a").empty());
}

BOOST_AUTO_TEST_CASE(a_crash_loop_is_named_also_if_the_plugin_never_starts) {
  begin_boot("{id: a, use: actor, restart: always, restart_delay: 1s, config: {does: fails}},"
             "{id: b, use: actor, restart: on-failure, restart_delay: 1ms, config: {does: fails}}");
  advance(14'999);
  BOOST_CHECK_EQUAL(cause_of(*this, "a"), "start_failed: no database");
  advance(1);
  BOOST_CHECK_EQUAL(cause_of(*this, "a"),
                    "crash_loop: it has failed 5 times in a row; the last time: no database");
  CHECK_CONTAINS(report_text(), "a (optional) is in a crash loop, and will be tried again");
  CHECK_CONTAINS(cause_of(*this, "b"), "start_failed: no database (restarted 5 times");
}

BOOST_AUTO_TEST_CASE(a_call_that_finds_no_provider_is_told_the_state_of_the_usual_one) {
  begin_boot("{id: off, use: actor, disabled: true}, {id: bad, use: actor, config: {does: fails}},"
             "{id: again, use: actor, restart: always, config: {does: fails}},"
             "{id: slow, use: actor, config: {does: hangs}}, {id: needy, use: actor, needs: bad},"
             "{id: lost, use: nothing}");
  const auto refusal = [&](const std::string& address) {
    std::string reason;
    context().call(address, "any", {}, [&](const auto& reply) { reason = reply.error().reason; });
    advance(0);
    return reason.substr(reason.rfind('`') + 1);
  };
  for (const auto& [id, expected] : {std::pair<std::string, const char*>("off", "is disabled"),
                                     {"bad", "has failed"},
                                     {"again", "has failed, and is still being retried"},
                                     {"slow", "is starting"},
                                     {"needy", "is waiting for a plugin that it needs"}}) {
    BOOST_CHECK_EQUAL(refusal("act@" + id), ": the plugin " + id + " " + expected);
  }
  BOOST_CHECK_EQUAL(refusal("lost"), ": the plugin lost has failed");
  BOOST_CHECK_EQUAL(refusal("other@off"), "");
  BOOST_CHECK_EQUAL(begin_reload("{id: new, use: actor, disabled: true}").text(), "ok");
  BOOST_CHECK_EQUAL(refusal("act"), ": the plugin new is disabled");
  BOOST_CHECK_EQUAL(refusal("act@off"), "");
}

BOOST_AUTO_TEST_CASE(a_call_is_told_the_state_also_of_a_plugin_whose_library_was_never_read) {
  begin_boot(
      "{id: off, use: lib/thumbnails.so, disabled: true}, {id: act, use: a.so, disabled: true},"
      "{id: bad, use: actor, config: {does: fails}}");
  const auto refusal = [&](const char* address) {
    std::string reason;
    context().call(address, "any", {}, [&](const auto& reply) { reason = reply.error().reason; });
    advance(0);
    return reason.substr(reason.rfind('`') + 1);
  };
  for (const char* const address : {"off", "thumbnails", "any@off", "any@thing@off"}) {
    BOOST_CHECK_EQUAL(refusal(address), ": the plugin off is disabled");
  }
  BOOST_CHECK_EQUAL(refusal("any"), "");
  BOOST_CHECK_EQUAL(refusal("act"), ": the plugin bad has failed"); // no guess hides what is known
}

BOOST_AUTO_TEST_CASE(an_idle_plugin_with_hold_calls_holds_them_while_its_need_restarts) {
  begin_boot("{id: base, use: actor, config: {start_ms: 100}},"
             "{id: lazy, use: actor, needs: base, start: on-demand, hold_calls: 1s}");
  advance(100);
  BOOST_REQUIRE_EQUAL(state("lazy"), "idle");
  const BegunChange restart = begin(bh::Change::restart("base"));
  BOOST_CHECK_EQUAL(state("lazy"), "waiting");
  std::string answer;
  context().call("act@lazy", "any", {},
                 [&](const auto& reply) { answer = reply ? "answered" : reply.error().reason; });
  advance(99);
  BOOST_CHECK_EQUAL(answer, "");
  advance(1);
  BOOST_CHECK_EQUAL(answer, "answered");
  BOOST_CHECK_EQUAL(restart.text(), "ok");
}

BOOST_AUTO_TEST_CASE(an_idle_plugin_with_hold_calls_keeps_its_dependents_through_a_reload) {
  add({.id = "user"});
  add({.id = "other", .provides = {{"other"}}},
      {.serve = [](bh::Context, const bh::Call& call) { call.request.reply(); }});
  const auto entries = [](const std::string& keys) {
    return "{id: user, use: user, needs: lazy}, {id: lazy, start: on-demand, hold_calls: 1s, " +
           keys + "}";
  };
  begin_boot(entries("use: actor"));
  trace.clear();
  for (const char* const keys : {"use: actor, config: {new: 1}", "use: other"}) {
    BOOST_CHECK_EQUAL(begin_reload(entries(keys)).text(), "ok");
    BOOST_CHECK_EQUAL(state("lazy"), "idle");
    BOOST_CHECK_EQUAL(take_trace(*this), "");
  }
  BOOST_CHECK_EQUAL(call("act", "any").status(), BH_ERROR_UNAVAILABLE);
  BOOST_CHECK_EQUAL(state("lazy"), "idle");
  BOOST_CHECK_EQUAL(call("other", "any").status(), BH_OK);
}

BOOST_AUTO_TEST_CASE(the_callers_of_one_that_cannot_start_on_demand_get_an_error) {
  begin_boot("{id: a, use: actor, start: on-demand, restart: always, start_timeout: 1s, config: "
             "{does: fails}}");
  std::vector<bh_status> ends;
  const auto call_it = [&] {
    context().call("act", "any", {}, [&](const auto& reply) { ends.push_back(reply.status()); });
  };
  call_it();
  advance(50);
  BOOST_CHECK(ends.empty() && outcome() == BH_OUTCOME_DEGRADED);
  advance(950);
  call_it();
  advance(0);
  BOOST_CHECK(ends == std::vector<bh_status>(2, BH_ERROR_UNAVAILABLE));
}

BOOST_AUTO_TEST_CASE(a_restart_waits_for_its_plugin_and_its_dependents_and_for_no_other) {
  begin_boot("{id: a, use: actor, config: {start_ms: 10}}, {id: b, use: actor, needs: a, config: "
             "{start_ms: 20}}," +
             restless);
  advance(100);
  const BegunChange restart = begin(bh::Change::restart("a"));
  advance(29);
  BOOST_CHECK_EQUAL(restart.text(), "under way");
  advance(1);
  BOOST_CHECK_EQUAL(*restart.result(), yaml("{id: a, state: active, cause: null, version: null}"));
  BOOST_CHECK(state("b") == "active" && state("restless") == "starting");
}

BOOST_AUTO_TEST_CASE(a_change_that_does_not_bring_its_plugin_up_says_why) {
  begin_boot(
      "{id: a, use: actor, disabled: true, config: {does: fails}}, {id: b, use: actor, needs: a},"
      "{id: c, use: actor, disabled: true, restart: always, restart_delay: 20s, config: {does: "
      "fails}}");
  BOOST_CHECK_EQUAL(begin(bh::Change::enable("a")).text(), "failed: a does not run: no database");
  BOOST_CHECK_EQUAL(begin(bh::Change::restart("b")).text(), "failed: b is waiting for a");
  CHECK_CONTAINS(begin(bh::Change::enable("c")).text(), "goes on trying: no database");
  BOOST_CHECK_EQUAL((*begin(bh::Change::disable("c")).result())["state"].string(), "disabled");
}

BOOST_AUTO_TEST_CASE(a_later_change_of_the_same_plugin_takes_effect_at_once) {
  begin_boot("{id: a, use: actor, disabled: true, config: {does: hangs}}");
  const BegunChange enable = begin(bh::Change::enable("a"));
  BOOST_CHECK_EQUAL(begin(bh::Change::disable("a")).text(), "ok");
  BOOST_CHECK_EQUAL(enable.text(), "cancelled: a was disabled or removed meanwhile");
  const BegunChange cut_short = begin(bh::Change::enable("a"));
  stop();
  run(BH_PHASE_STOPPED);
  BOOST_CHECK(cut_short.result().status() == BH_ERROR_STOPPED && cut_short.completions() == 1);
}

BOOST_AUTO_TEST_CASE(a_refused_change_has_no_completion) {
  const auto refusal = [&](const bh::Change& change) -> bh::Error {
    try {
      begin_change(change).then([](const auto&) {});
      return {BH_OK};
    } catch (...) {
      return bh::current_error();
    }
  };
  BOOST_CHECK_EQUAL(refusal(bh::Change::restart("a")).status, BH_ERROR_STATE);
  begin_boot("{id: a, use: actor, config: {does: hangs}}");
  BOOST_CHECK_EQUAL(refusal(bh::Change::restart("b")).status, BH_ERROR_NOT_FOUND);
  BOOST_CHECK_EQUAL(refusal(bh::Change::reload({})).status, BH_ERROR_ARGUMENT);
  BOOST_CHECK_EQUAL(refusal(bh::Change::reload({{.value = yaml("plugin: []")}})).status,
                    BH_ERROR_CONFIG);
  BOOST_CHECK_EQUAL(refusal({99, "a"}).status, BH_ERROR_ARGUMENT);
  BOOST_CHECK_EQUAL(refusal({BH_CHANGE_KIND_RESTART, "a", {{.setting = "watchdog=1s"}}}).status,
                    BH_ERROR_ARGUMENT);
  BOOST_CHECK_EQUAL(refusal(bh::Change::upgrade("a")).status, BH_ERROR_UNSUPPORTED);
  int accepted = 0;
  while (refusal(bh::Change::restart("a")).status == BH_OK) {
    BOOST_REQUIRE_LE(++accepted, 256);
  }
  BOOST_CHECK(refusal(bh::Change::restart("a")).retryable);
  restart("a"); // one without a result adds nothing
  advance(0);
}

const std::string sound_core = "{id: core, use: actor, required: true}";

std::string core_that(const std::string& config, const std::string& keys = "rank: 0") {
  return "{id: core, use: actor, required: true, " + keys + ", config: {" + config + "}}";
}

BOOST_AUTO_TEST_CASE(a_reload_gives_what_it_changed_and_how_the_host_is) {
  begin_boot(sound_core);
  BOOST_CHECK_EQUAL(
      *begin_reload(sound_core + ", {id: a, use: actor, config: {does: fails}}").result(),
      yaml("{message: 'the config was reloaded: added a; not running: a', outcome: degraded,"
           " problems: [{plugin: a, message: no database,"
           "             fix: 'check the `config` of a, or set `disabled: true`'}]}"));
  BOOST_CHECK_EQUAL(
      *begin_reload(sound_core).result(),
      yaml("{message: 'the config was reloaded: removed a', outcome: ready, problems: []}"));
}

BOOST_AUTO_TEST_CASE(a_reload_names_those_of_its_plugins_that_do_not_run_and_no_others) {
  const std::string others =
      ", {id: b, use: actor, needs: a}, {id: old, use: actor, config: {does: fails}}";
  begin_boot("{id: a, use: actor}, {id: c, use: actor}" + others);
  const bh::Value result =
      *begin_reload("{id: a, use: actr}, {id: c, use: actor, config: {new: 1}}" + others).result();
  BOOST_CHECK_EQUAL(
      result["message"].string(),
      "the config was reloaded: restarted c (config); changed a (use); not running: a, b");
  BOOST_REQUIRE_EQUAL(result["problems"].size(), 2);
  for (const char* const key : {"message", "fix"}) {
    BOOST_CHECK_EQUAL(result["problems"].at(0)[key], plugin("a")["cause"][key]);
  }
  BOOST_CHECK_EQUAL(result["problems"].at(1)["message"].string(), "b is waiting for a");
}

BOOST_AUTO_TEST_CASE(a_reload_says_what_it_has_enabled_and_disabled) {
  begin_boot("{id: a, use: actor, disabled: true}, {id: b, use: actor},"
             "{id: c, use: actor, disabled: true}");
  const BegunChange reload =
      begin_reload("{id: a, use: actor, log_level: debug}, {id: b, use: actor, disabled: true},"
                   "{id: c, use: actor, disabled: true, config: {new: 1}}");
  BOOST_CHECK_EQUAL(
      (*reload.result())["message"].string(),
      "the config was reloaded: enabled a (log_level); disabled b; changed c (config)");
}

BOOST_AUTO_TEST_CASE(a_host_is_not_called_ready_before_its_boot_has_ended) {
  const std::string bad = "{id: bad, use: actor, restart: always, config: {does: fails}}";
  begin_boot(bad);
  BOOST_CHECK_EQUAL((*begin_reload(bad).result())["outcome"].string(), "starting");
  BOOST_CHECK(report_text().starts_with("starting: "));
  // This one ends together with the boot.
  BOOST_CHECK_EQUAL((*begin_reload("{id: bad, use: actor}").result())["outcome"].string(), "ready");
  BOOST_CHECK(has_booted());
}

BOOST_AUTO_TEST_CASE(a_rollback_that_does_not_help_says_so) {
  add({.id = "once"}, {.start = [starts = 0](bh::Context, bh::Request request) mutable {
        if (++starts == 1) {
          request.reply();
        } else {
          request.fail({BH_ERROR_FAILED, "never again\nits own output"});
        }
      }});
  begin_boot("{id: core, use: once, required: true, restart: always}");
  const BegunChange retried =
      begin_reload("{id: core, use: once, required: true, restart: always, config: {new: 1}}");
  advance(30'000);
  CHECK_CONTAINS(retried.text(),
                 "never again; even so, core does not run, though its `restart` policy goes on");
  BOOST_CHECK(retried.text().ends_with("\nits own output"));
}

BOOST_AUTO_TEST_CASE(a_reload_is_rolled_back_also_if_the_required_plugin_would_be_tried_for_ever) {
  begin_boot(sound_core);
  for (const char* const keys : {"restart: never", "restart: always"}) {
    const BegunChange reload = begin_reload(core_that("does: fails", keys));
    advance(10'000);
    CHECK_CONTAINS(reload.text(),
                   "failed: the config before the reload is back, since the required plugin core");
    BOOST_CHECK(state("core") == "active" && outcome() == BH_OUTCOME_READY);
  }
}

BOOST_AUTO_TEST_CASE(a_failure_that_a_reload_has_nothing_to_do_with_does_not_take_it_back) {
  begin_boot(sound_core);
  const BegunChange reload =
      begin_reload(sound_core + ", {id: slow, use: actor, config: {does: hangs}}");
  context_of("core").give_up({BH_ERROR_IO, "it broke"});
  run(BH_PHASE_STOPPED);
  BOOST_CHECK(events_of(report(), "reload_rolled_back").empty() && outcome() == BH_OUTCOME_FAILED);
  BOOST_CHECK_EQUAL(reload.result().status(), BH_ERROR_STOPPED);
}

BOOST_AUTO_TEST_CASE(a_rollback_leaves_the_work_of_a_later_reload) {
  begin_boot(sound_core + ", {id: old, use: actor}");
  const std::string doomed =
      core_that("does: fails, start_ms: 100") + ", {id: with_it, use: actor}";
  const BegunChange first = begin_reload(doomed);
  BOOST_CHECK_EQUAL(begin_reload(doomed + ", {id: later, use: actor}").text(), "ok");
  advance(100);
  CHECK_CONTAINS(first.text(), "the config before the reload is back");
  BOOST_CHECK(state("core") == "active" && state("old") == "active" && state("later") == "active");
  BOOST_CHECK_THROW(static_cast<void>(plugin("with_it")), std::exception);
}

BOOST_AUTO_TEST_CASE(two_bad_reloads_of_one_plugin_are_taken_back_in_turn) {
  begin_boot(sound_core);
  const BegunChange first = begin_reload(core_that("does: fails, start_ms: 100"));
  const BegunChange second = begin_reload(core_that("does: fails, start_ms: 200"));
  advance(300);
  BOOST_CHECK(first.result().status() == BH_ERROR_FAILED &&
              second.result().status() == BH_ERROR_FAILED);
  BOOST_CHECK(state("core") == "active" && outcome() == BH_OUTCOME_READY);
}

BOOST_AUTO_TEST_CASE(a_disable_lasts_until_the_entry_changes) {
  const std::string a = "{id: a, use: actor}";
  begin_boot(a + ", " + sound_core);
  BOOST_CHECK_EQUAL(begin(bh::Change::disable("a")).text(), "ok");
  BOOST_CHECK_EQUAL(
      (*begin_reload("{id: b, use: actor}, " + a + ", " + sound_core).result())["message"].string(),
      "the config was reloaded: added b; still disabled by an operator: a");
  CHECK_CONTAINS(begin_reload(a + ", " + core_that("does: fails")).text(), "is back");
  BOOST_CHECK_EQUAL(begin_reload(a).text(), "ok");
  BOOST_CHECK_EQUAL(state("a"), "disabled");
  BOOST_CHECK_EQUAL(begin_reload("{id: a, use: actor, rank: 1}").text(), "ok");
  BOOST_CHECK_EQUAL(state("a"), "active");
}

BOOST_AUTO_TEST_CASE(an_enable_does_not_outlast_a_reload_that_says_disabled) {
  const std::string a = "{id: a, use: actor, disabled: true}";
  begin_boot(a);
  BOOST_CHECK_EQUAL(begin(bh::Change::enable("a")).text(), "ok");
  BOOST_CHECK_EQUAL(begin_reload(a).text(), "ok");
  BOOST_CHECK_EQUAL(state("a"), "disabled");
}

BOOST_AUTO_TEST_CASE(a_run_to_settled_ends_in_a_host_that_never_rests) {
  TestHost host;
  std::string entries;
  for (int number = 0; number < 100; ++number) {
    entries +=
        "{id: p" + std::to_string(number) + ", use: brief, restart: always, restart_delay: 1ms},";
  }
  host.add({.id = "brief"}, {.start = [](bh::Context own, bh::Request request) {
             request.reply();
             own.after(1, [own] { own.give_up({}); });
           }});
  host.add({.id = "calm"});
  host.boot_yaml("plugins: [" + entries + "{id: calm, use: calm}]");
  host.wait_for([&] { return host.plugin("p0")["restarts"].integer_or(0) >= 5; });
  host.configure(yaml("plugins: [" + entries + "{id: new, use: calm}]"));
  host.run(BH_PHASE_SETTLED);
  BOOST_CHECK(host.state("new") == "active" && host.outcome() == BH_OUTCOME_DEGRADED);
}

BOOST_AUTO_TEST_SUITE_END()
