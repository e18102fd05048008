// What the commands that talk to a running host share.
#pragma once

#include <bulkhead/cpp/control.hpp>

#include "frame/command.hpp"

namespace bulkhead::cli {

// `others`, and then --home, --pid and --json.
std::vector<Parameter> with_running_host(std::vector<Parameter> others = {});

// 0 without --pid.
std::uint32_t chosen_pid(const Arguments& arguments);
bh::RunningHost running_host(const Arguments& arguments);

// The host's present report. A host whose loop is stuck gives a StuckLoop in its place.
bh::Result<bh::Value> ask_for_report(const Arguments& arguments);

// It borrows from the answer.
struct StuckLoop {
  std::string_view message;
  std::string_view fix;
  std::int64_t pid;
  std::string_view plugin; // empty if no plugin's callback is running
};
std::optional<StuckLoop> stuck_loop_in(bh::View answer);

// Throws a StuckLoop as an error.
void require_turning_loop(bh::View answer);

} // namespace bulkhead::cli
