#include "isolation/helper_output.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t longest_output_line = 16 * 1024;
constexpr std::size_t last_lines_kept = 8;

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
  last_lines_.push_back(plugin_.log().redact(line, plugin_.id()).substr(0, 200));
  if (last_lines_.size() > last_lines_kept) {
    last_lines_.pop_front();
  }
}

std::string HelperOutput::last_lines() const {
  std::string text = last_lines_.empty() ? "" : "\nits last output:";
  for (const std::string& line : last_lines_) {
    text += "\n  " + line;
  }
  return text;
}

} // namespace bulkhead
