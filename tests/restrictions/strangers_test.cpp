// What the commands and `credentials` let a stranger's plugin do.
#include <boost/test/unit_test.hpp>
#include <fmt/format.h>

#include "sandbox/preconditions.hpp"
#include "support/program.hpp"
#include "support/system_call_filter.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(strangers, *needs_landlock(1))

BOOST_AUTO_TEST_CASE(a_sandboxed_caller_gets_only_the_credentials_that_are_named_for_it) {
  set_environment("EXPORTED_KEY", "exported");
  for (const char* const place : {"none", "process"}) {
    const TemporaryDirectory home;
    write_file(home / ".credentials.yaml", "OWN: mine\nBANK: theirs\n");
    TestHost host({.home = home.path(), .flags = BH_HOST_NO_STORED_REPORT});
    const auto configured = [&](const char* access, const char* sandbox) {
      return yaml(fmt::format("plugins: [{{id: c, use: credentials, isolation: {}, config: {}}},"
                              " {{id: probe, use: {}, isolation: process, sandbox: {}}}]",
                              place, access, quoted_binary("probe"), sandbox));
    };
    const auto allowed = [&](const char* access, const char* sandbox = "{services: credentials}") {
      host.configure(configured(access, sandbox));
      if (host.phase() == BH_PHASE_CREATED) {
        host.start();
      }
      host.run(BH_PHASE_SETTLED);
      std::string done;
      for (const auto& [method, arguments] : {std::pair("get", "name: OWN"),
                                              {"get", "name: BANK"},
                                              {"get", "name: EXPORTED_KEY"},
                                              {"set", "{name: BANK, value: theirs}"}}) {
        const Result<Value> reply = host.call(
            "probe", "relay",
            bh::map(
                {{"service", "credentials"}, {"method", method}, {"arguments", yaml(arguments)}}));
        done += reply ? "y" : reply.status() == BH_ERROR_DENIED ? "n" : reply.error().reason;
      }
      return done;
    };
    BOOST_CHECK_EQUAL(allowed("{}", "false"), "yyyy");
    BOOST_CHECK_EQUAL(allowed("{}"), "nnnn");
    BOOST_CHECK_EQUAL(allowed("{access: {'*': {write: ['*']}}}"), "nnnn");
    BOOST_CHECK_EQUAL(allowed("{access: {probe: {read: [OWN, EXPORTED_KEY]}}}"), "ynyn");
    BOOST_CHECK_EQUAL(allowed("{access: }", "false"), "nnnn");
  }
}

BOOST_AUTO_TEST_CASE(describe_and_check_confine_a_library_from_its_first_instruction) {
  const TemporaryDirectory root;
  const std::string library = root / "escaper.so";
  write_file(library, read_file(test_binary("escaper")));
  write_file(root / "secret", ""); // its constructor tries to read this
  BOOST_CHECK_EQUAL(run_command({"describe", library, "--json"}).json()["version"].string(),
                    "confined");
  for (const auto& [sandbox, version] : {std::pair("true", "confined"), {"false", "escaped"}}) {
    const Value result = run_command({"check", library, "--json", "--sandbox", sandbox}).json();
    BOOST_CHECK_EQUAL(result["manifest"]["version"].string(), version);
    BOOST_CHECK_EQUAL(result["confined"].bool_or(false), sandbox == std::string("true"));
  }
}

BOOST_AUTO_TEST_CASE(a_trial_has_only_the_grants_that_it_is_given) {
  const TemporaryDirectory root;
  const auto survives = [&](std::initializer_list<std::string> options) {
    write_file(root / "outbox/draft", "");
    std::vector<std::string> words{
        "check",
        test_binary("escaper"),
        "--trial",
        "two instances",
        "--home",
        root / "home",
        "--call",
        fmt::format(R"(try={{"route": "unlink", "path": "{}"}})", root / "outbox/draft")};
    words.insert(words.end(), options);
    CHECK_CONTAINS(run_command(words).out, "bulkhead-check:done");
    return exists(root / "outbox/draft");
  };
  BOOST_CHECK(survives({}));
  BOOST_CHECK(survives({"--sandbox", "read: " + root / "outbox"}));
  BOOST_CHECK(!survives({"--sandbox", "write: " + root / "outbox"}));
}

BOOST_AUTO_TEST_CASE(a_trial_gets_only_the_variables_that_are_granted) {
  const auto check = [](const char* sandbox) {
    return run_command({"check", built_binary("tests/restrictions/witness"), "--sandbox", sandbox,
                        "--config", R"({"refuses_environment": true})"},
                       {.environment = {"WITNESS_HOST=1"}})
        .out;
  };
  CHECK_CONTAINS(check("true"), "ok     start and stop");
  CHECK_CONTAINS(check("env: WITNESS_*"), "the witness cannot go on");
}

BOOST_AUTO_TEST_CASE(providers_may_run_in_the_host_or_in_helpers) {
  const TemporaryDirectory root;
  for (const std::string place : {"none", "process"}) {
    write_file(root / "with.yaml", "plugins: [{id: keys, isolation: " + place + ", use: '" +
                                       built_binary("plugins/credentials") + "'}]");
    const Ended ended = run_command({"check", built_binary("tests/restrictions/witness"), "--with",
                                     root / "with.yaml", "--timeout", "1m", "--trial",
                                     "two instances", "--home", root / place});
    BOOST_CHECK_EQUAL(ended.out + ended.err, "\nbulkhead-check:done \n");
  }
}

BOOST_AUTO_TEST_CASE(where_nothing_confines_it_check_calls_no_method_unasked) {
  const auto check = [](std::initializer_list<std::string> options) {
    std::vector<std::string> words{"check",    test_binary("described"),          "--timeout", "1m",
                                   "--config", R"({"port": 1, "fault": "reply"})"};
    words.insert(words.end(), options);
    return run_command(words).out;
  };
  under_rules({{SYS_landlock_create_ruleset, SECCOMP_RET_ERRNO | ENOSYS}}, [&] {
    const std::string unasked = check({});
    CHECK_CONTAINS(unasked, "not called: sums.double: the plugin is not confined here");
    CHECK_CONTAINS(unasked, ": 0 faults");
    CHECK_CONTAINS(check({"--call-all"}), "wrong_reply");
  });
}

BOOST_AUTO_TEST_SUITE_END()
