// A host that is linked to the shared library, so that the same binary can measure two releases.
// It prints {library, call, isolated_call, boot}: the library's path, and three times in seconds.
//
// usage: linked-host ECHO_LIBRARY HELPER HOME
#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <iostream>

#include "bench/processor_time.hpp"
#include "support/echo.hpp"

namespace {

using bulkhead::test::call_echo;

// The least of many short rounds, which is the one that other processes disturbed least.
template <class Body> double least_seconds(int rounds, Body body) {
  std::chrono::duration<double> least = std::chrono::hours(1);
  for (int round = 0; round < rounds; ++round) {
    const auto began = std::chrono::steady_clock::now();
    body();
    least = std::min<decltype(least)>(least, std::chrono::steady_clock::now() - began);
  }
  return least.count();
}

void boot(const bh::Host& host, const bh::Value& entries) {
  host.configure(bh::map({{"plugins", entries}}));
  if (host.boot() != BH_OUTCOME_READY) {
    throw std::runtime_error(host.report_text());
  }
}

double time_calls(const char* library, const char* helper, const char* home, const char* isolation,
                  int count) {
  const bh::Host host({.home = home, .helper = helper}); // with a home, it keeps a flight record
  boot(host, bh::list({bh::map({{"id", "echo"}, {"use", library}, {"isolation", isolation}})}));
  const bh::Value arguments = bh::map({{"name", "Ada"}, {"age", 36}});
  return least_seconds(100, [&] { call_echo(host, arguments, count); }) / count;
}

double process_fact(std::int64_t process, const char* file, std::string_view label) {
  std::ifstream facts("/proc/" + std::to_string(process) + "/" + file);
  double number = 0;
  for (std::string word; facts >> word && word != label;) {
  }
  facts >> number;
  return number;
}

// A second with a call every 10 ms. Gives the CPU time of both processes for each call, and then
// the KiB of the helper's two processes.
bh::Value use_lightly(const char* library, const char* helper, const char* home) {
  constexpr int calls = 100;
  const bh::Host host({.home = home, .helper = helper});
  boot(host, bh::list({bh::map({{"id", "echo"}, {"use", library}, {"isolation", "process"}})}));
  const std::int64_t worker = host.report()["plugins"].at(0)["pid"].integer_or(0);
  const auto warden = static_cast<std::int64_t>(process_fact(worker, "status", "PPid:"));
  const auto used = [&] {
    return bulkhead::bench::processor_seconds(0) +
           bulkhead::bench::processor_seconds(static_cast<pid_t>(worker));
  };
  const bh::Value arguments = bh::Value::from_bytes(std::string(64, 'x'));
  const auto call_slowly = [&](int count) {
    for (int call = 0; call < count; ++call) {
      call_echo(host, arguments, 1);
      bool due = false;
      host.context().after(10, [&] { due = true; });
      host.run_until([&] { return due; });
    }
  };
  call_slowly(20); // the report of the boot is stored meanwhile
  const double before = used();
  call_slowly(calls);
  const double cpu = (used() - before) / calls;
  const auto memory = [&](std::string_view label) {
    return process_fact(worker, "smaps_rollup", label) +
           process_fact(warden, "smaps_rollup", label);
  };
  // The shared pages count in full, since the host has them only for this helper.
  return bh::map({{"cpu", cpu},
                  {"own_memory", memory("Pss_Anon:") + 2 * memory("Pss_Shmem:")},
                  {"all_memory", memory("Pss:") + memory("Pss_Shmem:")}});
}

double time_boot() {
  bh_plugin plugin{};
  plugin.size = sizeof plugin;
  plugin.abi_version = 1;
  plugin.id = "nothing";
  bh::Value entries = bh::list();
  for (int index = 0; index < 1000; ++index) {
    entries.push(bh::map({{"id", "p" + std::to_string(index)}, {"use", "nothing"}}));
  }
  return least_seconds(20, [&] {
    const bh::Host host;
    host.add_plugin(&plugin);
    boot(host, entries);
  });
}

} // namespace

int main(int count, char** arguments) try {
  Dl_info library{};
  if (count < 4 || ::dladdr(bh_version(), &library) == 0) {
    return 2;
  }
  if (count > 4 && std::string_view(arguments[4]) == "--light-use") {
    std::cout << bh::Host::to_json(
        use_lightly(arguments[1], arguments[2], arguments[3]).set("library", library.dli_fname));
    return 0;
  }
  std::cout << bh::Host::to_json(bh::map(
      {{"library", library.dli_fname},
       {"call", time_calls(arguments[1], arguments[2], arguments[3], "none", 5000)},
       {"isolated_call", time_calls(arguments[1], arguments[2], arguments[3], "process", 50)},
       {"boot", time_boot()}}));
} catch (...) {
  std::cerr << bh::current_error().reason << '\n';
  return 1;
}
