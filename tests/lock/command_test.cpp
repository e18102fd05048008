#include "lock/fixture.hpp"

#include "plugins/paths.hpp"
#include "support/program.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

BOOST_FIXTURE_TEST_SUITE(lock_command, LockedFile)

BOOST_AUTO_TEST_CASE(runs_the_command_under_the_lock_and_passes_on_its_status) {
  Program holder(command_line({"lock", file, "--", test_binary("worker"), "show", marker}));
  const std::string pid = std::to_string(holder.pid());
  const Ended ended = holder.wait();
  BOOST_CHECK_EQUAL(ended.status, 7);
  BOOST_CHECK_EQUAL(ended.out, pid + "\n");
  BOOST_CHECK_EQUAL(names(), "f.guard");
}

BOOST_AUTO_TEST_CASE(a_held_lock_is_named_and_the_command_does_not_run) {
  const auto lock = attempt();
  const Ended ended = run_command({"lock", file, "--timeout", "20ms", "--", "echo", "ran"});
  BOOST_CHECK_EQUAL(ended.status, 1);
  BOOST_CHECK_EQUAL(ended.out, "");
  BOOST_CHECK(contains(ended.err, "is held by process " + std::to_string(os::raw::own_pid())));
}

BOOST_AUTO_TEST_CASE(bad_usage_takes_no_lock_and_a_missing_program_keeps_none) {
  BOOST_CHECK_EQUAL(run_command({"lock", file}).status, 2);
  BOOST_CHECK_EQUAL(run_command({"lock", file, "--timeout", "soon", "--", "true"}).status, 2);
  BOOST_CHECK_EQUAL(names(), "");
  BOOST_CHECK_NE(run_command({"lock", file, "--", directory / "absent"}).status, 0);
  BOOST_CHECK_EQUAL(names(), "f.guard");
}

BOOST_AUTO_TEST_CASE(a_killed_holders_command_does_not_keep_the_lock) {
  const std::string flag = directory / "flag";
  Program holder(command_line({"lock", file, "--", test_binary("worker"), "linger", flag}));
  eventually([&] { return exists(flag); });
  holder.kill();
  holder.wait();
  const Ended next =
      run_command({"lock", file, "--timeout", "1m", "--", test_binary("worker"), "remove", flag});
  BOOST_CHECK_EQUAL(next.status, 0);
  BOOST_CHECK(contains(next.err, "which has ended"));
}

BOOST_AUTO_TEST_SUITE_END()
