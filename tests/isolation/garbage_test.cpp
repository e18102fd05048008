// A plugin that writes to its helper's channel.
#include <boost/test/unit_test.hpp>

#include <random>

#include "isolation/probe_host.hpp"
#include "isolation/ring.hpp"
#include "isolation/wire.hpp"
#include "support/platform.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(garbage)

BOOST_AUTO_TEST_CASE(garbage_and_oversized_messages_fail_that_plugin_alone) {
  std::string oversized;
  append_frame(oversized, MessageType::log, {});
  std::string mistyped = oversized;
  oversized.replace(4, 4, "\xff\xff\xff\x7f");
  for (const auto& [bytes, how] : {std::pair(std::string("hello, world\n"), "no message"),
                                   {oversized, "larger than 64 MiB"},
                                   {mistyped, "a field is not"}}) {
    const ProbeHost host("isolation: process", test_binary("garbler"));
    BOOST_CHECK_EQUAL(host.call("garbler", "write", Value::from_bytes(bytes)).status(),
                      BH_ERROR_CRASHED);
    host.await_state("failed");
    BOOST_CHECK(cause_of(host, "p").starts_with("bad_message: "));
    CHECK_CONTAINS(cause_of(host, "p"), how);
    BOOST_CHECK(host.call("credentials", "list"));
  }
}

std::string cause_after(const std::string& method, const std::string& bytes) {
  const ProbeHost host("isolation: process", test_binary("garbler"));
  BOOST_CHECK_EQUAL(host.call("garbler", method, Value::from_bytes(bytes)).status(),
                    BH_ERROR_CRASHED);
  host.await_state("failed");
  BOOST_CHECK(host.call("credentials", "list"));
  return cause_of(host, "p") + "\n" + host.logged();
}

BOOST_AUTO_TEST_CASE(a_stray_write_to_the_doorbell_fails_that_plugin_alone) {
  CHECK_CONTAINS(cause_after("write_to_doorbell", "hello, world\n"), "bytes came that are no");
}

BOOST_AUTO_TEST_CASE(overwritten_rings_fail_that_plugin_alone) {
  std::string states(2 * sizeof(RingState), '\x7f');
  const std::string cause = cause_after("overwrite_states", states);
  BOOST_CHECK(cause.starts_with("bad_message: ") || cause.starts_with("exited: "));
  CHECK_CONTAINS(cause, "has been overwritten");
}

BOOST_AUTO_TEST_CASE(a_death_in_the_middle_of_a_frame_loses_only_that_frame) {
  std::string bytes;
  for (const char* const line : {"the last whole line", "a line that is cut off"}) {
    append_frame(bytes, MessageType::log, {number_field(BH_LOG_ERROR), text_field(line)});
  }
  const std::string cause = cause_after("write_and_exit", bytes.substr(0, bytes.size() - 1));
  BOOST_CHECK(cause.starts_with("exited: it exited with status 5"));
  CHECK_CONTAINS(cause, "p: the last whole line");
  BOOST_CHECK(!contains(cause, "cut off"));
}

BOOST_AUTO_TEST_CASE(well_formed_messages_at_random_never_harm_the_host) {
  std::mt19937 random(3);
  const Value fields[] = {nullptr,           0, 1, 4, -1, "", "probe.x", "acquire", true, bh::map(),
                          bh::list({1, "x"})};
  const auto field = [&] { return View(fields[random() % std::size(fields)]); };
  const ProbeHost host("isolation: process, stop_timeout: 1s", test_binary("garbler"));
  constexpr int types = static_cast<int>(MessageType::unlock) + 2; // one is unknown
  for (int round = 0; round < (on_windows || emulated ? types : 4 * types); ++round) {
    std::string bytes;
    append_frame(bytes, static_cast<MessageType>(round % types),
                 {field(), field(), field(), field(), field()});
    static_cast<void>(host.call("garbler", "write", Value::from_bytes(bytes), 10));
    BOOST_CHECK(change(host, bh_runtime_restart, "p"));
    BOOST_REQUIRE_EQUAL(host.state("p"), "active");
  }
}

BOOST_AUTO_TEST_SUITE_END()
