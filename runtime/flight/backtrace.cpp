#include "flight/backtrace.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <map>

#include "flight/record.hpp"
#include "os/file.hpp"
#include "os/location.hpp"

namespace bulkhead {
namespace {

constexpr std::string_view frame_line_prefix = "bulkhead-helper: frame ";
constexpr std::size_t longest_function_name = 200;

std::span<const os::Fault::Frame> recorded_frames(const os::Fault& fault) {
  return {fault.frames, std::min<std::size_t>(fault.frame_count, std::size(fault.frames))};
}

std::string_view module_of(const os::Fault& fault, const os::Fault::Frame& frame) {
  return frame.module < std::size(fault.modules) ? recorded_text(fault.modules[frame.module]) : "";
}

bool is_unchanged_since(const std::string& path, std::int64_t time_ms) {
  const Result<bh_file_info> info = os::stat_path({nullptr, path.c_str()});
  return info && (time_ms == 0 || info->modified_ns / 1'000'000 <= time_ms);
}

} // namespace

std::vector<StackFrame> frames_of(const os::Fault& fault) {
  std::vector<StackFrame> frames;
  for (const os::Fault::Frame& frame : recorded_frames(fault)) {
    frames.push_back({std::string(module_of(fault, frame)), frame.address});
  }
  return frames;
}

std::vector<std::string> describe_frames(const std::vector<StackFrame>& frames,
                                         std::int64_t loaded_at_ms) {
  std::vector<std::uint64_t> addresses(frames.size());
  std::ranges::transform(frames, addresses.begin(), &StackFrame::address);
  std::map<std::string, std::vector<std::string>> names_by_module;
  std::vector<std::string> lines;
  for (const auto& [module, address] : frames) {
    if (module.empty()) {
      lines.push_back(fmt::format("? ({:#x})", address));
      continue;
    }
    const auto [names, is_new] = names_by_module.try_emplace(module, frames.size());
    if (is_new && is_unchanged_since(module, loaded_at_ms)) {
      names->second = os::function_names(module, addresses);
    }
    const std::string& name = names->second.at(lines.size());
    lines.push_back(fmt::format("{} ({}+{:#x})",
                                name.empty() ? "?" : name.substr(0, longest_function_name),
                                os::file_name(module), address));
  }
  return lines;
}

std::vector<std::string> FrameNames::describe(const std::vector<StackFrame>& frames) {
  constexpr std::size_t most_known = 32;
  std::string key;
  const std::string* previous = nullptr;
  for (const auto& [module, address] : frames) {
    if (previous == nullptr || *previous != module) {
      const Result<bh_file_info> file = os::stat_path({nullptr, module.c_str()});
      key += fmt::format("\n{} {}", module, file ? file->changed_ns : 0);
    }
    key += fmt::format(" {:x}", address);
    previous = &module;
  }
  if (const auto found = known_.find(key); found != known_.end()) {
    return found->second;
  }
  if (known_.size() == most_known) {
    known_.clear();
  }
  return known_[key] = describe_frames(frames, 0);
}

void print_frame_lines(const os::Fault& fault) {
  for (const os::Fault::Frame& frame : recorded_frames(fault)) {
    std::array<char, sizeof fault.modules[0] + 64> line{};
    // The first line break ends whatever the plugin was printing.
    const char* const end = fmt::format_to(line.data(), "\n{}{:x} {}\n", frame_line_prefix,
                                           frame.address, module_of(fault, frame));
    os::write_to_stderr({line.data(), static_cast<std::size_t>(end - line.data())});
  }
}

std::optional<StackFrame> parse_frame_line(std::string_view line) {
  if (!line.starts_with(frame_line_prefix)) {
    return std::nullopt;
  }
  StackFrame frame{};
  const char* const end = line.data() + line.size();
  const auto parsed =
      std::from_chars(line.data() + frame_line_prefix.size(), end, frame.address, 16);
  if (parsed.ec != std::errc() || parsed.ptr == end) {
    return std::nullopt;
  }
  frame.module.assign(parsed.ptr + 1, end);
  return frame;
}

} // namespace bulkhead
