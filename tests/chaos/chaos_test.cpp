// Calls, streams, lent files and clients, while plugins are changed, killed and frozen, and
// descriptors run out.
//
// Every call and every change must end. The two plugins that are only ever upgraded or moved must
// lose no call, client or state. When the trouble is over all must come back, and a stop at any
// moment must leave nothing behind.
//
// BULKHEAD_SEEDS is the number of hosts, and BULKHEAD_FIRST_SEED that of the first. A seed fixes
// the choices, and not the timing.
#include <boost/test/unit_test.hpp>
#include <fcntl.h>

#include <csignal>
#include <cstdlib>
#include <random>

#include "chaos/traffic.hpp"
#include "os/posix/descriptor.hpp"
#include "services/counter_host.hpp"
#include "support/platform.hpp"
#include "support/process_table.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(chaos)

// What the runtime may still reach while it is destroyed.
struct ChaosRecords {
  int changes_begun = 0;
  int changes_ended = 0;
  int upgrades_done = 0;
};

class ChaosHost : public ChaosRecords, public CounterHost {
public:
  explicit ChaosHost(unsigned seed) : random_(seed), pool_is_sandboxed_(seed % 4 < 2 && !emulated) {
    BOOST_REQUIRE_EQUAL(boot_yaml(config()), BH_OUTCOME_DEGRADED);
    for (const std::string id : {"keeper", "mover", "victim", "lazy", "needy", "broken"}) {
      const bool may_fail = id != "keeper" && id != "mover";
      traffic_.call(id, may_fail);
      traffic_.read_streams(id, may_fail);
    }
    for (const char* const name : {"first", "second", "third"}) {
      write_file(home / name, home / name);
      traffic_.lend(home / name);
    }
    pass(10);
    traffic_.connect("keeper",
                     static_cast<std::uint32_t>(call("counter@keeper", "port")->integer_or(0)));
  }

  void make_trouble(int acts) {
    while (acts-- != 0) {
      act();
      pass(below(3) == 0 ? below(120) : below(10));
      filling_.resize(below(3) == 0 ? 0 : filling_.size());
    }
  }

  void check_recovery() {
    filling_.clear();
    traffic_.wind_down();
    wait_for([&] { return traffic_.has_ended() && changes_ended == changes_begun; });
    for (const char* const id : {"keeper", "mover"}) {
      BOOST_CHECK_EQUAL(call(std::string("counter@") + id, "count")->integer_or(-1),
                        traffic_.added[id]);
      BOOST_CHECK_GT(traffic_.added[id], 0);
    }
    for (const char* const id : {"victim", "lazy", "needy", "risky"}) {
      for (const auto change : {bh::Change::enable, bh::Change::restart}) {
        const bh::Result<bh::Value> result = wait(begin_change(change(id)));
        BOOST_CHECK_MESSAGE(result, (result ? "" : result.error().reason + "\n" + report_text()));
      }
    }
    BOOST_CHECK(traffic_.added["risky"] > 0 && call("risky", "pid"));
    BOOST_CHECK(outcome() == BH_OUTCOME_DEGRADED && !cause_of(*this, "broken").empty());
  }

  void check_stop() {
    traffic_.expect_stop();
    stop();
    run(BH_PHASE_STOPPED);
    filling_.clear();
    BOOST_CHECK_EQUAL(traffic_.faults, "");
    BOOST_CHECK_EQUAL(changes_ended, changes_begun);
    BOOST_CHECK(traffic_.has_ended() && !has_children());
    BOOST_CHECK_MESSAGE(!contains(logged(), "has not returned") &&
                            !contains(logged(), "broke the protocol"),
                        logged());
    BOOST_CHECK(events_of(report(), "stuck").empty());
  }

private:
  unsigned below(unsigned bound) { return static_cast<unsigned>(random_() % bound); }

  [[nodiscard]] std::string config(const char* keepers_keys = "") const {
    const auto entry = [&](const char* id, const std::string& keys) {
      return fmt::format(
          "{{id: {}, use: {}, shared: counter, restart: always, restart_delay: 1ms, {}}}", id,
          quoted_binary("counter"), keys);
    };
    const std::string patient = "start_timeout: 1m, stop_timeout: 20s";
    const std::string edition = fmt::format("start_timeout: 1m, config: {{edition: {}}}", edition_);
    return "watchdog: 200ms\n" +
           config_of(
               counter("keeper",
                       fmt::format("shared: counter, isolation: process, heartbeat_timeout: 1m, "
                                   "{}, config: {{listen: true, {}}}",
                                   patient, keepers_keys)),
               entry("mover", "isolation: auto, " + patient),
               entry("victim",
                     "isolation: process, heartbeat_timeout: 2s, stop_timeout: 300ms, " + edition),
               entry("lazy",
                     "isolation: process, start: on-demand, start_timeout: 1m, hold_calls: 200ms"),
               entry("needy", "needs: victim, " + edition),
               fmt::format("{{id: risky, use: {}, instances: 2, recycle: {{calls: 5}}, restart: "
                           "always, restart_delay: 1ms, call_timeout: 1s, stop_timeout: 300ms, "
                           "sandbox: {}, {}}}",
                           quoted_binary("risky"),
                           pool_is_sandboxed_ ? "{best_effort: true}" : "false", edition),
               entry("broken", "start_timeout: 100ms, config: {fail: true}"));
  }

  // A refusal, as of a restart of one that is disabled, is no fault.
  void begin(const bh::Change& change) try {
    begin_change(change).then([this, kind = change.kind](const bh::Result<bh::Value>& result) {
      ++changes_ended;
      upgrades_done += kind == BH_CHANGE_KIND_UPGRADE && result ? 1 : 0;
    });
    ++changes_begun;
  } catch (const bh::Exception&) {
  }

  void signal(const char* id, int number) const {
    if (const std::int64_t process = plugin(id)["pid"].integer_or(0); process > 1) {
      ::kill(static_cast<pid_t>(process), number);
    }
  }

  void signal_instance(int number) {
    const bh::Value instance = plugin("risky")["pool"]["instances"].at(below(3));
    if (const std::int64_t process = instance["pid"].integer_or(0); process > 1) {
      ::kill(static_cast<pid_t>(process), number);
    }
  }

  void upgrade_keeper() {
    static constexpr std::array faults{"nowhere", "nowhere", "nowhere", "load",
                                       "start",   "crash",   "id"};
    if (filling_.empty()) {
      install(++builds_, faults.at(below(faults.size())));
    }
    begin(below(5) == 0 ? bh::Change::upgrade("keeper", {{.value = yaml(config("fail: true"))}})
                        : bh::Change::upgrade("keeper"));
  }

  void fill_table() {
    while (filling_.emplace_back(::fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3))) {
    }
  }

  void act() {
    const char* const id = std::array{"victim", "lazy", "needy", "broken", "risky"}.at(below(5));
    switch (below(13)) {
    case 0: return begin(bh::Change::restart(id));
    case 1:
      return begin(id != std::string_view("broken") && below(3) == 0 ? bh::Change::disable(id)
                                                                     : bh::Change::enable(id));
    case 2: edition_ += below(2); return begin(bh::Change::reload({{.value = yaml(config())}}));
    case 3: return begin(bh::Change::upgrade(id));
    case 4: return signal(id, SIGKILL);
    case 5: return signal("victim", below(4) == 0 ? SIGSTOP : SIGCONT);
    case 6:
      return void(context().call(std::string("counter@") + id, "give_up", {}, [](const auto&) {}));
    case 7: return fill_table();
    case 8:
      if (below(3) == 0) {
        context().call("counter@mover", "block", bh::Value(400), [](const auto&) {});
      }
      return;
    case 9: return signal_instance(below(4) == 0 ? SIGSTOP : SIGKILL);
    default: return upgrade_keeper();
    }
  }

  std::mt19937 random_;
  bool pool_is_sandboxed_;
  int builds_ = 0;
  unsigned edition_ = 0;
  std::vector<bulkhead::os::Descriptor> filling_;
  Traffic traffic_{context()};
};

unsigned number_from_environment(const char* name, unsigned otherwise) {
  const char* const text = std::getenv(name);
  return text != nullptr ? static_cast<unsigned>(std::stoul(text)) : otherwise;
}

BOOST_AUTO_TEST_CASE(nothing_hangs_nothing_is_lost_and_nothing_is_left) {
  const unsigned first = number_from_environment("BULKHEAD_FIRST_SEED", 1);
  const unsigned hosts = number_from_environment("BULKHEAD_SEEDS", processes_start_slowly ? 2 : 4);
  const LoweredLimit limit(256);
  TestHost().boot(); // libuv keeps two descriptors from its first loop on
  const std::size_t descriptors = open_descriptors();
  int upgrades = 0;
  for (unsigned seed = first; seed < first + hosts; ++seed) {
    BOOST_TEST_CONTEXT("seed " << seed) {
      ChaosHost host(seed);
      host.make_trouble(50);
      if (seed % 2 == 1) { // the others stop in the middle of it
        host.check_recovery();
      }
      host.check_stop();
      upgrades += host.upgrades_done;
    }
    BOOST_CHECK_EQUAL(open_descriptors(), descriptors);
  }
  BOOST_CHECK_GT(upgrades, 0);
}

BOOST_AUTO_TEST_SUITE_END()
