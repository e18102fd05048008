// What a child does not get and does not leave behind, on present and on older kernels.
#include <boost/test/unit_test.hpp>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <array>
#include <csignal>
#include <thread>

#include "boot/scripts.hpp"
#include "lock/posix_scene.hpp"
#include "os/posix/descriptor.hpp"
#include "spawn/workers.hpp"
#include "support/platform.hpp"
#include "support/process_table.hpp"
#include "support/program.hpp"
#include "support/system_call_filter.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(inheritance)

os::Descriptor open_unflagged(const char* path = "/dev/null") {
  return os::Descriptor(::open(path, O_RDONLY)); // NOLINT(android-cloexec-open): it is the bait
}

// A loop that closes every possible descriptor, whose cost follows the limit, is killed.
template <class Body> void on_each_kernel(Body body) {
  const LoweredLimit limit(8192);
  if (emulated) { // qemu-user takes no seccomp filter, which leaves the kernel as it is
    return body();
  }
  std::vector<Rule> rules{{SYS_close, SECCOMP_RET_KILL_PROCESS, 0, 1000, 8191}};
  under_rules(rules, body);
  rules.push_back({SYS_close_range, SECCOMP_RET_ERRNO | ENOSYS});
  rules.push_back({SYS_pidfd_open, SECCOMP_RET_ERRNO | ENOSYS});
  under_rules(rules, body);
}

BOOST_AUTO_TEST_CASE(only_what_is_listed_while_another_thread_opens_more) {
  on_each_kernel([] {
    const os::Descriptor early = open_unflagged();
    const Workers host;
    const std::jthread opener([](const std::stop_token& stop) {
      for (std::deque<os::Descriptor> held(20); !stop.stop_requested(); held.pop_front()) {
        held.push_back(open_unflagged());
        std::this_thread::yield();
      }
    });
    for (int round = 0; round < 30; ++round) {
      BOOST_REQUIRE_EQUAL(host.output({{"descriptors"}}), "0 1 2 ");
    }
    const bh_child_descriptor listed{9, BH_CHILD_NATIVE, static_cast<std::uint64_t>(early.get()),
                                     nullptr};
    BOOST_CHECK_EQUAL(host.output({{"descriptors"}, {piped_stdout, listed}}), "0 1 2 9 ");
  });
}

BOOST_AUTO_TEST_CASE(the_whole_group_goes_and_no_zombie_stays) {
  on_each_kernel([] {
    const Workers host;
    for (const std::string_view end : {"exit", "deadline", "release", "stop"}) {
      bh::Resource child = *host.launch({.arguments = {end == "exit" ? "fork" : "fork-and-sleep"},
                                         .timeout_ms = end == "deadline" ? 500U : 0U});
      const int grandchild = std::stoi(host.read_some(child));
      if (end == "release") {
        child = {};
      } else if (end == "stop") {
        BOOST_CHECK(change(host, bh_runtime_disable, "parent"));
        BOOST_CHECK(!has_children());
      }
      host.wait_for([&] { return !is_running(grandchild) && !has_children(); });
    }
  });
}

// Each worker and its child hold a pipe, which therefore ends when the last of them has. The host
// starts one after another, so that many a kill finds a child on the way to its exec.
BOOST_AUTO_TEST_CASE(
    no_worker_outlives_a_host_that_is_killed_at_any_moment,
    *skipped_if(thread_sanitized,
                "ThreadSanitizer starts no thread in the fork of a process with several")) {
  on_each_kernel([] {
    for (int round = 0; round < (processes_start_slowly ? 2 : 12); ++round) {
      std::array<int, 2> ends{};
      BOOST_REQUIRE_EQUAL(::pipe2(ends.data(), O_CLOEXEC), 0);
      const os::Descriptor ours(ends[0]);
      os::Descriptor theirs(ends[1]);
      Fork host([&] {
        // Under a low limit, most of the tethers are in other threads' tables.
        const LoweredLimit limit(round % 2 == 0 ? 8192 : 96);
        const Workers workers;
        const bh_child_descriptor output{1, BH_CHILD_NATIVE, static_cast<std::uint64_t>(ends[1]),
                                         nullptr};
        for (std::deque<bh::Resource> kept(14);; kept.pop_front()) {
          kept.push_back(*workers.launch({{"fork-and-sleep"}, {output}}));
        }
        return 0;
      });
      theirs = {};
      char byte = 0;
      for (int lines = 0; lines <= 2 * round && ::read(ours.get(), &byte, 1) == 1;) {
        lines += byte == '\n' ? 1 : 0;
      }
      BOOST_REQUIRE_EQUAL(byte, '\n');
      std::this_thread::sleep_for(std::chrono::microseconds(round * 170));
      host.kill();
      pollfd closed{ours.get(), 0, 0};
      BOOST_REQUIRE_EQUAL(::poll(&closed, 1, 20'000), 1);
    }
  });
}

BOOST_AUTO_TEST_CASE(all_the_workers_that_a_low_limit_has_slots_for_start) {
  const LoweredLimit limit(64);
  const Workers host("max_children: 64");
  std::vector<bh::Resource> children(host.report()["descriptors"]["budget"].integer_or(0));
  BOOST_REQUIRE_GT(children.size(), 8U);
  for (bh::Resource& child : children) {
    child = *host.launch({{"sleep"}, {}});
  }
  for (const bh::Resource& child : children) {
    host.spawn.signal(host.parent().raw(), child.handle(), BH_SIGNAL_TERMINATE);
    BOOST_CHECK_EQUAL(host.ending(child).signal, SIGTERM); // so no tether has gone off
  }
}

BOOST_FIXTURE_TEST_CASE(signals_are_at_their_defaults_and_can_be_sent, Workers) {
  const auto before = std::signal(SIGPIPE, SIG_IGN);
  BOOST_CHECK_EQUAL(output({{"signals"}}), "");
  std::signal(SIGPIPE, before);
  const bh::Resource child = *launch({{"sleep"}, {}});
  spawn.signal(parent().raw(), child.handle(), BH_SIGNAL_TERMINATE);
  BOOST_CHECK_EQUAL(ending(child).signal, SIGTERM);
}

BOOST_AUTO_TEST_CASE(a_host_that_ignores_sigchld_gets_an_unknown_status) {
  const auto before = std::signal(SIGCHLD, SIG_IGN);
  on_each_kernel([] {
    const Workers host;
    BOOST_CHECK_EQUAL(host.ending(*host.launch({{"exit", "3"}, {}})).flags, BH_EXIT_UNKNOWN);
  });
  std::signal(SIGCHLD, before);
}

BOOST_FIXTURE_TEST_CASE(the_audit_lists_unflagged_descriptors_with_their_targets, Workers) {
  const os::Descriptor bait = open_unflagged("/dev/zero");
  const std::string listed = std::to_string(bait.get()) + " (/dev/zero)";
  CHECK_CONTAINS(launch({.flags = BH_SPAWN_AUDIT_REFUSE}).error().reason, listed);
  BOOST_CHECK_EQUAL(output({.arguments = {"descriptors"}, .flags = BH_SPAWN_AUDIT_WARN}), "0 1 2 ");
  CHECK_CONTAINS(events_of(report(), "unflagged_descriptors").at(0)["message"].string(), listed);
}

BOOST_FIXTURE_TEST_CASE(a_program_that_cannot_be_executed_is_explained, Workers,
                        *native_only(no_spawn_errors)) {
  const TemporaryDirectory directory;
  write_file(directory / "script", "#!/bin/sh\r\n");
  BOOST_CHECK_EQUAL(launch({.program = directory / "script"}).status(), BH_ERROR_DENIED);
  ::chmod((directory / "script").c_str(), 0700);
  CHECK_CONTAINS(launch({.program = directory / "script"}).error().reason, "its interpreter");
  BOOST_CHECK(!has_children());
}

BOOST_AUTO_TEST_CASE(the_run_command_drops_what_the_shell_left_open) {
  const auto with_open = [](std::vector<std::string> words) {
    words.insert(words.begin(), "run");
    words.insert(words.end(), {"--", test_binary("worker"), "descriptors"});
    words = command_line(words);
    words.insert(words.begin(), {"sh", "-c", R"(exec "$@" 5</dev/zero 7</dev/null)", "sh"});
    return run(words);
  };
  BOOST_CHECK_EQUAL(with_open({}).out, "0 1 2 ");
  BOOST_CHECK_EQUAL(with_open({"--keep", "7"}).out, "0 1 2 7 ");
  CHECK_CONTAINS(with_open({"--audit", "warn"}).err, "5 (/dev/zero)");
  const Ended refused = with_open({"--audit", "refuse"});
  BOOST_CHECK(refused.status != 0 && refused.out.empty());
}

BOOST_AUTO_TEST_SUITE_END()
