// Streams against calls, a long stream against a short one, and idle plugins against no-op ones.
#include <bulkhead/ext/items.h>
#include <fmt/format.h>

#include <fstream>

#include "base/result.hpp"
#include "bench/bench.hpp"
#include "plugins/paths.hpp"
#include "support/echo.hpp"
#include "support/host.hpp"

namespace bulkhead::bench {
namespace {

Value source_entry(const std::string& id, const std::string& library, const char* isolation) {
  return bh::map({{"id", id}, {"use", library}, {"isolation", isolation}});
}

void read_stream(const bh::Host& host, View item, std::int64_t count) {
  std::int64_t received = 0;
  bool ended = false;
  const bh_item_callbacks callbacks{
      sizeof callbacks, 0,
      &received,        [](void* total, const bh_value*) { ++*static_cast<std::int64_t*>(total); },
      nullptr,          nullptr};
  const Value arguments = bh::map({{"item", item}, {"count", count}});
  host.context().begin(
      host.context().extension<bh_items_ext>(BH_EXT_ITEMS).call, [&](const auto&) { ended = true; },
      "source", "items", arguments.raw(), BH_FOREVER, 0U, &callbacks);
  while (!ended) {
    host.step();
  }
  if (received != count) {
    throw std::runtime_error("the stream was cut short");
  }
}

void compare_item_with_call() {
  constexpr int count = 500'000;
  const bh::Host host;
  host.add_plugin(test::echo_plugin());
  host.configure(bh::map(
      {{"plugins", bh::list({source_entry("echo", "echo", "none"),
                             source_entry("source", test::test_binary("source"), "none")})}}));
  host.boot();
  const Value value = bh::map({{"name", "Ada"}, {"age", 36}});
  const auto took = take_turns(
      9, {[&] { return seconds([&] { read_stream(host, value, count); }) / count; },
          [&] { return seconds([&] { test::call_echo(host, value, count); }) / count; }});
  figure("an item in the host", duration(took[0]));
  figure("a call with the same value", duration(took[1]));
  at_most("an item in calls", took[0] / took[1], 1);
}

// One host and one helper stream both, since the pages of code that two processes of the same
// program have in memory differ by more than a stream takes.
void compare_long_stream_with_short() {
  constexpr std::int64_t item_size = 64'000;
  const test::TestHost host;
  host.configure(bh::map(
      {{"plugins", bh::list({source_entry("source", test::test_binary("source"), "process")})}}));
  host.boot();
  const std::string helper =
      std::to_string(test::plugin_entry(host.report(), "source")["pid"].integer_or(0));
  const Value item = Value::from_bytes(std::string(item_size, 'x'));
  const auto peak_after = [&](std::int64_t bytes) {
    read_stream(host, item, bytes / item_size);
    return process_fact("self", "status", "VmHWM:") + process_fact(helper, "status", "VmHWM:");
  };
  std::ofstream("/proc/self/clear_refs") << "5"; // forgets the peak so far
  // The host's periodic checks, and reading the peak, take a few pages when they first run.
  host.pass(2500);
  peak_after(0);
  const long after_short = peak_after(100'000'000);
  const long after_long = peak_after(10'000'000'000);
  figure("peak after 100 MB through a helper", fmt::format("{} KiB", after_short));
  figure("and after 10 GB more", fmt::format("{} KiB", after_long));
  at_most("memory for 10 GB against 100 MB",
          static_cast<double>(after_long) / static_cast<double>(after_short), 1);
}

double time_to_boot(const std::string& home, View entries, const bh_plugin* linked) {
  const Value config = bh::map({{"plugins", entries}});
  std::optional<bh::Host> host;
  const double took = seconds([&] {
    host.emplace(bh::HostOptions{.home = home,
                                 .flags = BH_HOST_NO_STORED_REPORT,
                                 .helper = test::built("abi/bulkhead-helper")});
    host->add_plugin(linked);
    host->configure(config);
    host->boot();
  });
  if (host->outcome() != BH_OUTCOME_READY) {
    throw std::runtime_error(host->report_text());
  }
  return took;
}

// Each idle plugin has a file of its own, and so an entry of its own in the cache.
void compare_idle_with_no_op() {
  const test::TemporaryDirectory home;
  const std::string library = test::read_file(test::test_binary("source"));
  bh_plugin no_op{};
  no_op.size = sizeof no_op;
  no_op.abi_version = BH_ABI_VERSION;
  no_op.id = "no-op";
  Value idle = bh::list();
  Value started = bh::list();
  for (int index = 0; index < 1000; ++index) {
    const std::string id = fmt::format("p{}", index);
    test::write_file(home / (id + ".so"), library);
    idle.push(source_entry(id, home / (id + ".so"), "process").set("start", "on-demand"));
    started.push(source_entry(id, "no-op", "none"));
  }
  figure("1000 isolated on-demand plugins, with no cache",
         duration(time_to_boot(home.path(), idle, &no_op)));
  const auto took = take_turns(9, {[&] { return time_to_boot(home.path(), idle, &no_op); },
                                   [&] { return time_to_boot(home.path(), started, &no_op); }});
  figure("the same with the cache", duration(took[0]));
  figure("1000 no-op plugins in the host", duration(took[1]));
  at_most("on demand against no-op", took[0] / took[1], 3);
}

} // namespace

void services() {
  compare_item_with_call();
  compare_long_stream_with_short();
  compare_idle_with_no_op();
}

} // namespace bulkhead::bench
