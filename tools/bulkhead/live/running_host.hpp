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

// The host's present report. In place of one, a host whose loop is stuck gives the `outcome`
// "stuck", and `pid`, `plugin`, `message` and `fix`.
bh::Result<bh::Value> ask_for_report(const Arguments& arguments);

// Throws that answer as an error.
void require_turning_loop(bh::View report);

} // namespace bulkhead::cli
