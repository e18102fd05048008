// The key `sandbox`, and the rules that need no kernel.
#include <boost/test/unit_test.hpp>

#include "config/sandbox_grants.hpp"
#include "isolation/probe_host.hpp"
#include "support/platform.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(grants)

BOOST_AUTO_TEST_CASE(a_service_is_granted_for_all_its_providers_or_for_one) {
  SandboxGrants given;
  given.services = {"output", "store@main", "log.*"};
  for (const char* const service : {"output", "output@a", "store@main", "log.x@a"}) {
    BOOST_CHECK_MESSAGE(is_service_granted(given, service), service);
  }
  for (const char* const service : {"outputs", "store", "store@other", "x@output", "log", ""}) {
    BOOST_CHECK_MESSAGE(!is_service_granted(given, service), service);
  }
}

BOOST_AUTO_TEST_CASE(a_mistake_refuses_the_config) {
  for (const auto& [keys, complaint] :
       {std::pair("isolation: none, sandbox: true", "or add `sandbox: false`"),
        {"isolation: auto, cpu_limit: 50%", "or add `cpu_limit: off`"},
        {"isolation: process, cpu_limit: 1%", "from 5% to"},
        {"isolation: process, cpu_limit: 50", "write it like 50%"},
        {"isolation: process, sandbox: [read]", "or a map of grants"},
        {"isolation: process, sandbox: {raed: /a}", "the nearest valid key is `read`"},
        {"isolation: process, sandbox: {connect: 70000}", "from 0 to 65535"},
        {"isolation: process, sandbox: {connect: example.com}", "must be a host with a port"},
        {"isolation: process, sandbox: {connect: 'https://example.com/a'}", "is a URL"},
        {"isolation: process, sandbox: {connect: 10.0.0.0/8:80}", "is a range of addresses"},
        {"isolation: process, sandbox: {connect: '[fd00::]/8'}", "is a range of addresses"},
        {"isolation: process, sandbox: {connect: 'localhost:80-90'}", "must end in one port"},
        {"isolation: process, sandbox: {env: A=b}", "only the name of a variable"},
        {"isolation: process, sandbox: {connect: 'example.com:443/a'}", "must end in one port"},
        {"isolation: process, sandbox: {listen: 'localhost:80'}", "with no host"},
        {"isolation: process, sandbox: {listen: /run/a.sock}", "with a final `/`"},
        {"isolation: process, sandbox: {read: $HOME/a}", "no other variable"},
        {"isolation: process, sandbox: {topics: a.*.b}", "only at its end"}}) {
    const TestHost host;
    const auto refused =
        bh::Host::attempt(bh_runtime_configure, host.raw(),
                          yaml(std::string("plugins: [{id: a, use: drill, ") + keys + "}]").raw());
    BOOST_REQUIRE_MESSAGE(refused.status() == BH_ERROR_CONFIG, keys);
    CHECK_CONTAINS(refused.error().reason + refused.error().fix, complaint);
  }
}

BOOST_AUTO_TEST_CASE(a_system_without_the_means_fails_the_plugin_with_the_reason,
                     *skipped_if(!on_windows && !emulated,
                                 "sandbox/systems_test.cpp imitates one")) {
  CHECK_CONTAINS(cause_of(ProbeHost("isolation: process, sandbox: true"), "p"),
                 "sandbox_failed: its sandbox cannot be enforced for files");
  const ProbeHost host("isolation: process, sandbox: {best_effort: true, provides: probe}");
  BOOST_CHECK(!host.plugin("p")["sandbox"]["enforced"]["files"].bool_or(true));
  BOOST_CHECK_EQUAL(host.ask("relay", yaml("{service: mirror, method: echo}")).status(),
                    BH_ERROR_DENIED);
}

BOOST_AUTO_TEST_SUITE_END()
