// The report for a person: the verdict, a death, root causes, crashes and failing calls, then all
// else.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iterator>

#include "report/rendering/event_groups.hpp"
#include "report/rendering/renderers.hpp"
#include "report/rendering/wording.hpp"
#include "text/printable.hpp"
#include "text/words.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t most_table_rows = 20;
constexpr std::size_t most_frames_of_a_cause = 8;
constexpr std::size_t most_cause_blocks = 10;
constexpr std::size_t most_incident_blocks = 5;
constexpr std::size_t most_failed_call_lines = 3;
constexpr std::size_t most_event_lines = 20;

// Text that may have several lines, each indented.
std::string indented(std::string_view text, std::string_view indent) {
  std::string lines;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    lines += fmt::format("{}{}\n", indent, printable_line(line));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return lines;
}

class TextReport {
public:
  explicit TextReport(bh::ReportView report) : report_(report) {}

  std::string write() {
    write_verdict();
    write_death();
    write_causes();
    write_incidents();
    write_previous_death();
    write_events();
    write_plugins();
    write_footer();
    return std::move(text_);
  }

private:
  void write_verdict() {
    text_ += headline(report_) + "\n";
    if (const bh::CauseView cause = report_.cause()) {
      text_ += "\n";
      write_config_cause(cause, "  ");
    }
  }

  void write_death() {
    const bh::DeathView death = report_.death();
    if (!death) {
      return;
    }
    text_ += fmt::format("\n  {}\n", blame_for(death));
    write_labelled("running", running_at_death(death));
    if (!death.last_words().empty()) {
      text_ += "    last words:\n" + indented(death.last_words(), "      ");
    }
    write_backtrace(death.backtrace(), SIZE_MAX);
    write_labelled("fix", printable_line(death.fix()));
  }

  void write_previous_death() {
    if (const bh::DeathView death = report_.previous_death()) {
      text_ +=
          fmt::format("\n  in the boot before this one, {}\n", printable_line(death.message()));
    }
  }

  void write_causes() {
    for (const bh::CauseView warning : report_.config_warnings()) {
      text_ += "\n  part of the config was left out\n";
      write_config_cause(warning, "    ");
    }
    const std::vector<RootCause> roots = root_causes(report_);
    const std::size_t told = std::min(roots.size(), most_cause_blocks);
    for (const RootCause& root : std::span(roots).first(told)) {
      text_ +=
          fmt::format("\n  {} {}\n", printable_line(root.plugin.id()), what_happened(root.plugin));
      text_ += indented(root.plugin.cause().message(), "    ");
      write_backtrace(root.plugin.cause().backtrace(), most_frames_of_a_cause);
      write_labelled("blocks", blocked_names(root));
      write_labelled("fix", fix_for(root));
    }
    if (told < roots.size()) {
      text_ += fmt::format("\n  ({})\n", more_causes(std::span(roots).subspan(told)));
    }
  }

  // Calls are listed only here. In a healthy host some fail too, and one is always the slowest.
  void write_incidents() {
    const std::vector<bh::PluginView> plugins = plugins_with_incidents(report_);
    const std::size_t told = std::min(plugins.size(), most_incident_blocks);
    for (const bh::PluginView plugin : std::span(plugins).first(told)) {
      text_ +=
          fmt::format("\n  {} {}\n", printable_line(plugin.id()), incident_shown(report_, plugin));
      if (has_earlier_crash(plugin)) {
        text_ += indented(plugin.last_crash().message(), "    ");
        const std::vector<std::string_view> frames = plugin.last_crash().backtrace();
        write_backtrace(frames, count_telling_frames(frames));
      }
      write_calls("latest failed calls", plugin.usage().failed_calls(), most_failed_call_lines);
      if (const std::vector<bh::CallView> slowest = plugin.usage().slowest_calls();
          !slowest.empty() && slowest.front().status_name() == "ok" &&
          slowest.front().waited_ms() + slowest.front().ran_ms() >= 1000) {
        write_calls("slowest call", slowest, 1);
      }
    }
    if (told < plugins.size()) {
      text_ += fmt::format("\n  ({} more with crashes or failing calls are on the page)\n",
                           plugins.size() - told);
    }
  }

  void write_calls(std::string_view label, const std::vector<bh::CallView>& calls,
                   std::size_t most) {
    text_ += calls.empty() ? "" : fmt::format("    {}:\n", label);
    for (const bh::CallView call : std::span(calls).first(std::min(calls.size(), most))) {
      const std::string files = join_names(all_shown(call.files()));
      text_ +=
          fmt::format("      {} from {}: {}; waited {}, ran {}{}{}\n",
                      method_shown(call.service(), call.method()), printable_line(call.caller()),
                      printable_line(call.status_name()), milliseconds_shown(call.waited_ms()),
                      milliseconds_shown(call.ran_ms()), files.empty() ? "" : "; lent ", files);
    }
  }

  void write_config_cause(bh::CauseView cause, std::string_view indent) {
    text_ += indented(cause.message(), indent);
    write_labelled("fix", printable_line(cause.fix()), indent);
  }

  void write_labelled(std::string_view label, const std::string& text,
                      std::string_view indent = "    ") {
    text_ += text.empty() ? "" : fmt::format("{}{}: {}\n", indent, label, text);
  }

  void write_backtrace(const std::vector<std::string_view>& backtrace, std::size_t most) {
    const std::vector<std::string> frames = all_shown(backtrace);
    text_ += frames.empty() ? "" : "    backtrace:\n";
    for (const std::string& frame : std::span(frames).first(std::min(frames.size(), most))) {
      text_ += fmt::format("      {}\n", frame);
    }
    if (frames.size() > most) {
      text_ += fmt::format("      ({} more are in the JSON report)\n", frames.size() - most);
    }
  }

  void write_events() {
    std::vector<EventGroup> groups = group_events(report_);
    std::erase_if(groups, [](const EventGroup& group) {
      const std::string_view code = group.last.code();
      return code == "plugin_failed" || code == "config_invalid"; // told above
    });
    text_ += groups.empty() ? "" : "\n";
    // Each author has lines of its own, so that a plugin's do not push out the runtime's.
    std::array<std::size_t, 2> lines{};
    std::vector<EventGroup> told;
    std::copy_if(groups.rbegin(), groups.rend(), std::back_inserter(told),
                 [&](const EventGroup& group) {
                   return lines.at(group.last.is_said_by_plugin() ? 1 : 0)++ < most_event_lines;
                 });
    std::ranges::reverse(told);
    if (told.size() < groups.size()) {
      text_ += fmt::format("  ({} earlier events are in the JSON report)\n",
                           groups.size() - told.size());
    }
    for (const EventGroup& group : told) {
      const bh::EventView event = group.last;
      const std::string_view message = event.message();
      const bool recovery = event.code() == "lock_recovered";
      const std::string_view source = event.plugin().empty() ? event.code() : event.plugin();
      const std::string repeats = repeats_shown(report_, group);
      text_ += fmt::format("  {}  {}{}: {}{}\n", time_shown(report_, event.at_ms()),
                           recovery ? "recovered" : printable_line(source),
                           event.is_said_by_plugin() ? " says" : "",
                           printable_line(message.substr(0, message.find('\n'))),
                           repeats.empty() ? "" : " (" + repeats + ")");
    }
  }

  // A long table has rows only for the plugins with trouble of their own.
  void write_plugins() {
    std::vector<bh::PluginView> plugins = report_.plugins();
    const auto concern = [this](bh::PluginView plugin) { return concern_of(report_, plugin); };
    std::ranges::stable_sort(plugins, {}, concern);
    std::span<const bh::PluginView> rows = plugins;
    if (rows.size() > most_table_rows) {
      const auto troubled =
          std::ranges::lower_bound(rows, Concern::waits, {}, concern) - rows.begin();
      rows = rows.first(std::min(static_cast<std::size_t>(troubled), most_table_rows));
    }
    std::size_t width = 0;
    for (const bh::PluginView plugin : rows) {
      width = std::max(width, plugin.id().size());
    }
    if (!plugins.empty()) {
      text_ += report_.death() ? "\n  as last stored:\n" : "\n";
    }
    for (const bh::PluginView plugin : rows) {
      std::string line = fmt::format("  {:{}}  {:8}  {}", printable_line(plugin.id()), width,
                                     printable_line(plugin.state_name()), remarks(plugin));
      text_ += line.erase(line.find_last_not_of(' ') + 1) + "\n";
    }
    if (rows.size() < plugins.size()) {
      text_ += fmt::format("  ({}; the page and the JSON report list them)\n",
                           more_by_state(std::span(plugins).subspan(rows.size())));
    }
  }

  void write_footer() {
    const bh::BudgetView descriptors = report_.descriptors();
    if (report_.cause()) {
      return;
    }
    text_ +=
        fmt::format("\n  descriptors: at most {} in use, of a budget of {} (process limit {})\n",
                    descriptors.peak(), descriptors.budget(), descriptors.limit());
    if (const auto chain = all_shown(report_.critical_chain()); chain.size() > 1) {
      text_ += fmt::format("  critical chain: {}\n", join_names(chain));
    }
    text_ += fmt::format("  {}\n", instance_shown(report_.instance()));
    text_ += indented(shortening_shown(report_), "  ");
  }

  bh::ReportView report_;
  std::string text_;
};

} // namespace

std::string report_text(View stored) {
  return TextReport(bh::ReportView(stored)).write();
}

} // namespace bulkhead
