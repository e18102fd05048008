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

std::string note(const std::string& text);

// Markup that is hidden until the reader opens it.
std::string folded(const std::string& summary, const std::string& markup);

// ---- Graphs, as SVG elements ----

// All dependencies among a few plugins.
std::string whole_graph(std::span<const bh::PluginView> plugins);

// What waits for one root cause, as a tree that fits the page.
std::string blocked_graph(const RootCause& root);

// ---- Tables. Each has the rows that matter most first, and folds the rest. ----

std::string plugin_table(bh::ReportView report);
std::string timeline_table(bh::ReportView report);
std::string descriptor_table(bh::ReportView report);
std::string event_table(bh::ReportView report);

} // namespace bulkhead::html
