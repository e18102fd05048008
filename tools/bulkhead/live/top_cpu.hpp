// How much of a core each plugin has used between two samples of `top`.
#pragma once

#include <bulkhead/cpp/report_view.hpp>

#include <map>

namespace bulkhead::cli {

class CpuBetween {
public:
  // Each is the reply to a request for the report with `process_cpu`.
  CpuBetween(bh::ReportView earlier, bh::ReportView latest, double elapsed_ms);

  // 100 is one core.
  [[nodiscard]] double percent_of(bh::PluginView earlier, bh::PluginView latest) const;

private:
  using Times = std::map<std::int64_t, double>; // by process

  static Times times_in(bh::ReportView report);
  [[nodiscard]] double helper_ms(bh::PluginView earlier, bh::PluginView latest) const;
  [[nodiscard]] double job_ms(bh::PluginView earlier, bh::PluginView latest) const;

  Times earlier_;
  Times latest_;
  double elapsed_ms_;
};

} // namespace bulkhead::cli
