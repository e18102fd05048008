#include "progress_line.hpp"

#include <fmt/format.h>

#include "system/console.hpp"

namespace bulkhead::cli {

ProgressLine::ProgressLine(bh::Context context) {
  if (os::is_terminal(stderr)) {
    subscription_ = context.subscribe("sessions.progress",
                                      [this](const bh_event* event) { show(event->value); });
  }
}

void ProgressLine::clear() {
  if (width_ != 0) {
    std::fprintf(stderr, "\r%*s\r", static_cast<int>(std::exchange(width_, 0)), "");
  }
}

void ProgressLine::show(bh::View progress) {
  std::string line = fmt::format("sessions: {}...", progress["task"].string());
  if (const double total = progress["total"].double_or(0); total > 0) {
    line += fmt::format(" {:.0f}%", 100 * progress["done"].double_or(0) / total);
  }
  width_ = std::max(width_, line.size());
  std::fprintf(stderr, "\r%-*s", static_cast<int>(width_), line.c_str());
}

} // namespace bulkhead::cli
