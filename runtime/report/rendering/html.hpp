// What the parts of the HTML report share.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "report/rendering/wording.hpp"

namespace bulkhead::html {

// For an element's content or a quoted attribute. All text from a report must pass through here.
std::string escaped(std::string_view text);

// The same for a string of the report. It keeps line breaks.
std::string text_of(std::string_view lines);

// The same for a message or a fix: what is between backticks is code. An indented line is a
// program's output, and stays as it is.
std::string prose_of(std::string_view lines);

// An attribute that overrides the colour of a plugin's state, or nothing.
inline const char* failing_mark(bool fails_every_call) {
  return fails_every_call ? " data-failing" : "";
}

std::string note(const std::string& text);

// Markup that is hidden until the reader opens it.
std::string folded(const std::string& summary, const std::string& markup);

// ---- Graphs, as SVG elements ----

// All dependencies among a few plugins. Nothing if there are none.
std::string whole_graph(std::span<const bh::PluginView> plugins);

// What waits for one root cause, as a tree that fits the page.
std::string blocked_graph(const RootCause& root);

// ---- Tables. Each has the rows that matter most first, and folds the rest. ----

std::string plugin_table(bh::ReportView report);
std::string pool_table(bh::ReportView report);
std::string method_table(bh::ReportView report);
std::string failed_call_table(bh::ReportView report);
std::string slowest_call_table(bh::ReportView report);
std::string timeline_table(bh::ReportView report);
std::string descriptor_table(bh::ReportView report);
std::string event_table(bh::ReportView report);

} // namespace bulkhead::html
