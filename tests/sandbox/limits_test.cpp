// The limits on a plugin's processes together.
#include <fmt/format.h>

#include <chrono>

#include "sandbox/escape_host.hpp"
#include "support/process_table.hpp"
#include "support/program.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(sandbox_limits, *needs_broker())

// A sanitizer has its own use for memory, several times the plugin's.
const auto needs_plain_memory =
    skipped_if(address_sanitized || thread_sanitized, "a sanitizer multiplies the use of memory");

void check_is_ended_by(const EscapeScene& scene, const std::string& sandbox,
                       const std::vector<Route>& routes) {
  const EscapeHost host(scene, "memory_limit: 128MiB, heartbeat_timeout: off, sandbox: " + sandbox);
  for (const Route& route : routes) {
    static_cast<void>(host.take(route));
  }
  host.wait_for([&] { return host.state("p") == "failed"; });
  CHECK_CONTAINS(
      cause_of(host, "p"),
      "limit_exceeded: it was ended for passing its `memory_limit` of 128 MiB: it used ");
}

BOOST_FIXTURE_TEST_CASE(every_kind_of_memory_counts, EscapeScene, *needs_plain_memory) {
  for (const char* const sandbox : {"false", "{spawn: true}"}) {
    for (const char* const route : {"fill", "fill_shared", "fill_unmapped"}) {
      check_is_ended_by(*this, sandbox, {{route, "", 160}});
    }
    check_is_ended_by(*this, sandbox, std::vector<Route>(3, {"child_fill", "", 50}));
  }
}

BOOST_FIXTURE_TEST_CASE(what_is_only_reserved_or_shared_with_a_child_does_not, EscapeScene,
                        *needs_plain_memory) {
  const EscapeHost host(*this,
                        "memory_limit: 128MiB, heartbeat_timeout: off, sandbox: {spawn: true}");
  host.check_open({{"reserve", "", 512}, {"fill", "", 70}, {"child_rest"}, {"child_rest"}});
  host.pass(400);
  host.check_open({{"data"}});
}

// The warden needs a core, which a busy machine may keep from it for a while. So the best try
// counts.
BOOST_FIXTURE_TEST_CASE(a_fast_allocation_does_not_get_far, EscapeScene, *needs_plain_memory) {
  double least = 512;
  for (int tries = 0; tries < 10 && least > 160; ++tries) {
    const EscapeHost host(*this, "memory_limit: 128MiB, heartbeat_timeout: off");
    static_cast<void>(host.take({"fill", "", 512}));
    host.wait_for([&] { return host.state("p") == "failed"; });
    const std::string cause = cause_of(host, "p");
    least = std::min(least, std::stod(cause.substr(cause.find("it used ") + 8)));
  }
  BOOST_CHECK_LE(least, 160);
}

BOOST_FIXTURE_TEST_CASE(a_helper_goes_before_its_host, EscapeScene) {
  const EscapeHost host(*this, "sandbox: false");
  BOOST_CHECK_EQUAL(first_line_of(fmt::format("/proc/{}/oom_score_adj", host.process())), "1000");
}

BOOST_FIXTURE_TEST_CASE(a_limit_on_cpu_slows_a_plugin_or_its_child, EscapeScene) {
  for (const bool in_child : {false, true}) {
    const EscapeHost host(*this, "sandbox: {spawn: true}, cpu_limit: 10%, heartbeat_timeout: off");
    host.check_open({{in_child ? "child_burn" : "burn"}});
    const pid_t process =
        in_child
            ? std::stoi(first_line_of(fmt::format("/proc/{0}/task/{0}/children", host.process())))
            : host.process();
    clockid_t clock{};
    ::clock_getcpuclockid(process, &clock);
    const auto used_ms = [&] {
      timespec used{};
      ::clock_gettime(clock, &used);
      return used.tv_sec * 1000 + used.tv_nsec / 1'000'000;
    };
    const auto began = std::chrono::steady_clock::now();
    const auto before_ms = used_ms();
    host.wait_for([&] {
      host.pass(10);
      return used_ms() >= before_ms + 160;
    });
    BOOST_CHECK(std::chrono::steady_clock::now() - began > std::chrono::milliseconds(700));
    host.check_open({{"data"}});
  }
}

BOOST_AUTO_TEST_SUITE_END()
