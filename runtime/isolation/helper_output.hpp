// What a helper prints: lines for the log, the frames of a crash, and its warden's notes.
#pragma once

#include <deque>

#include "flight/backtrace.hpp"
#include "sandbox/warden_note.hpp"
#include "supervisor/life/plugin.hpp"

namespace bulkhead {

class HelperOutput {
public:
  explicit HelperOutput(Plugin& plugin) : plugin_(plugin) {}

  // Gives the notes among the bytes. The rest waits for `log_lines`.
  std::vector<WardenNote> take(std::string_view bytes) { return notes_.read(bytes, unlogged_); }
  [[nodiscard]] std::size_t unlogged_bytes() const { return unlogged_.size(); }

  // Logs the lines that are whole, under the plugin's id. `finish` logs the last one too.
  void log_lines();
  void finish();

  // Empty, or lines to append to a cause.
  [[nodiscard]] std::string last_lines() const;

  // Of those, the telling lines of what a sanitizer, Python or Rust has printed about a crash.
  [[nodiscard]] std::string crash_report() const;

  // Empty unless it has crashed.
  // Those that only lead from the start of its thread to the plugin's library are left out.
  [[nodiscard]] std::vector<StackFrame> frames() const;

private:
  void add_line(std::string_view line);
  void add_to_report(const std::string& line);

  Plugin& plugin_;
  NoteReader notes_;
  std::string unlogged_;
  std::string partial_line_;
  std::deque<std::string> last_lines_;
  std::vector<std::string> report_;
  std::vector<std::string> before_report_; // the plugin's own last words
  std::string heading_;                    // of a stack that Python is about to print
  bool skips_stack_ = false;               // the one that it prints now
  std::size_t lines_since_report_ = 0;     // since its first
  std::vector<StackFrame> frames_;
};

} // namespace bulkhead
