// Nothing of a command under `bulkhead lock` runs beside the next holder.
#include "lock/fixture.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include "support/platform.hpp"
#include "support/program.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

namespace {

struct LockedCommand : LockedFile {
  [[nodiscard]] std::vector<std::string> under_lock(const std::string& script) const {
    return command_line({"lock", file, "--", "sh", "-c", script, directory.path()});
  }

  // The number that the script has written to the file of that name.
  [[nodiscard]] int number_in(const std::string& name) const {
    eventually(
        [&] { return exists(directory / name) && read_file(directory / name).ends_with('\n'); });
    return std::stoi(read_file(directory / name));
  }

  [[nodiscard]] int keeper() const {
    return std::stoi(read_file(lock::claim_of(file, read_file(marker))));
  }

  // Tries without a pause, so as to get the lock at the first moment.
  void take_and_expect_gone(std::initializer_list<int> processes) {
    const auto give_up = std::chrono::steady_clock::now() + std::chrono::minutes(1);
    while (!attempt()) {
      BOOST_REQUIRE(std::chrono::steady_clock::now() < give_up);
    }
    for (const int process : processes) {
      BOOST_CHECK(!is_running(process));
    }
  }

  // A command with a child that has left its group and its session.
  const std::string with_daemon =
      R"(setsid sh -c 'echo $$ >"$0/daemon"; exec sleep 100' "$0" & echo $$ >"$0/command"; )";
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(lock_keeper, LockedCommand, *native_only(no_subreaper))

BOOST_AUTO_TEST_CASE(a_killed_holders_lock_stays_shut_until_its_command_is_gone) {
  Program holder(under_lock(with_daemon + "exec sleep 100"));
  const int daemon = number_in("daemon");
  const int command = number_in("command");
  const int its_keeper = keeper();
  // The kernel wakes a stopped process whose group is orphaned, so this process adopts the keeper.
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  ::kill(its_keeper, SIGSTOP);
  holder.kill();
  holder.wait();
  ::prctl(PR_SET_CHILD_SUBREAPER, 0);
  BOOST_REQUIRE_EQUAL(::waitpid(its_keeper, nullptr, WUNTRACED), its_keeper);
  BOOST_CHECK_EQUAL(attempt().status(), BH_ERROR_BUSY);
  ::kill(its_keeper, SIGCONT);
  take_and_expect_gone({daemon, command});
  ::waitpid(its_keeper, nullptr, 0);
  BOOST_CHECK_EQUAL(names(), "command daemon f.guard");
}

BOOST_AUTO_TEST_CASE(the_holder_ends_the_command_if_the_keeper_is_killed) {
  Program holder(under_lock(with_daemon + "exec sleep 100"));
  const int daemon = number_in("daemon");
  const int command = number_in("command");
  ::kill(keeper(), SIGKILL);
  take_and_expect_gone({daemon, command});
  BOOST_CHECK_EQUAL(holder.wait().status, 128 + SIGKILL);
}

BOOST_AUTO_TEST_CASE(what_the_command_leaves_running_is_killed_and_told_of) {
  Program holder(under_lock(with_daemon + "exit 5"));
  take_and_expect_gone({number_in("daemon")});
  const Ended ended = holder.wait();
  BOOST_CHECK_EQUAL(ended.status, 5);
  BOOST_CHECK(contains(ended.err, "killed 1 process that the command left running"));
}

BOOST_AUTO_TEST_CASE(a_process_that_ends_just_after_the_command_may_finish) {
  const Ended ended = run(under_lock("(sleep 0.05; echo late) &"));
  BOOST_CHECK(ended.status == 0 && ended.out == "late\n" && ended.err.empty());
}

BOOST_AUTO_TEST_CASE(a_request_to_stop_reaches_the_command) {
  Program holder(
      under_lock(R"(trap 'exit 9' TERM; echo $$ >"$0/command"; while :; do sleep 0.05; done)"));
  static_cast<void>(number_in("command"));
  holder.signal(SIGTERM);
  BOOST_CHECK_EQUAL(holder.wait().status, 9);
  BOOST_CHECK_EQUAL(names(), "command f.guard");
}

BOOST_AUTO_TEST_SUITE_END()
