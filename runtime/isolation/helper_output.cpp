#include "isolation/helper_output.hpp"

#include <algorithm>

#include "os/location.hpp"
#include "text/sanitizers.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t longest_output_line = 16 * 1024;
constexpr std::size_t last_lines_kept = 8;

constexpr std::size_t lines_before_a_report = 2;
constexpr std::size_t first_lines_of_a_report = 8;

// One that is further back than this did not end the process.
constexpr std::size_t longest_report_lines = 200;

bool begins_python_stack(std::string_view line) {
  return line.ends_with("(most recent call first):");
}

bool begins_report(std::string_view line) {
  return begins_sanitizer_report(line) || line.starts_with("Fatal Python error: ") ||
         (line.starts_with("thread '") && line.find(" panicked at ") != line.npos);
}

// Python lists every thread, and a stack tells nothing if this is its innermost frame.
bool is_idle_python_frame(std::string_view line) {
  return line.ends_with(" in _worker") || line.ends_with(" in main") || line.ends_with(" in wait");
}

std::string indented(const auto& lines) {
  std::string text;
  for (const std::string& line : lines) {
    text += "\n  " + line;
  }
  return text;
}

} // namespace

void HelperOutput::log_lines() {
  for (const char byte : std::exchange(unlogged_, {})) {
    // Without its NULs, the UTF-16 of a failed assertion on Windows is legible.
    if (byte != '\n' && byte != '\r' && byte != '\0') {
      partial_line_ += byte;
    }
    if (byte == '\n') {
      add_line(std::exchange(partial_line_, {}));
    } else if (partial_line_.size() == longest_output_line) {
      // The halves of a secret would not be recognised, so the break comes before it.
      const std::string_view line = partial_line_;
      const std::size_t size =
          line.size() - plugin_.log().unfinished_secret(line.substr(line.size() / 2));
      add_line(line.substr(0, size));
      partial_line_.erase(0, size);
    }
  }
}

void HelperOutput::finish() {
  notes_.finish(unlogged_);
  log_lines();
  add_line(std::exchange(partial_line_, {}));
}

void HelperOutput::add_line(std::string_view line) {
  if (line.empty()) {
    return;
  }
  if (std::optional<StackFrame> frame = parse_frame_line(line);
      frame && frames_.size() < std::extent_v<decltype(os::Fault::frames)>) {
    return frames_.push_back(*std::move(frame));
  }
  plugin_.log().write(BH_LOG_INFO, plugin_.id(), line);
  // The rest of a stack of Node's or Java's would push out the error above it.
  if (line.starts_with("    at ") && !last_lines_.empty() &&
      last_lines_.back().starts_with("    at ")) {
    return;
  }
  last_lines_.push_back(plugin_.log().redact(line, plugin_.id()).substr(0, 200));
  add_to_report(last_lines_.back());
  if (last_lines_.size() > last_lines_kept) {
    last_lines_.pop_front();
  }
}

void HelperOutput::add_to_report(const std::string& line) {
  if (report_.empty() && heading_.empty() && !skips_stack_) {
    const auto count =
        static_cast<std::ptrdiff_t>(std::min(last_lines_.size(), lines_before_a_report + 1));
    before_report_.assign(last_lines_.end() - count, last_lines_.end() - 1);
  }
  if (++lines_since_report_ > longest_report_lines || begins_report(line)) {
    report_.clear();
    skips_stack_ = false;
  }
  if (begins_python_stack(line)) {
    heading_ = line;
    lines_since_report_ = report_.empty() ? 0 : lines_since_report_;
    return;
  }
  if (!heading_.empty()) {
    skips_stack_ = is_idle_python_frame(line);
    if (!skips_stack_ && heading_.starts_with("Current thread")) {
      report_.clear();
    }
    if (!skips_stack_ && report_.size() < first_lines_of_a_report) {
      report_.push_back(heading_);
    }
    heading_.clear();
  }
  if (skips_stack_ || (report_.empty() && !begins_report(line))) {
    return;
  }
  lines_since_report_ = report_.empty() ? 0 : lines_since_report_;
  if (report_.size() < first_lines_of_a_report ||
      (report_.size() == first_lines_of_a_report && is_sanitizer_summary(line))) {
    report_.push_back(line);
  }
}

std::vector<StackFrame> HelperOutput::frames() const {
  const std::string library = os::file_name(plugin_.settings().path);
  const auto outermost =
      std::find_if(frames_.rbegin(), frames_.rend(), [&](const StackFrame& frame) {
        return !library.empty() && os::file_name(frame.module) == library;
      });
  return {frames_.begin(), outermost != frames_.rend() ? outermost.base() : frames_.end()};
}

std::string HelperOutput::crash_report() const {
  return indented(report_);
}

// Behind a sanitizer's summary there is only its legend. Anything else may be news.
std::string HelperOutput::last_lines() const {
  if (last_lines_.empty()) {
    return {};
  }
  const bool is_among_last_lines = lines_since_report_ < last_lines_.size();
  if (report_.empty() || is_among_last_lines) {
    return "\nits last output:" + indented(last_lines_);
  }
  const bool has_summary = is_sanitizer_summary(report_.back());
  return "\nits last output:" + indented(before_report_) + indented(report_) +
         (has_summary ? "" : "\n  ..." + indented(last_lines_));
}

} // namespace bulkhead
