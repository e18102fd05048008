#include "control/process_cpu.hpp"

#include "os/helper.hpp"
#include "supervisor/life/instance_pool.hpp"

namespace bulkhead::control {

Value measure_process_cpu(const Supervisor& supervisor) {
  Value times = bh::map();
  for (const PluginNode* const plugin : supervisor.plugins()) {
    const auto measure = [&](std::uint32_t process) {
      if (const std::uint64_t own_ns = process != 0 ? os::cpu_ns_of(process) : 0; own_ns != 0) {
        const std::uint64_t below_ns =
            plugin->settings().program ? os::usage_below(process).cpu_ns : 0;
        times.add(std::to_string(process), static_cast<double>(own_ns + below_ns) / 1e6);
      }
    };
    if (RemoteProcess* const helper = plugin->remote()) {
      measure(helper->process_id());
      if (const InstancePool* const pool = helper->pool()) {
        for (const InstancePool::Instance& instance : pool->instances()) {
          measure(instance.process_id);
        }
      }
    }
  }
  return times;
}

} // namespace bulkhead::control
