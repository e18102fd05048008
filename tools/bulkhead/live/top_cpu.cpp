#include "top_cpu.hpp"

#include <algorithm>
#include <charconv>
#include <set>

namespace bulkhead::cli {
namespace {

constexpr std::int64_t default_max_jobs = 4;

std::set<std::int64_t> processes_of(bh::PluginView plugin) {
  std::set<std::int64_t> processes{plugin.pid().value_or(0)};
  for (const bh::PoolInstanceView instance : plugin.pool().instances()) {
    processes.insert(instance.pid().value_or(0));
  }
  processes.erase(0);
  return processes;
}

} // namespace

CpuBetween::CpuBetween(bh::ReportView earlier, bh::ReportView latest, double elapsed_ms)
    : earlier_(times_in(earlier)), latest_(times_in(latest)), elapsed_ms_(elapsed_ms) {}

CpuBetween::Times CpuBetween::times_in(bh::ReportView report) {
  Times times;
  for (const bh_member& member : report.raw()["process_cpu_ms"].members()) {
    const std::string_view name = bh::View(member.key).string();
    std::int64_t process = 0;
    std::from_chars(name.data(), name.data() + name.size(), process);
    times[process] = bh::View(member.value).double_or(0);
  }
  return times;
}

double CpuBetween::percent_of(bh::PluginView earlier, bh::PluginView latest) const {
  const double used_ms =
      latest.is_isolated()
          ? helper_ms(earlier, latest)
          : latest.usage().loop_ms() - earlier.usage().loop_ms() + job_ms(earlier, latest);
  return std::max(used_ms, 0.0) * 100 / elapsed_ms_;
}

// The system's figures are exact, but lack the processes that have ended since the earlier sample.
// Only the report has those.
double CpuBetween::helper_ms(bh::PluginView earlier, bh::PluginView latest) const {
  const std::set<std::int64_t> processes = processes_of(latest);
  bool is_complete = processes == processes_of(earlier);
  double measured_ms = 0;
  for (const std::int64_t process : processes) {
    const auto now = latest_.find(process);
    const auto before = earlier_.find(process);
    is_complete = is_complete && now != latest_.end();
    if (now != latest_.end()) {
      measured_ms += now->second - (before != earlier_.end() ? before->second : 0);
    }
  }
  const bh::HelperUsageView reported = earlier.usage().helper();
  return is_complete || !reported
             ? measured_ms
             : std::max(measured_ms, latest.usage().helper().cpu_ms() - reported.cpu_ms());
}

// A job's time is added when it returns. So jobs that were there in both samples have run all the
// while if nothing was added, and what a long one adds at its end has been shown already.
double CpuBetween::job_ms(bh::PluginView earlier, bh::PluginView latest) const {
  const std::int64_t most = latest.settings()["max_jobs"].integer_or(default_max_jobs);
  const auto running = [most](bh::PluginView plugin) {
    return static_cast<double>(std::min(plugin.usage().queued_jobs(), most));
  };
  const double added_ms = latest.usage().job_ms() - earlier.usage().job_ms();
  if (added_ms <= 0) {
    return std::min(running(earlier), running(latest)) * elapsed_ms_;
  }
  return running(earlier) == 0
             ? added_ms
             : std::min(added_ms, std::max(running(earlier), running(latest)) * elapsed_ms_);
}

} // namespace bulkhead::cli
