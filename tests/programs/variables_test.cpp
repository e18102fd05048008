// The key `env`, and what a program has without it.
#include <boost/test/unit_test.hpp>
#include <uv.h>

#include "programs/program_host.hpp"

using namespace bulkhead::test;

namespace {

constexpr const char* credentials_entry = "- {id: credentials, use: credentials}";

void store_token(const ProgramFiles& files, const std::string& value) {
  TestHost host({.home = files.root / "home", .flags = BH_HOST_NO_STORED_REPORT});
  host.boot_yaml(fmt::format("plugins:\n{}", credentials_entry));
  host.call("credentials", "set", bh::map({{"name", "STORED"}, {"value", value}})).check();
}

} // namespace

BOOST_AUTO_TEST_SUITE(entry_variables)

BOOST_AUTO_TEST_CASE(a_program_has_its_own_as_written_and_few_of_the_hosts) {
  uv_os_setenv("HOSTS_SECRET", "s");
  const ProgramFiles files;
  const ProgramHost host(files, "env: {PIN: 0123, RATE: 1.10, DEBUG: true, LANG: xx}");
  uv_os_unsetenv("HOSTS_SECRET");
  BOOST_CHECK_EQUAL(host.variable("HOSTS_SECRET"), "(unset)");
  for (const auto& [name, value] :
       {std::pair("PIN", "0123"), {"RATE", "1.10"}, {"DEBUG", "true"}, {"LANG", "xx"}}) {
    BOOST_CHECK_EQUAL(host.variable(name), value);
  }
}

BOOST_AUTO_TEST_CASE(a_credential_reaches_it_and_no_report) {
  const ProgramFiles files;
  store_token(files, "sk-first-secret");
  for (const char* const keys : {"start: boot", "start: on-demand", "instances: 2"}) {
    const ProgramHost host(files, fmt::format("env: {{TOKEN: {{credential: STORED}}}}, {}", keys),
                           credentials_entry);
    BOOST_CHECK_EQUAL(host.variable("TOKEN"), "sk-first-secret");
    const std::string failure = failure_of(host.ask("exit"));
    CHECK_CONTAINS(failure, "last words with");
    BOOST_CHECK(!contains(failure + host.logged() + bh::Host::to_json(host.report()), "sk-first"));
  }
  BOOST_CHECK(!contains(read_file(files.root / "home/.bulkhead/manifests"), "sk-first"));
}

BOOST_AUTO_TEST_CASE(a_new_value_comes_with_the_next_start) {
  const ProgramFiles files;
  const ProgramHost host(files, "env: {TOKEN: {credential: STORED}}", credentials_entry);
  CHECK_CONTAINS(host.cause("message"), "TOKEN is to have the credential STORED");
  CHECK_CONTAINS(host.cause("fix"), "bulkhead credentials set STORED");
  host.call("credentials", "set", yaml("{name: STORED, value: sk-later}")).check();
  host.wait(host.begin_change(bh::Change::restart("tools"))).check();
  BOOST_CHECK_EQUAL(host.variable("TOKEN"), "sk-later");
}

BOOST_AUTO_TEST_CASE(without_a_provider_of_credentials_it_does_not_run) {
  const ProgramFiles files;
  const ProgramHost host(files, "env: {TOKEN: {credential: STORED}}");
  BOOST_CHECK_EQUAL(host.cause("code"), "missing_provider");
  CHECK_CONTAINS(host.cause("fix"), "{id: credentials, use: credentials}");
  BOOST_CHECK_EQUAL(host.times_logged("it starts"), 0U);
}

BOOST_AUTO_TEST_CASE(a_library_has_them_when_it_is_loaded) {
  const ProgramFiles files;
  store_token(files, "sk-first-secret");
  for (const std::string keys :
       {"isolation: process", "instances: 2, sandbox: {best_effort: true}"}) {
    TestHost host({.home = files.root / "home", .flags = BH_HOST_NO_STORED_REPORT});
    host.boot_yaml(fmt::format(
        "plugins:\n- {{id: risky, use: {}, env: {{RISKY_TOKEN: {{credential: STORED}}}}, {}}}\n{}",
        quoted_binary("risky"), keys, credentials_entry));
    const bh::Result<bh::Value> token = host.call("risky", "token");
    BOOST_REQUIRE_MESSAGE(token, host.report_text());
    BOOST_CHECK_EQUAL(token->string(), "sk-first-secret");
  }
}

BOOST_AUTO_TEST_CASE(a_fallback_gives_no_credential_back) {
  const ProgramFiles files;
  store_token(files, "sk-first-secret");
  const ProgramHost host(files, "required: true, env: {TOKEN: {credential: STORED}}",
                         credentials_entry);
  const std::string broken = files.config(
      "required: true, needs: broken",
      fmt::format("{}\n- {{id: broken, use: drill, config: {{start: fail}}}}", credentials_entry));
  BOOST_CHECK(!host.wait(host.begin_change(bh::Change::reload({{.path = broken}}))));
  BOOST_CHECK_EQUAL(host.variable("TOKEN"), "(unset)");
}

BOOST_AUTO_TEST_SUITE_END()
