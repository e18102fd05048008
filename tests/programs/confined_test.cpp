// A program in a sandbox.
#include <boost/test/unit_test.hpp>
#include <fstream>
#include <iterator>

#include "programs/program_host.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(confined_programs, *skipped_if(emulated, "qemu-user takes no seccomp filter"))

BOOST_AUTO_TEST_CASE(it_needs_no_grant_to_be_itself_and_one_to_start_others) {
  const ProgramFiles files;
  write_file(files.root / "private.txt", "x");
  for (const bool spawn : {false, true}) {
    const ProgramHost host(files, fmt::format("sandbox: {{read: server.txt, spawn: {}}}", spawn));
    BOOST_REQUIRE_MESSAGE(host.outcome() == BH_OUTCOME_READY, host.report_text());
    BOOST_CHECK(host.answer("read", "path: server.txt").bool_or(false));
    BOOST_CHECK(host.answer("read", "path: /proc/self/status").bool_or(false));
    BOOST_CHECK(!host.answer("read", "path: private.txt").bool_or(true));
    BOOST_CHECK_EQUAL(host.answer("fork").bool_or(!spawn), spawn);
    host.wait_for([&] { return spawn || contains(host.report_text(), "`spawn: true`"); });
    host.wait(host.begin_change(bh::Change::upgrade("tools"))).check();
    BOOST_CHECK_EQUAL(host.answer("facts")["descriptors"].integer_or(0), 3);
  }
}

BOOST_AUTO_TEST_CASE(no_variable_is_in_a_command_line_or_in_its_warden) {
  const ProgramFiles files;
  const ProgramHost host(files, "sandbox: {read: server.txt}, env: {TOKEN: only-for-it}");
  BOOST_CHECK_EQUAL(host.variable("TOKEN"), "only-for-it");
  for (const char* const name : {"cmdline", "environ"}) { // the warden's are the helper's
    std::ifstream file(fmt::format("/proc/{}/{}", host.plugin("tools")["pid"].integer_or(0), name));
    const std::string text(std::istreambuf_iterator<char>(file), {});
    BOOST_CHECK(!text.empty() && !contains(text, "only-for-it"));
  }
}

BOOST_AUTO_TEST_CASE(no_other_plugin_may_write_where_its_script_is) {
  const TemporaryDirectory root;
  write_file(root / "code/server.js", "");
  TestHost host({.home = root / "home"});
  host.boot_yaml(fmt::format(
      "plugins: [{{id: a, run: [{}, '{}']}}, {{id: b, use: drill, sandbox: {{write: '{}'}}}}]",
      quoted_binary("mcp-server"), root / "code/server.js", root / "code"));
  CHECK_CONTAINS(host.plugin("b")["cause"]["message"].string(),
                 "code that the host or a plugin runs");
}

BOOST_AUTO_TEST_SUITE_END()
