#include "daemon_log.hpp"

#include <bulkhead/bulkhead.hpp>
#include <fmt/format.h>

#include <array>

#include "replaced.hpp"
#include "text/printable.hpp"
#include "text/quantities.hpp"

namespace bulkhead::cli {
namespace {

// "2026-01-02T03:04:05.678Z"
std::string log_time() {
  using namespace std::chrono;
  const auto now = duration_cast<milliseconds>(system_clock::now().time_since_epoch()).count();
  std::string text = utc_text(now);
  return text.insert(text.size() - 1, fmt::format(".{:03}", now % 1000));
}

std::string log_line(LogFormat format, bh_log_level level, std::string_view source,
                     std::string_view message) {
  if (format == LogFormat::json) {
    return bh::Host::to_json(bh::map({{"time", log_time()},
                                      {"level", log_level_name(level)},
                                      {"source", source.empty() ? bh::Value() : bh::Value(source)},
                                      {"message", message}}),
                             BH_JSON_ESCAPE_STRAY_BYTES) +
           "\n";
  }
  // Further lines are indented, so that a message cannot pass for another's.
  return fmt::format("{} {}: {}{}{}\n", log_time(), log_level_name(level), printable_line(source),
                     source.empty() ? "" : ": ", replaced(printable_lines(message), "\n", "\n  "));
}

BackgroundWriter::Options telling_of_gaps(LogFormat format) {
  return {.describe_gap = [format](std::size_t count) {
    return log_line(format, BH_LOG_WARNING, "",
                    fmt::format("{} messages were dropped, since stderr was full", count));
  }};
}

} // namespace

const char* log_level_name(bh_log_level level) {
  static constexpr std::array names{"", "debug", "info", "warning", "error"};
  return names.at(level);
}

DaemonLog::DaemonLog(LogFormat format)
    : format_(format), writer_(stderr, telling_of_gaps(format)) {}

void DaemonLog::write(bh_log_level level, std::string_view source, std::string_view message) const {
  writer_.write(log_line(format_, level, source, message), source);
}

void DaemonLog::flush() const {
  static_cast<void>(writer_.flush(std::chrono::seconds(1)));
}

} // namespace bulkhead::cli
