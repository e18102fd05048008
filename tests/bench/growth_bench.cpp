// How costs grow: the CPU time of the whole process, for some input and for ten times as much.
//
// Each sample is a process of its own. In one process the small input would run in the memory that
// the allocator has kept, and only the large one would pay for new pages.
#include <fmt/format.h>

#include <ctime>

#include "bench/bench.hpp"
#include "support/files.hpp"
#include "support/host.hpp"
#include "support/program.hpp"

namespace bulkhead::bench {
namespace {

double cpu_seconds(const std::function<void()>& body) {
  const std::clock_t began = std::clock();
  body();
  return static_cast<double>(std::clock() - began) / CLOCKS_PER_SEC;
}

// Each instance subscribes to its own id.
const bh_plugin* subscriber() {
  static bh_plugin plugin{};
  plugin.size = sizeof plugin;
  plugin.abi_version = BH_ABI_VERSION;
  plugin.id = "subscriber";
  plugin.start = [](void*, const bh_context* context, bh_handle request) {
    context->subscribe(
        context, context->id, [](void*, const bh_event*) {}, nullptr, nullptr);
    context->reply(context, request, nullptr);
  };
  return &plugin;
}

Value subscribers(int first, int count) {
  Value entries = bh::list();
  for (int index = first; index < first + count; ++index) {
    entries.push(bh::map({{"id", fmt::format("p{}", index)}, {"use", "subscriber"}}));
  }
  return bh::map({{"plugins", entries}});
}

void reload(const bh::Host& host, View config) {
  host.configure(config);
  host.run(BH_PHASE_SETTLED);
}

double boot_reload_and_stop(int plugins) {
  const Value config = subscribers(0, plugins);
  return cpu_seconds([&] {
    const bh::Host host;
    host.add_plugin(subscriber());
    host.configure(config);
    host.boot();
    reload(host, config);
  });
}

double subscribe_publish_and_release(int topics) {
  const bh::Host host;
  host.boot();
  return cpu_seconds([&] {
    int received = 0;
    std::vector<bh::Resource> subscriptions(topics);
    for (int index = 0; index < topics; ++index) {
      subscriptions[index] =
          host.context().subscribe(std::to_string(index), [&](const bh_event*) { ++received; });
    }
    for (int index = 0; index < topics; ++index) {
      host.context().publish(std::to_string(index), {});
    }
    host.run_until([&] { return received == topics; });
  });
}

double load_and_set(int credentials) {
  const test::TemporaryDirectory home;
  std::string file = "version: 1\nrefs:\n";
  for (int index = 0; index < credentials; ++index) {
    file += fmt::format("  K{0:05}: sk-{0:05}-0123456789abcdef\n", index);
  }
  test::write_file(home / ".credentials.yaml", file);
  return cpu_seconds([&] {
    test::TestHost host({.home = home.path(), .flags = BH_HOST_NO_STORED_REPORT});
    host.boot_yaml("plugins: [{id: credentials, use: credentials}]");
    host.call("credentials", "set", test::yaml("{name: NEW, value: abcdefghijkl}")).check();
  });
}

double replace_ten_plugins(int reloads) {
  const bh::Host host;
  host.add_plugin(subscriber());
  host.boot();
  return cpu_seconds([&] {
    for (int round = 0; round < reloads; ++round) {
      reload(host, subscribers(10 * round, 10));
    }
  });
}

// The helpers' own time is not counted.
double start_fifty_on_demand(int entries) {
  Value plugins = bh::list();
  for (int index = 0; index < entries; ++index) {
    plugins.push(bh::map({{"id", fmt::format("p{}", index)},
                          {"use", "drill"},
                          {"isolation", "process"},
                          {"start", "on-demand"}}));
  }
  const bh::Host host({.helper = test::built("abi/bulkhead-helper")});
  host.configure(bh::map({{"plugins", plugins}}));
  host.boot();
  return cpu_seconds([&] {
    for (int index = 0; index < std::min(entries, 50); ++index) {
      host.wait(host.begin_change(bh::Change::restart(fmt::format("p{}", index)))).check();
    }
  });
}

double log_lines(int secrets) {
  const bh::Host host({.log = [](bh_log_level, const char*, const char*) {}});
  for (int index = 0; index < secrets; ++index) {
    host.context().conceal(fmt::format("sk-{:05}-0123456789abcdef", index));
  }
  return cpu_seconds([&] {
    for (int line = 0; line < 20'000; ++line) {
      host.context().log(BH_LOG_INFO, "the server has refused the key sk-00042-0123456789abcdef");
    }
  });
}

struct Growth {
  std::string_view name;
  double (*measure)(int);
  int size;
  double target;
};

constexpr Growth growths[] = {{"plugins", boot_reload_and_stop, 1000, 12},
                              {"subscriptions", subscribe_publish_and_release, 2000, 12},
                              {"credentials", load_and_set, 2000, 12},
                              {"reloads", replace_ten_plugins, 300, 12},
                              {"entries, 50 starts on demand", start_fifty_on_demand, 1000, 1.2},
                              {"secrets, 20,000 log lines", log_lines, 1000, 1.2}};

double sample(std::string_view name, int size) {
  return test::run({test::built("tests/bench/bulkhead-bench"), "--grow", std::string(name),
                    std::to_string(size)})
      .json()
      .double_or(0);
}

} // namespace

void grow(std::string_view name, int size) {
  for (const Growth& each : growths) {
    if (each.name == name) {
      each.measure(10); // so that the code is in memory, which would be the same cost for both
      fmt::print("{:e}", each.measure(size));
    }
  }
}

void growth() {
  for (const Growth& each : growths) {
    const auto took = take_turns(15, {[&] { return sample(each.name, each.size); },
                                      [&] { return sample(each.name, 10 * each.size); }});
    at_most(fmt::format("{} {}: {}; ten times as many", each.size, each.name, duration(took[0])),
            took[1] / took[0], each.target);
  }
}

} // namespace bulkhead::bench
