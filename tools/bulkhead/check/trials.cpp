#include "trials.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "system/inspection.hpp"
#include "trial_host.hpp"

namespace bulkhead::cli {
namespace {

using Stress = CheckHost::Stress;

// Caches fill and allocators round, so a leak is only what grows in each of these windows.
constexpr int leak_windows = 4;
constexpr int instances_per_window = 8;
constexpr std::int64_t smallest_leak_bytes = 16 * instances_per_window;

// Less than one for each instance, since the system may end idle threads of its own meanwhile.
constexpr std::int64_t smallest_leak_count = instances_per_window / 2 + 1;

// The C++ library marks its templates as exported whatever the plugin's visibility.
bool is_standard_symbol(std::string_view name) {
  if (!name.starts_with("_Z")) {
    return false;
  }
  const std::string_view rest = name.substr(2);
  const std::size_t at = rest.starts_with('T') || rest.starts_with('G') ? 2 : 0;
  const std::string_view scope =
      rest.substr(std::min(rest.find_first_not_of("ZNKROP", at), rest.size()));
  return scope.starts_with('S') || scope.starts_with("9__gnu_cxx") || scope.starts_with("nw") ||
         scope.starts_with("na") || scope.starts_with("dl") || scope.starts_with("da");
}

void check_exports(const CheckedPlugin& checked) {
  std::vector<std::string> stray = os::exported_names(checked.library);
  std::erase_if(stray, [](const std::string& name) {
    return name == "bh_plugin_entry" || is_standard_symbol(name);
  });
  if (!stray.empty()) {
    checked.fault(
        "stray_exports",
        fmt::format("it exports {}{}, which a host's symbol of that name would replace; build with "
                    "hidden visibility",
                    stray.front(),
                    stray.size() > 1 ? fmt::format(" and {} more", stray.size() - 1) : ""));
  }
}

void start_and_stop(const CheckedPlugin& checked) {
  const bh::Value inherited = survey_of(bh::Host())["unflagged"];
  const CheckHost host(checked, Stress::none);
  for (int round = 0; round < 5 && host.await_start(); ++round) {
    host.call_services();
    const bh::Value survey = survey_of(host.runtime());
    for (const bh::View target : survey["unflagged"].items()) {
      if (std::ranges::find(inherited.items(), target, [](bh::View each) { return each; }) ==
          inherited.items().end()) {
        checked.fault(
            "unflagged_descriptor",
            fmt::format("it opened {} without close-on-exec, so the host's children inherit it",
                        target.string()));
      }
    }
    host.restart();
  }
  host.finish();
}

struct ResourceCounts {
  std::int64_t bytes;
  std::int64_t descriptors;
  std::int64_t threads;
};

ResourceCounts count_resources() {
  std::int64_t open = 0;
  {
    const bh::Host host;
    open = survey_of(host)["open"].integer_or(0);
  }
  // The system lists a thread for a moment after it has been joined.
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  return {static_cast<std::int64_t>(os::heap_bytes()), open, os::thread_count()};
}

void look_for_leaks(const CheckedPlugin& checked) {
  ResourceCounts least{INT64_MAX, INT64_MAX, INT64_MAX};
  ResourceCounts before = count_resources();
  for (int window = 0; window < leak_windows; ++window) {
    for (int instance = 0; instance < instances_per_window; ++instance) {
      const CheckHost host(checked, Stress::none);
      if (!host.await_start()) {
        return;
      }
      host.call_services();
      host.finish();
    }
    const ResourceCounts after = count_resources();
    // A thread of the system's that ends frees its memory, which would hide a leak.
    const bool comparable =
        after.threads >= before.threads || (least.bytes == INT64_MAX && window == leak_windows - 1);
    least = {comparable ? std::min(least.bytes, after.bytes - before.bytes) : least.bytes,
             std::min(least.descriptors, after.descriptors - before.descriptors),
             std::min(least.threads, after.threads - before.threads)};
    before = after;
  }
  for (const auto& [code, what, growth, smallest] :
       {std::tuple("memory_leak", "bytes of memory", least.bytes, smallest_leak_bytes),
        {"descriptor_leak", "descriptors", least.descriptors, smallest_leak_count},
        {"thread_leak", "threads", least.threads, smallest_leak_count}}) {
    if (growth >= smallest) {
      checked.fault(code, fmt::format("{} left behind by each instance: {}", what,
                                      (growth + instances_per_window / 2) / instances_per_window));
    }
  }
}

void stop_during_start(const CheckedPlugin& checked) {
  for (int steps = 1; steps <= 12; ++steps) {
    const CheckHost host(checked, Stress::none);
    for (int step = 0; step < steps && host.runtime().phase() == BH_PHASE_BOOTING; ++step) {
      host.runtime().step(1);
    }
    host.finish();
  }
  // On a slow machine, all of a start may fit in one step.
  const CheckHost host(checked, Stress::stop_at_first_call);
  host.runtime().run(BH_PHASE_BOOTED);
  host.finish();
}

// In two runtimes, since in one their services would clash.
void two_instances(const CheckedPlugin& checked) {
  const CheckHost first(checked, Stress::none, 1);
  if (!first.await_start()) {
    return;
  }
  const CheckHost second(checked, Stress::none, 2);
  const bool both = second.await_start();
  first.call_services();
  first.finish();
  if (both) {
    second.call_services();
  }
  second.finish();
}

template <Stress stress> void run_under(const CheckedPlugin& checked) {
  const CheckHost host(checked, stress);
  if (host.await_start()) {
    host.call_services();
  }
  host.finish();
}

} // namespace

std::span<const Trial> trials() {
  static constexpr Trial all[] = {{"exports", check_exports, Trial::Needs::library},
                                  {"start and stop", start_and_stop},
                                  {"leaks", look_for_leaks, Trial::Needs::own_process},
                                  {"stop during start", stop_during_start},
                                  {"two instances", two_instances},
                                  {"starved quota", run_under<Stress::no_descriptors>},
                                  {"missing services", run_under<Stress::no_services>}};
  return all;
}

} // namespace bulkhead::cli
