// Streams of items, with the provider in the host and in a helper.
#include <boost/test/unit_test.hpp>
#include <bulkhead/cpp/items.hpp>

#include "services/counter_host.hpp"
#include "support/allocations.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(item_streams)

struct StreamingHost : CounterHost {
  explicit StreamingHost(const std::string& place) {
    BOOST_REQUIRE_EQUAL(boot_with(counter("a", place)), BH_OUTCOME_READY);
  }

  [[nodiscard]] bh::ItemCall open(const std::string& method, std::string_view arguments = "null",
                                  std::uint32_t flags = 0,
                                  std::uint32_t timeout_ms = BH_FOREVER) const {
    return {context(), "counter", method, yaml(arguments), flags, timeout_ms};
  }

  // Counts the items up to the end, each of which must be its own number.
  [[nodiscard]] std::int64_t read_all(const bh::ItemCall& stream) const {
    return *wait(count_items(stream));
  }

  static bh::Task<std::int64_t> count_items(const bh::ItemCall& stream) {
    for (std::int64_t count = 0;; ++count) {
      const auto item = co_await stream.next();
      if (!item || !*item ||
          ((*item)->is(BH_LIST) ? (*item)->at(0) : bh::View(**item)).integer_or(-1) != count) {
        co_return count;
      }
    }
  }

  // What the provider has sent once it can send no more.
  [[nodiscard]] std::int64_t sent_when_stalled() const {
    std::int64_t sent = -1;
    for (std::int64_t now = 0; (now = number("sent")) != sent; pass(20)) {
      sent = now;
    }
    return sent;
  }
};

bh::Task<> send_numbers(const bh::ItemCall& stream, int count, int& sent) {
  for (; sent < count; ++sent) {
    (co_await stream.send(sent)).check();
  }
  stream.finish();
}

BOOST_AUTO_TEST_CASE(a_writer_learns_of_its_credit_also_if_the_reader_stops_after_a_few_items) {
  for (const std::string place : both_places) {
    const StreamingHost host(place);
    const bh::ItemCall stream = host.open("numbers", "count: 3000");
    host.wait_for([&] { return host.number("sent") >= 256; }); // a window
    for (int taken = 0; taken < 10; ++taken) {
      host.wait(stream.next()).check();
    }
    host.wait_for([&] { return host.number("sent") >= 266; });
    BOOST_CHECK_LE(host.sent_when_stalled(), 267);
  }
}

BOOST_AUTO_TEST_CASE(items_come_in_order_and_then_the_one_end) {
  for (const std::string place : both_places) {
    const StreamingHost host(place);
    const bh::ItemCall whole = host.open("numbers", "count: 3000");
    BOOST_CHECK_EQUAL(host.read_all(whole), 3000);
    BOOST_CHECK_EQUAL(host.wait(whole.reply())->string(), "all sent");

    const bh::ItemCall broken = host.open("numbers", "{count: 100, then: fail}");
    host.wait_for([&] { return host.number("sent") == 3100; });
    BOOST_CHECK_EQUAL(host.read_all(broken), 100);
    BOOST_CHECK_EQUAL(host.wait(broken.reply()).error().reason, "the disk broke");
  }
}

BOOST_AUTO_TEST_CASE(a_slow_reader_slows_its_writer_and_no_other_stream) {
  for (const std::string place : both_places) {
    const StreamingHost host(place);
    reset_peak_bytes();
    const bh::ItemCall unread = host.open("numbers", "{count: 500, size: 65536}");
    const std::int64_t sent = host.sent_when_stalled();
    BOOST_CHECK_EQUAL(sent, 4);
    BOOST_CHECK_EQUAL(host.read_all(host.open("numbers", "count: 1000")), 1000);
    BOOST_CHECK_EQUAL(host.read_all(unread), 500);
    BOOST_CHECK_LT(peak_bytes(), 4 << 20); // of 32 MiB
  }
}

BOOST_AUTO_TEST_CASE(a_caller_sends_with_credit_too) {
  for (const std::string place : both_places) {
    const StreamingHost host(place);
    int sent = 0;
    bh::Tasks tasks(host.context());
    const bh::ItemCall unread = host.open("sum", "3600000", BH_REQUEST_SENDS_ITEMS);
    tasks.start(send_numbers(unread, 100'000, sent));
    static_cast<void>(host.sent_when_stalled());
    BOOST_CHECK_EQUAL(sent, 256);
    tasks.cancel_all();

    const bh::ItemCall sum = host.open("sum", "0", BH_REQUEST_SENDS_ITEMS);
    BOOST_CHECK(host.wait(send_numbers(sum, 2000, sent = 0)));
    BOOST_CHECK_EQUAL(host.wait(sum.reply())->integer_or(0), 1999 * 1000);

    const bh::ItemCall echo = host.open("echo", "null", BH_REQUEST_SENDS_ITEMS);
    tasks.start(send_numbers(echo, 3000, sent = 0));
    BOOST_CHECK_EQUAL(host.read_all(echo), 3000);
  }
}

BOOST_AUTO_TEST_CASE(plugins_stream_to_each_other_wherever_they_are) {
  for (const std::string first : both_places) {
    for (const std::string second : both_places) {
      CounterHost host;
      host.boot_with(host.counter("a", "shared: counter, " + first),
                     host.counter("b", "shared: counter, " + second));
      for (const char* const service : {"counter@b", "counter"}) {
        const bh::Value arguments = bh::map({{"service", service}, {"count", 2000}});
        BOOST_CHECK_EQUAL(host.call("counter@a", "pipe", arguments)->integer_or(0), 1999 * 1000);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_cancellation_or_a_timeout_ends_it_on_both_sides) {
  for (const std::string place : both_places) {
    const StreamingHost host(place);
    const bh::ItemCall endless = host.open("numbers", "count: 1000000");
    BOOST_CHECK(host.wait(endless.next())->has_value());
    BOOST_CHECK_EQUAL(host.number("streams"), 1);
    endless.cancel();
    BOOST_CHECK_EQUAL(host.wait(endless.reply()).status(), BH_ERROR_CANCELLED);
    BOOST_CHECK_EQUAL(host.number("streams"), 0); // the next call does not overtake the notice

    const bh::ItemCall late = host.open("numbers", "count: 1000000", 0, 20);
    host.pass(30);
    BOOST_CHECK_EQUAL(host.wait(late.next()).status(), BH_ERROR_TIMEOUT);
    host.wait_for([&] { return host.number("streams") == 0; });
  }
}

BOOST_AUTO_TEST_CASE(what_a_provider_sent_before_its_death_arrives) {
  const StreamingHost host("isolation: process");
  const bh::ItemCall stream = host.open("numbers", "count: 1000000");
  static_cast<void>(host.sent_when_stalled());
  BOOST_CHECK(!host.call("counter", "exit"));
  BOOST_CHECK_GE(host.read_all(stream), 256);
  BOOST_CHECK_EQUAL(host.wait(stream.reply()).status(), BH_ERROR_UNAVAILABLE);
}

BOOST_AUTO_TEST_CASE(items_keep_their_order_among_events_and_the_reply) {
  for (const std::string place : both_places) {
    const StreamingHost host(place);
    std::string seen;
    const bh::Resource events =
        host.context().subscribe("counter.after", [&](const bh_event* event) {
          seen.append(" after-").append(bh::View(event->value).string());
        });
    const bh_item_callbacks callbacks{sizeof callbacks,
                                      0,
                                      &seen,
                                      [](void* text, const bh_value* item) {
                                        static_cast<std::string*>(text)->append(" ").append(
                                            bh::View(item).string());
                                      },
                                      nullptr,
                                      nullptr};
    host.context().begin(
        host.context().extension<bh_items_ext>(BH_EXT_ITEMS).call,
        [&](const auto&) { seen += " reply"; }, "counter", "mixed", nullptr, BH_FOREVER, 0U,
        &callbacks);
    host.wait_for([&] { return seen.ends_with("after-reply"); });
    BOOST_CHECK_EQUAL(seen, " a after-a b after-b reply after-reply");
  }
}

BOOST_AUTO_TEST_CASE(a_request_stays_whole_until_its_serve_returns) {
  for (const std::string place : both_places) {
    CounterHost host;
    std::vector<bh::Value> seen;
    host.provide("sink", 1, [&](const bh::Call& call) {
      seen.push_back(bh::list({call.method, call.arguments}));
      call.request.reply();
    });
    host.boot_with(host.counter("a", place));
    const bh::Value large = std::string(1 << 20, 'x');
    host.call("counter", "pass_on", large).check();
    host.wait_for([&] { return seen.size() == 2; });
    BOOST_CHECK_EQUAL(seen[0], bh::list({"first", 42}));
    BOOST_CHECK(seen[1] == bh::list({"pass_on", large}));
  }
}

BOOST_AUTO_TEST_CASE(a_large_reply_behind_untaken_items_holds_up_no_other_call) {
  for (const std::string place : both_places) {
    const StreamingHost host(place);
    const bh::ItemCall stream = host.open("numbers", "{count: 200, then: much}");
    host.wait_for([&] { return host.number("sent") == 200 && host.number("streams") == 0; });
    BOOST_CHECK_EQUAL(host.who(), "a");
    BOOST_CHECK_EQUAL(host.read_all(stream), 200);
    BOOST_CHECK_EQUAL(host.wait(stream.reply())->size(), 9U << 20U);
  }
}

BOOST_AUTO_TEST_CASE(a_stream_that_was_answered_outlives_its_provider) {
  for (const std::string place : both_places) {
    StreamingHost host(place);
    const bh::ItemCall stream = host.open("numbers", "count: 256");
    host.wait_for([&] { return host.number("sent") == 256; });
    BOOST_CHECK(change(host, bh_runtime_disable, "a"));
    BOOST_CHECK_EQUAL(host.read_all(stream), 256);
    BOOST_CHECK_EQUAL(host.wait(stream.reply())->string(), "all sent");
  }
}

BOOST_AUTO_TEST_CASE(a_caller_that_reads_nothing_learns_of_the_end_wherever_the_two_are) {
  for (const std::string first : both_places) {
    for (const std::string second : both_places) {
      CounterHost host;
      host.boot_with(host.counter("a", "shared: counter, " + first),
                     host.counter("b", "shared: counter, " + second));
      BOOST_CHECK_EQUAL(host.call("counter@a", "upload", bh::Value("counter@b"), 60'000)->string(),
                        "the disk broke");
      for (int round = 0; round < 5; ++round) { // the two processes' deadlines race
        const bh::Value endless = yaml("{service: counter@b, count: 1000000, timeout_ms: 20}");
        BOOST_CHECK_EQUAL(host.call("counter@a", "outwait", endless)->integer_or(-1), 0);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_callers_first_items_keep_their_place_before_its_next_call) {
  CounterHost host;
  const auto& items = host.context().extension<bh_items_ext>(BH_EXT_ITEMS);
  std::string seen;
  const bh_item_callbacks callbacks{
      sizeof callbacks,
      0,
      &seen,
      [](void* text, const bh_value*) { *static_cast<std::string*>(text) += " item"; },
      [](void* text) { *static_cast<std::string*>(text) += " finished"; },
      nullptr};
  const auto serve = [&](const bh::Call& call) {
    seen.append(" ").append(call.method);
    if (call.method == "upload") {
      items.accept(host.context().raw(), call.request.handle(), &callbacks);
    } else {
      call.request.reply();
    }
  };
  host.provide("sink", 1, serve, {}, BH_SERVICE_TAKES_ITEMS);
  host.add({.id = "sender"});
  host.boot_yaml("plugins: [{id: sender, use: sender}]");
  const bh::Context sender = host.context_of("sender");
  const bh_item_callbacks none{sizeof none, 0, nullptr, nullptr, nullptr, nullptr};
  const bh_handle upload = sender.begin(
      items.call, [](const auto&) {}, "sink", "upload", nullptr, BH_FOREVER,
      std::uint32_t{BH_REQUEST_SENDS_ITEMS}, &none);
  items.send(sender.raw(), upload, nullptr);
  sender.call("sink", "between", {}, [](const auto&) {});
  items.send(sender.raw(), upload, nullptr);
  items.finish(sender.raw(), upload);
  host.wait(sender.call("sink", "commit")).check();
  BOOST_CHECK_EQUAL(seen, " upload item between item finished commit");
}

BOOST_AUTO_TEST_CASE(a_call_does_not_overtake_an_upload_of_several_windows) {
  for (const std::string place : both_places) {
    const StreamingHost host(place);
    for (const int count : {200, 400, 1000}) {
      int sent = 0;
      const bh::ItemCall upload = host.open("tally", "null", BH_REQUEST_SENDS_ITEMS);
      host.wait(send_numbers(upload, count, sent)).check();
      BOOST_CHECK_EQUAL(host.number("count"), count);
    }
  }
}

BOOST_AUTO_TEST_CASE(those_who_know_nothing_of_items_get_a_clear_result) {
  for (const std::string place : both_places) {
    CounterHost host;
    bh_status sent = BH_OK;
    host.provide("plain", 1, [&](const bh::Call& call) {
      if (call.method == "stream") {
        sent = host.context()
                   .extension<bh_items_ext>(BH_EXT_ITEMS)
                   .send(host.context().raw(), call.request.handle(), nullptr);
      }
      call.request.reply("whole");
    });
    host.boot_with(host.counter("a", place));
    CHECK_CONTAINS(host.call("counter", "numbers").error().reason,
                   "streams items, and the call takes none");
    CHECK_CONTAINS(host.call("plain", "stream").error().reason,
                   "streams items, and the call takes none");
    BOOST_CHECK_EQUAL(sent, BH_ERROR_UNSUPPORTED);
    const auto end_of = [&](const char* service, const char* method, std::uint32_t flags) {
      const bh::ItemCall stream(host.context(), service, method, {}, flags);
      return host.wait(stream.reply());
    };
    const bh::ItemCall old(host.context(), "plain", "get");
    BOOST_CHECK_EQUAL(host.wait(old.reply())->string(), "whole");
    CHECK_CONTAINS(end_of("plain", "get", BH_REQUEST_SENDS_ITEMS).error().reason, "takes no items");
    CHECK_CONTAINS(end_of("counter", "who", BH_REQUEST_SENDS_ITEMS).error().reason, "took none");
    const bh::ItemCall reading(host.context(), "counter", "echo");
    BOOST_CHECK_EQUAL(host.wait(reading.send(1)).status(), BH_ERROR_STATE);
  }
}

BOOST_AUTO_TEST_CASE(a_caller_that_hoards_items_is_the_one_refused) {
  const StreamingHost host("isolation: none");
  std::vector<bh::ItemCall> hoard;
  hoard.reserve(9);
  for (int count = 0; count < 9; ++count) {
    hoard.push_back(host.open("numbers", "{count: 1, size: 32000000}"));
  }
  BOOST_CHECK_EQUAL(host.wait(hoard.back().reply()).status(), BH_ERROR_OVERFLOW);
  BOOST_CHECK_EQUAL(host.read_all(hoard.front()), 1);
  BOOST_CHECK_EQUAL(host.state("a"), "active");
}

BOOST_AUTO_TEST_SUITE_END()
