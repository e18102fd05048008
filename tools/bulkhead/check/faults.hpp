// From the output of a trial's process to the plugin's faults.
#pragma once

#include <bulkhead/bulkhead.hpp>

#include <set>
#include <string>
#include <vector>

namespace bulkhead::cli {

// A child's lines that begin with this are its findings. The others are the plugin's own output.
inline constexpr std::string_view finding_mark = "bulkhead-check:";

// The one line that a child prints for a finding, whose message may have several.
std::string finding_line(std::string_view code, std::string_view message);

// A finding's message that also carries the frames of a crash.
std::string with_frames(std::string_view message, const std::vector<std::string_view>& frames);

struct TrialOutput {
  std::string text;
  bh_exit ending{};
};

// Its texts are printable.
struct CheckFault {
  std::string code;
  std::string message;
  std::vector<std::string> backtrace{};

  // The trial's process died, and nothing but its output tells where.
  bool lacks_evidence = false;

  [[nodiscard]] bh::Value as_value() const;
  [[nodiscard]] std::string as_text() const;
};

// What the sandbox has refused is no fault, and goes to `denials`.
std::vector<CheckFault> faults_in(const TrialOutput& output, std::set<std::string>& denials);

} // namespace bulkhead::cli
