// The limits bound real memory, and have the same result in the host and in a helper.
#include <boost/test/unit_test.hpp>
#include <bulkhead/cpp/items.hpp>

#include <string>
#include <vector>

#include "services/counter_host.hpp"
#include "support/allocations.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(limits)

// Its service `feed` keeps each stream open, and the test writes to it.
struct FeedingHost : CounterHost {
  FeedingHost() {
    provide("feed", 1, [this](const bh::Call& call) { requests.push_back(call.request.handle()); });
    boot_with();
  }

  // Gives the caller's handle.
  bh_handle open() {
    const bh_item_callbacks callbacks{
        sizeof callbacks, 0,
        &taken,           [](void* count, const bh_value*) { ++*static_cast<int*>(count); },
        nullptr,          nullptr};
    const std::size_t before = requests.size();
    const bh_handle stream = context().begin(
        items.call, [](const auto&) {}, "feed", "any", nullptr, BH_FOREVER, 0U, &callbacks);
    wait_for([&] { return requests.size() > before; });
    return stream;
  }

  // Sends to the last stream until it has no credit, and gives the number of items.
  [[nodiscard]] int fill(bh::View item) const {
    int sent = 0;
    while (items.send(context().raw(), requests.back(), item.raw()) == BH_OK) {
      ++sent;
    }
    return sent;
  }

  const bh_items_ext& items = context().extension<bh_items_ext>(BH_EXT_ITEMS);
  std::vector<bh_handle> requests;
  int taken = 0;
};

BOOST_FIXTURE_TEST_CASE(small_items_count_for_their_caller_with_their_own_size, FeedingHost) {
  constexpr int streams = 1100; // their windows add up to more than 256 MiB
  int sent = 0;
  for (int stream = 0; stream < streams; ++stream) {
    items.set_paused(context().raw(), open(), 1);
    sent += fill(bh::Value(1));
  }
  BOOST_CHECK_EQUAL(sent, streams * 256);
}

BOOST_FIXTURE_TEST_CASE(an_idle_stream_keeps_none_of_its_items, FeedingHost) {
  const auto use_a_stream = [&] {
    open();
    taken = 0;
    const int sent = fill(bh::Value("an item"));
    wait_for([&] { return taken == sent; });
  };
  use_a_stream();
  const std::int64_t before = live_allocations();
  for (int stream = 0; stream < 20; ++stream) {
    use_a_stream();
  }
  BOOST_CHECK_LT(live_allocations() - before, 20 * 10);
}

BOOST_FIXTURE_TEST_CASE(a_small_item_does_not_wait_in_the_block_of_a_large_one, FeedingHost) {
  const bh::Value large = std::string(16'000, 'x');
  reset_peak_bytes();
  for (int round = 0; round < 40; ++round) {
    open();
    taken = 0;
    const int sent = fill(large);
    wait_for([&] { return taken == sent; });
    items.set_paused(context().raw(), open(), 1);
    BOOST_CHECK_EQUAL(fill(bh::Value(1)), 256);
  }
  BOOST_CHECK_LT(peak_bytes(), 4 << 20); // the large blocks are 10 MiB
}

BOOST_FIXTURE_TEST_CASE(a_helper_passes_large_items_on_without_waiting_for_its_turn, CounterHost) {
  boot_with(counter("a", "isolation: process"));
  const bh::ItemCall stream(context(), "counter", "numbers",
                            yaml("{count: 1, size: 2000000, then: exit}"));
  const auto item = wait(stream.next());
  BOOST_CHECK(item && item->has_value());
}

BOOST_FIXTURE_TEST_CASE(items_that_a_helper_has_taken_stop_counting, CounterHost) {
  boot_with(counter("a", "shared: counter"), counter("b", "shared: counter, isolation: process"));
  std::vector<bh::ItemCall> streams;
  streams.reserve(108);
  for (int count = 0; count < 8; ++count) { // they leave 4 MiB of the limit
    streams.emplace_back(context(), "counter@a", "numbers", yaml("{count: 1, size: 33030000}"));
  }
  wait_for([&] { return call("counter@a", "sent")->integer_or(0) == 8; });
  const bh::Value item = std::string(60'000, 'x'); // too little for a message with its credit
  int sent = 0;
  for (int count = 0; count < 100; ++count) {
    streams.emplace_back(context(), "counter@b", "tally", bh::View(), BH_REQUEST_SENDS_ITEMS);
    sent += wait(streams.back().send(item)) ? 1 : 0;
    call("counter@b", "count").check();
  }
  BOOST_CHECK_EQUAL(sent, 100);
}

BOOST_AUTO_TEST_CASE(a_plugin_is_refused_at_the_same_point_wherever_it_runs) {
  for (const std::string place : both_places) {
    CounterHost host;
    host.boot_with(host.counter("a", "heartbeat_timeout: 1h, stop_timeout: 1m, " + place));
    const bh::Value file = host.home / "locked";
    BOOST_CHECK_EQUAL(
        host.call("counter", "replace_until_refused", file, BH_FOREVER)->integer_or(0), 4);
    BOOST_CHECK(change(host, bh_runtime_restart, "a"));
    BOOST_CHECK_EQUAL(
        host.call("counter", "subscribe_until_refused", {}, BH_FOREVER)->integer_or(0),
        BH_MAX_HANDLES);
    BOOST_CHECK_EQUAL(host.who(), "a");
  }
}

BOOST_AUTO_TEST_CASE(a_long_log_message_is_cut_once) {
  for (const std::string place : both_places) {
    CounterHost host;
    host.boot_with(host.counter("a", place));
    host.call("counter", "log", bh::Value(std::string(100'000, 'x'))).check();
    BOOST_CHECK(contains(host.logged(), "x... (cut; it had 100000 bytes)\n"));
  }
}

BOOST_AUTO_TEST_SUITE_END()
