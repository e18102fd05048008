#include "faults.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "frame/command.hpp"
#include "frame/replaced.hpp"
#include "text/printable.hpp"
#include "text/sanitizers.hpp"

namespace bulkhead::cli {
namespace {

// Within a finding's line, a tab stands for a line break, and this comes before each frame.
constexpr std::string_view frame_mark = "at ";

// As for a helper's output in the report.
constexpr std::size_t output_lines_shown = 8;
constexpr std::size_t longest_output_line = 200;
constexpr std::size_t most_frames_shown = 8;

std::vector<std::string_view> parts_between(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    parts.push_back(text.substr(0, text.find(separator)));
    text.remove_prefix(std::min(parts.back().size() + 1, text.size()));
  }
  return parts;
}

CheckFault fault_from(std::string_view code, std::string_view text) {
  CheckFault fault{printable_line(code), ""};
  for (const std::string_view line : parts_between(text, '\t')) {
    if (line.starts_with(frame_mark) && !fault.message.empty()) {
      fault.backtrace.push_back(printable_line(line.substr(frame_mark.size())));
    } else {
      fault.message += (fault.message.empty() ? "" : "\n") + printable_line(line);
    }
  }
  return fault;
}

CheckFault fault_of_death(const bh_exit& how, std::span<const std::string_view> output) {
  const bool timed_out = (how.flags & BH_EXIT_TIMED_OUT) != 0;
  std::string message = timed_out ? "its process never ended"
                        : how.signal != 0
                            ? fmt::format("its process died of signal {}", how.signal)
                            : fmt::format("its process exited with status {}", how.status);
  const auto report = std::find_if(output.rbegin(), output.rend(), begins_sanitizer_report);
  const bool has_report = report != output.rend();
  const std::span<const std::string_view> tail =
      output.last(has_report ? static_cast<std::size_t>(report - output.rbegin()) + 1
                             : std::min(output.size(), output_lines_shown));
  message += tail.empty() ? "" : "\nits last output:";
  for (std::size_t index = 0; index < tail.size(); ++index) {
    if (index < output_lines_shown || is_sanitizer_summary(tail[index])) {
      message += "\n  " + printable_line(tail[index].substr(0, longest_output_line));
    }
  }
  return {"crashed", std::move(message), {}, !has_report && !timed_out};
}

} // namespace

std::string finding_line(std::string_view code, std::string_view message) {
  std::string text;
  for (const std::string_view line : parts_between(message, '\n')) {
    text += (text.empty() ? "" : "\t") + printable_line(line);
  }
  return fmt::format("\n{}{} {}\n", finding_mark, code, text);
}

std::string with_frames(std::string_view message, const std::vector<std::string_view>& frames) {
  std::string text(message);
  for (const std::string_view frame : frames) {
    text += fmt::format("\n{}{}", frame_mark, frame);
  }
  return text;
}

bh::Value CheckFault::as_value() const {
  bh::Value frames = bh::list();
  for (const std::string& frame : backtrace) {
    frames.push(frame);
  }
  return bh::map({{"code", code}, {"message", message}, {"backtrace", frames}});
}

std::string CheckFault::as_text() const {
  std::string text = code + ": " + message + (backtrace.empty() ? "" : "\nbacktrace:");
  for (std::size_t index = 0; index < std::min(backtrace.size(), most_frames_shown); ++index) {
    text += "\n  " + backtrace[index];
  }
  return fmt::format("         {}\n", replaced(text, "\n", "\n           "));
}

std::vector<CheckFault> faults_in(const TrialOutput& output, std::set<std::string>& denials) {
  std::set<std::pair<std::string_view, std::string_view>> found;
  std::vector<std::string_view> own_lines;
  bool done = false;
  for (std::string_view line : parts_between(output.text, '\n')) {
    line = line.substr(0, line.find_last_not_of('\r') + 1);
    if (!line.starts_with(finding_mark)) {
      own_lines.insert(own_lines.end(), line.empty() ? 0 : 1, line);
      continue;
    }
    line.remove_prefix(finding_mark.size());
    const std::string_view code = line.substr(0, line.find(' '));
    line.remove_prefix(std::min(code.size() + 1, line.size()));
    if (code == "done") {
      done = true;
    } else if (code == "denied") {
      denials.emplace(line);
    } else {
      found.emplace(code, line);
    }
  }
  std::vector<CheckFault> faults;
  if (!done && (found.empty() || output.ending.status != exit_failed)) {
    faults.push_back(fault_of_death(output.ending, own_lines));
  }
  for (const auto& [code, text] : found) {
    faults.push_back(fault_from(code, text));
  }
  std::ranges::stable_sort(faults, {}, &CheckFault::code);
  return faults;
}

} // namespace bulkhead::cli
