#include "control/process_cpu.hpp"

#include <bulkhead/cpp/report_view.hpp>

#include "os/helper.hpp"

namespace bulkhead::control {

Value measure_process_cpu(View report) {
  Value times = bh::map();
  const auto measure = [&](std::optional<std::int64_t> pid) {
    if (!pid) {
      return;
    }
    if (const std::uint64_t cpu_ns = os::cpu_ns_of(static_cast<std::uint32_t>(*pid)); cpu_ns != 0) {
      times.add(std::to_string(*pid), static_cast<double>(cpu_ns) / 1e6);
    }
  };
  for (const bh::PluginView plugin : bh::ReportView(report).plugins()) {
    measure(plugin.pid());
    for (const bh::PoolInstanceView instance : plugin.pool().instances()) {
      measure(instance.pid() != plugin.pid() ? instance.pid() : std::nullopt);
    }
  }
  return times;
}

} // namespace bulkhead::control
