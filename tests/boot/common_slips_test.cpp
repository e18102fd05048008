// Slips that people make, and what `validate` tells them.
#include <boost/test/unit_test.hpp>

#include "boot/scripts.hpp"
#include "plugins/paths.hpp"
#include "support/platform.hpp"
#include "support/program.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(common_slips)

std::string validation_of(const std::string& keys) {
  const TemporaryDirectory folder;
  write_file(folder / "app.yaml", "plugins: [{id: a, " + keys + "}]");
  const Ended ended = run_command({"validate", folder / "app.yaml"});
  return ended.out + ended.err;
}

BOOST_AUTO_TEST_CASE(each_gets_its_own_advice) {
  for (const auto& [keys, advice] :
       {std::pair("command: node, args: [server.js]", "`run: [node, server.js]`"),
        {"use: drill, timeout: 3s", "`call_timeout`, `start_timeout` or `stop_timeout`"},
        {"use: drill, sandbox: {env: {A: b}}", "put `env` beside `sandbox`"},
        {"use: drill, config: {sandbox: true}", "has `sandbox` under `config`"},
        {"run: [node, absent.js]", "absent.js: no such file"}}) {
    CHECK_CONTAINS(validation_of(keys), advice);
  }
}

BOOST_AUTO_TEST_CASE(a_granted_path_that_is_missing_is_named,
                     *posix_only("Windows has no sandbox") *
                         native_only("qemu takes no seccomp filter")) {
  CHECK_CONTAINS(validation_of("use: drill, sandbox: {read: absent, best_effort: true}"),
                 "absent is granted, but is not there");
}

BOOST_AUTO_TEST_CASE(a_provider_that_no_longer_loads_is_the_one_root_cause) {
  const TemporaryDirectory home;
  for (const bool is_there : {true, false}) {
    TestHost host({.home = home.path()});
    host.add({.id = "reader", .needs = {{"shelf"}}});
    host.boot_yaml("plugins: [{id: reader, use: reader}, {id: store, use: " +
                   (is_there ? quoted_binary("shelf") : "absent.so") + "}]");
    BOOST_CHECK_EQUAL(host.state("reader"), is_there ? "active" : "waiting");
    BOOST_CHECK_EQUAL(host.plugin("reader")["root_causes"], yaml(is_there ? "[]" : "[store]"));
  }
}

BOOST_AUTO_TEST_CASE(check_says_when_a_given_call_cannot_reach_the_plugin) {
  const auto check = [](const char* call) {
    return run_command({"check", test_binary("described"), "--sandbox", "false", "--config",
                        R"({"port": 1, "fault": "reply"})", "--call", call});
  };
  CHECK_CONTAINS(check(R"(double={"number": 1})").out,
                 "not called: sums.double: what --call gives does not fit");
  CHECK_CONTAINS(check("double").out, "wrong_reply");
}

BOOST_AUTO_TEST_SUITE_END()
