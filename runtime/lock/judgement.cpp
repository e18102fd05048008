#include "lock/judgement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "text/unicode.hpp"

namespace bulkhead::lock {
namespace {

using namespace std::chrono_literals;

constexpr std::ptrdiff_t most_pid_digits = 10;
constexpr std::size_t longest_scrap = 32;

// Linux has none higher. Such a number may be someone's data, as a date is.
constexpr std::uint32_t highest_usual_pid = 1U << 22U;

// Several lines, or the punctuation of JSON, YAML, TOML or XML. No damage to a PID gives that.
bool is_structured_text(std::string_view content) {
  const std::string_view text = content.substr(0, content.find_last_not_of("\r\n") + 1);
  return is_wtf8(text) && text.find('\0') == std::string_view::npos &&
         text.find_first_of("\n{}[]:=\"<#") != std::string_view::npos;
}

// A process that started after the marker was written cannot have written it. The margin covers
// small corrections of the clock, and file systems that keep time in steps of up to two seconds.
bool started_well_after(const Evidence& evidence) {
  const Duration margin = evidence.modified_ns % 1'000'000'000 == 0 ? 3s : 1s;
  return evidence.process.started_ns &&
         *evidence.process.started_ns > evidence.modified_ns + margin.count();
}

std::string describe_age(Duration age) {
  if (age < -1s) {
    return "dated in the future";
  }
  if (age < 2s) {
    return fmt::format("{} ms old", std::max(age, 0ns) / 1ms);
  }
  if (age < 2min) {
    return fmt::format("{} s old", age / 1s);
  }
  if (age < 2h) {
    return fmt::format("{} minutes old", age / 1min);
  }
  return age < 48h ? fmt::format("{} hours old", age / 1h) : fmt::format("{} days old", age / 24h);
}

} // namespace

std::optional<std::uint32_t> pid_in(std::string_view content) {
  if (!content.ends_with('\n')) {
    return std::nullopt;
  }
  // Zero and negative numbers would probe whole process groups.
  std::int32_t pid = 0;
  const auto [stop, problem] = std::from_chars(content.data(), &content.back(), pid);
  if (problem != std::errc() || stop != &content.back() || pid <= 0) {
    return std::nullopt;
  }
  return pid;
}

Content classify(std::string_view content) {
  if (const std::optional<std::uint32_t> pid = pid_in(content)) {
    return *pid <= highest_usual_pid ? Content::pid : Content::scrap;
  }
  const auto digits =
      std::ranges::count_if(content, [](char byte) { return byte >= '0' && byte <= '9'; });
  if (content.size() < longest_marker && digits <= most_pid_digits &&
      digits + std::ranges::count(content, '\0') == std::ssize(content)) {
    return Content::debris;
  }
  return content.size() > longest_scrap || is_structured_text(content) ? Content::data
                                                                       : Content::scrap;
}

Judgement judge(const Evidence& evidence, Duration grace) {
  if (evidence.flocked) {
    return Judgement::flocked;
  }
  if (classify(evidence.content) == Content::data) {
    return Judgement::holds_data;
  }
  if (evidence.ours) {
    return Judgement::holder_died;
  }
  if (pid_in(evidence.content)) {
    if (!evidence.process.alive) {
      return Judgement::process_gone;
    }
    return started_well_after(evidence) ? Judgement::pid_reused : Judgement::process_alive;
  }
  if (evidence.writers == os::raw::Writers::some) {
    return Judgement::being_written;
  }
  if (evidence.writers == os::raw::Writers::unknown) {
    grace = std::max(grace, grace_without_leases);
  }
  return std::max(evidence.age, evidence.watched) < grace ? Judgement::within_grace
                                                          : Judgement::never_filled;
}

std::string describe_live(const Evidence& evidence, Judgement judgement) {
  const std::string age = describe_age(evidence.age);
  if (const std::optional<std::uint32_t> pid = pid_in(evidence.content)) {
    const std::string& name = evidence.process.name;
    return fmt::format("is held by process {}{}, {}", *pid, name.empty() ? "" : " (" + name + ")",
                       age);
  }
  if (judgement == Judgement::flocked) {
    return "is held by another process, " + age;
  }
  if (judgement == Judgement::holds_data) {
    return "holds data, and is no lock's marker, so it is left as it is";
  }
  return fmt::format("names no process yet, {}, and {}", age,
                     judgement == Judgement::being_written ? "its writer still has it open"
                                                           : "may be about to");
}

std::string describe_stale(const Evidence& evidence, Judgement judgement, std::string_view name) {
  const std::string age = describe_age(evidence.age);
  if (const std::optional<std::uint32_t> pid = pid_in(evidence.content)) {
    return fmt::format("{}, {}, left by process {}, {}", name, age, *pid,
                       judgement == Judgement::pid_reused ? "whose PID a newer process has now"
                                                          : "which has ended");
  }
  if (judgement == Judgement::holder_died) {
    return fmt::format("{}, {}, left by a process that has ended", name, age);
  }
  return fmt::format("{} {}, {}", evidence.content.empty() ? "an empty" : "a garbled", name, age);
}

} // namespace bulkhead::lock
