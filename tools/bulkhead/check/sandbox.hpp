// How `bulkhead check` confines the plugin that it tries, which may be a stranger's.
//
// A plugin in Python runs in a helper, which gets an ordinary sandbox. A library has to run in the
// trial's own process, where its memory and threads can be counted. So that whole process is
// confined, with the providers in it, unless one of those needs a helper.
#pragma once

#include <bulkhead/cpp/report_view.hpp>

#include <optional>
#include <string>
#include <vector>

#include "trials.hpp"

namespace bulkhead::cli {

// The `sandbox` of its entry, wherever it runs in a helper.
bh::Value sandbox_of(const CheckedPlugin& checked);

// It is a finding of the trial, though no fault. `line` would grant it, and may be empty.
void report_denial(const CheckedPlugin& checked, std::string_view what, std::string_view line);

// Whether a helper with that sandbox had every rule in force. `entry` is from its report.
bool is_fully_confined(bh::PluginView entry);

// For a library. `plan` is the report of a dry run.
void confine_trial(const CheckedPlugin& checked, bh::ReportView plan);

// What a trial's process gets of the environment. Nothing stands for all of it.
std::optional<std::vector<std::string>> trial_environment(const CheckedPlugin& checked);

} // namespace bulkhead::cli
