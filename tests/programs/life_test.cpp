// A program under the supervisor: its stop, restarts, pools, upgrades and limits.
#include <boost/test/unit_test.hpp>

#include "programs/program_host.hpp"

using namespace bulkhead::test;

namespace {

// Calls follow each other until the change has its result. Gives how many of them failed.
int change_under_load(const ProgramHost& host, const bh::Change& change,
                      bh::Result<bh::Value>& result) {
  bool is_over = false;
  host.begin_change(change).then([&](bh::Result<bh::Value> outcome) {
    result = std::move(outcome);
    is_over = true;
  });
  int failed = 0;
  while (!is_over) {
    failed += host.ask("slow", "ms: 5") ? 0 : 1;
  }
  return failed;
}

} // namespace

BOOST_AUTO_TEST_SUITE(program_life)

BOOST_AUTO_TEST_CASE(it_is_stopped_by_the_end_of_its_input_and_then_by_a_signal) {
  for (const std::string manner : {"plain", "stubborn"}) {
    const ProgramFiles files(manner);
    const ProgramHost host(files, "stop_timeout: 3s");
    host.wait(host.begin_change(bh::Change::disable("tools"))).check();
    BOOST_CHECK_EQUAL(host.times_logged("its input has ended"), 1U);
    BOOST_CHECK_EQUAL(host.times_logged("got SIGTERM"),
                      manner == "stubborn" && !on_windows ? 1U : 0U);
    BOOST_CHECK(events_of(host.report(), "stop_timeout").empty());
  }
}

BOOST_AUTO_TEST_CASE(its_end_in_a_call_is_that_calls_and_it_restarts_while_calls_are_held) {
  const ProgramFiles files;
  const ProgramHost host(files, "restart: on-failure, restart_delay: 1ms, hold_calls: 1m");
  for (const std::string tool : {"exit", "crash"}) {
    const std::int64_t before = host.pid();
    const std::string failure = failure_of(host.ask(tool));
    CHECK_CONTAINS(failure, "crashed: tools ended in this call");
    CHECK_CONTAINS(failure, "last words");
    BOOST_CHECK_NE(host.pid(), before);
    BOOST_CHECK_EQUAL(host.plugin("tools")["last_crash"]["code"].string(),
                      tool == "exit" || on_windows ? "exited" : "crashed");
    BOOST_CHECK_EQUAL(host.methods().size(), 18U);
  }
}

BOOST_AUTO_TEST_CASE(a_pool_of_them_blames_a_call_and_stays_ready) {
  const ProgramFiles files;
  const ProgramHost host(files, "instances: 2, call_timeout: 2s");
  BOOST_CHECK_EQUAL(host.methods().size(), 18U);
  BOOST_CHECK_EQUAL(host.ask("exit").status(), BH_ERROR_CRASHED);
  BOOST_CHECK_EQUAL(host.ask("hold").status(), BH_ERROR_HUNG);
  BOOST_CHECK(host.ask("facts"));
  BOOST_CHECK_EQUAL(host.outcome(), BH_OUTCOME_READY);
  BOOST_CHECK_EQUAL(host.plugin("tools")["pool"]["failed"].integer_or(-1), 0);
}

BOOST_AUTO_TEST_CASE(an_upgrade_fails_no_call_even_if_a_broken_script_has_replaced_the_old) {
  for (const char* const keys : {"", "instances: 2"}) {
    const ProgramFiles files;
    const ProgramHost host(files, keys);
    bh::Result<bh::Value> result = bh::Value();
    files.install("plain 2");
    BOOST_CHECK_EQUAL(change_under_load(host, bh::Change::upgrade("tools"), result), 0);
    BOOST_CHECK_EQUAL((*result)["version"].string(), "2");
    BOOST_CHECK_EQUAL(host.methods().size(), 18U);
    files.install("exits 3");
    BOOST_CHECK_EQUAL(change_under_load(host, bh::Change::upgrade("tools"), result), 0);
    CHECK_CONTAINS(failure_of(result), "the new program does not start");
    CHECK_CONTAINS(failure_of(result), "cannot find its module");
    BOOST_CHECK_EQUAL(host.answer("facts")["version"].string(), "2");
  }
}

BOOST_AUTO_TEST_CASE(it_inherits_no_descriptor_and_has_a_limit_that_suits_node,
                     *skipped_if(on_windows || emulated, "it needs the kernel's limit")) {
  const ProgramFiles files;
  const bh::Value facts = ProgramHost(files, "").answer("facts");
  BOOST_CHECK_EQUAL(facts["descriptors"].integer_or(0), 3);
  BOOST_CHECK_GE(facts["limit"].integer_or(0), 1024);
  BOOST_CHECK_LT(ProgramHost(files, "fds: {limit: 20}").answer("facts")["limit"].integer_or(99),
                 50);
}

BOOST_AUTO_TEST_CASE(
    its_own_process_counts_in_its_usage_and_its_limits,
    *skipped_if(on_windows || address_sanitized || thread_sanitized || emulated,
                "it needs the warden, and a helper that has only its own memory")) {
  const ProgramFiles files;
  const ProgramHost host(files, "recycle: {memory: 60MiB}, memory_limit: 200MiB");
  const std::int64_t first = host.pid();
  BOOST_CHECK_EQUAL(host.answer("burn", "mib: 80")["pid"].integer_or(0), first);
  BOOST_CHECK_NE(host.pid(), first);
  BOOST_CHECK_GE(host.plugin("tools")["usage"]["helper"]["cpu_ms"].double_or(0), 190);
  CHECK_CONTAINS(failure_of(host.ask("burn", "mib: 400")), "`memory_limit`");
}

BOOST_AUTO_TEST_CASE(slips_in_its_entry_are_refused) {
  for (const auto& [keys, complaint] :
       {std::pair("run: node server.js", "must be a list of words"),
        {"run: []", "from 1 to 256 words"},
        {"run: [node, {a: b}]", "must be a string"},
        {"run: [node], use: a.so", "both `use` and `run`"},
        {"run: [node], isolation: none", "only in a process of its own"},
        {"run: [node], config: {a: 1}", "cannot be passed to a program"},
        {"run: [node], python: env", "only for a plugin whose `use` ends in .py"},
        {"run: [node], idle_timeout: 1m", "only for a plugin that starts on demand"},
        {"run: [node], env: [A]", "must be a map from names to values"},
        {"run: [node], env: {A=1: null}", "no name for a variable"},
        {"run: [node], env: {A: {credentials: B}}", "the nearest valid key is `credential`"},
        {"use: a.so, sandbox: true, env: {LD_PRELOAD: b.so}", "before its sandbox is there"},
        {"use: a.so, env: {A: b}, isolation: none", "in a process of its own"},
        {"use: a.so, sandbox: {instances: 2}", "it belongs in a plugin's entry"},
        {"use: a.so, recycle: off, calls: 2", "indent it under `recycle`"}}) {
    const TestHost host;
    const bh::Value config = yaml(fmt::format("plugins: [{{id: a, {}}}]", keys));
    const bh::Result<void> taken =
        bh::Host::attempt(bh_runtime_configure, host.raw(), config.raw());
    CHECK_CONTAINS(taken ? std::string(keys) : taken.error().reason, complaint);
  }
}

BOOST_AUTO_TEST_SUITE_END()
