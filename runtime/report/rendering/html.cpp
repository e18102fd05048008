// The report as one page: the verdict, a death, the root causes, crashes, then the tables.
#include "report/rendering/html.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "report/rendering/renderers.hpp"
#include "text/printable.hpp"
#include "text/words.hpp"

namespace bulkhead {
namespace html {

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char letter : text) {
    const bool markup = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    safe += markup ? fmt::format("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return safe;
}

std::string text_of(std::string_view lines) {
  std::string text;
  for (std::string_view rest = lines; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    text += escaped(printable_line(line)) + (line.size() < rest.size() ? "\n" : "");
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
  }
  return text;
}

std::string prose_of(std::string_view lines) {
  std::string markup;
  for (std::string_view rest = lines; !rest.empty();) {
    std::string_view line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
    rest.remove_prefix(line.size());
    const bool is_output = line.starts_with("  ");
    for (std::size_t open = line.find('`'); !is_output && open != line.npos;
         open = line.find('`')) {
      const std::size_t close = line.find('`', open + 1);
      if (close == line.npos) {
        break;
      }
      markup += fmt::format("{}<code>{}</code>", text_of(line.substr(0, open)),
                            text_of(line.substr(open + 1, close - open - 1)));
      line.remove_prefix(close + 1);
    }
    markup += text_of(line);
  }
  return markup;
}

std::string note(const std::string& text) {
  return text.empty() ? "" : R"(<p class="note">)" + escaped(text) + "</p>\n";
}

std::string folded(const std::string& summary, const std::string& markup) {
  return markup.empty() ? ""
                        : fmt::format("<details><summary>{}</summary>\n{}</details>\n",
                                      escaped(summary), markup);
}

namespace {

constexpr std::size_t most_causes_unfolded = 8;
constexpr std::size_t most_incidents_unfolded = 4;
constexpr std::size_t most_causes_on_page = 500;

// With more, the graph of all dependencies is a tangle.
constexpr std::size_t most_plugins_in_whole_graph = 12;

// The policy is a second fence: even text that slipped through could run and load nothing.
constexpr std::string_view page_head = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark; --page: #fff; --ink: #1d232b; --soft: #59636f; --line: #d8dde3;
  --good: #19753a; --warn: #945c00; --bad: #c0262d; --bar: #2e6bc4; }
@media (prefers-color-scheme: dark) { :root { --page: #14181d; --ink: #e4e8ec; --soft: #9ba6b2;
  --line: #333b45; --good: #55c47c; --warn: #e3ad45; --bad: #ff8181; --bar: #6ea5f5; } }
[data-state] { --tone: var(--soft); }
[data-state=active], [data-state=ready] { --tone: var(--good); }
[data-state=degraded], [data-state=waiting] { --tone: var(--warn); }
[data-state=failed], [data-failing] { --tone: var(--bad); }
body { font: 14px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--page);
  max-width: 60rem; margin: 1.5rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
h1 { font-size: 1.5rem; font-weight: 400; margin: 0; }
h2 { font-size: 1.05rem; margin: 1.5rem 0 .4rem; }
h3 { font-size: inherit; font-weight: 400; margin: 0; }
p { margin: .15rem 0; white-space: pre-wrap; }
h1 b, .state { color: var(--tone); fill: var(--tone); }
.note { color: var(--soft); }
article { border-left: 4px solid var(--tone); padding: .2rem .8rem; margin: .6rem 0; }
pre { font: 12px/1.4 ui-monospace, monospace; margin: .15rem 0; overflow-x: auto; }
code { font: 12px ui-monospace, monospace; padding: .1em .3em; border-radius: 3px;
  background: color-mix(in srgb, var(--line) 45%, transparent); }
summary { color: var(--bar); cursor: pointer; padding: .25rem 0; }
svg { display: block; margin-top: .4rem; }
.scroll { overflow-x: auto; }
svg text { font: 12px ui-monospace, monospace; }
svg g { fill: var(--ink); }
svg rect { fill: var(--page); stroke: var(--tone); stroke-width: 1.5; }
marker { fill: var(--soft); }
.need { fill: none; stroke: var(--soft); }
.unmet { stroke: var(--bad); stroke-dasharray: 4 3; }
table { width: 100%; border-collapse: collapse; }
th { color: var(--soft); font-weight: 400; text-align: left; white-space: nowrap; }
th, td { padding: .15rem .8rem .15rem 0; border-bottom: 1px solid var(--line); vertical-align: top; }
td:first-child { width: 18%; }
td.state, td.number { white-space: nowrap; }
td.bad { color: var(--bad); }
td.details { width: 24%; }
td p, td summary { margin: 0; padding: 0; }
td.name { min-width: 7rem; }
td[title] { min-width: 10rem; }
td.wide { width: 35%; vertical-align: middle; }
#timeline td.wide { width: 60%; }
.track { position: relative; height: 10px; background: var(--line); print-color-adjust: exact; }
.track i { position: absolute; height: 100%; min-width: 2px; background: var(--bar); }
.track .faint { opacity: .4; }
</style>
)";

std::string section(std::string_view id, std::string_view heading, const std::string& markup) {
  return markup.empty()
             ? ""
             : fmt::format("<section id=\"{}\"><h2>{}</h2>\n{}</section>\n", id, heading, markup);
}

std::string labelled(std::string_view label, const std::string& markup) {
  return markup.empty() ? ""
                        : fmt::format(R"(<p><span class="note">{}</span>{}</p>)", label, markup);
}

std::string preformatted(std::string_view label, const std::string& markup) {
  return markup.empty() ? "" : fmt::format(R"(<p class="note">{}</p><pre>{}</pre>)", label, markup);
}

std::string backtrace_block(const std::vector<std::string_view>& frames) {
  std::string inner;
  std::string outer;
  const std::size_t unfolded = count_telling_frames(frames);
  std::size_t count = 0;
  for (const std::string& frame : all_shown(frames)) {
    (++count <= unfolded ? inner : outer) += escaped(frame) + "\n";
  }
  return preformatted("Backtrace:", inner) +
         (outer.empty() ? "" : folded("The outer frames", "<pre>" + outer + "</pre>"));
}

std::string article(const std::string& state, const std::string& heading, const std::string& body) {
  return fmt::format("<article data-state=\"{}\"><h3>{}</h3>{}</article>\n", state, heading, body);
}

std::string death_details(bh::DeathView death) {
  return labelled("Running: ", escaped(running_at_death(death))) +
         preformatted("Last words:", text_of(death.last_words())) +
         backtrace_block(death.backtrace()) + labelled("Fix: ", prose_of(death.fix()));
}

std::string death_article(bh::DeathView death) {
  return !death ? ""
                : article(name_of(bh::PluginState::failed), escaped(blame_for(death)),
                          death_details(death));
}

std::string previous_death_article(bh::DeathView death) {
  return !death ? ""
                : article(name_of(bh::PluginState::degraded), prose_of(death.message()),
                          folded("What is known", death_details(death)));
}

std::string config_article(const std::string& state, const std::string& heading,
                           bh::CauseView cause) {
  return article(state, heading,
                 labelled("", prose_of(cause.message())) +
                     labelled("Fix: ", prose_of(cause.fix())));
}

std::string root_cause_article(const RootCause& root) {
  const bh::CauseView cause = root.plugin.cause();
  return article(
      text_of(root.plugin.state_name()),
      fmt::format("<b>{}</b> {}", text_of(root.plugin.id()), escaped(what_happened(root.plugin))),
      labelled("", prose_of(cause.message())) + backtrace_block(cause.backtrace()) +
          labelled("Blocks: ", escaped(blocked_names(root))) +
          labelled("Fix: ", prose_of(fix_for(root))) + blocked_graph(root));
}

std::string cause_articles(bh::ReportView report, const std::vector<RootCause>& roots) {
  std::string markup;
  if (report.cause()) {
    markup += config_article(name_of(bh::PluginState::failed), "<b>The config</b>", report.cause());
  }
  for (const bh::CauseView warning : report.config_warnings()) {
    markup += config_article(name_of(bh::PluginState::degraded),
                             "<b>Part of the config</b> was left out", warning);
  }
  std::string rest;
  for (std::size_t index = 0; index < std::min(roots.size(), most_causes_on_page); ++index) {
    (index < most_causes_unfolded ? markup : rest) += root_cause_article(roots[index]);
  }
  if (roots.size() > most_causes_on_page) {
    rest +=
        note(fmt::format("{} more are in the JSON report.", roots.size() - most_causes_on_page));
  }
  const std::size_t open = std::min(roots.size(), most_causes_unfolded);
  return markup + folded(more_causes(std::span(roots).subspan(open)), rest);
}

std::string incident_article(bh::ReportView report, bh::PluginView plugin) {
  const bh::CrashView crash = has_earlier_crash(plugin) ? plugin.last_crash() : bh::CrashView();
  return article(
      name_of(fails_every_call(plugin) ? bh::PluginState::failed : bh::PluginState::degraded),
      fmt::format("<b>{}</b> {}", text_of(plugin.id()), escaped(incident_shown(report, plugin))),
      labelled("", prose_of(crash.message())) + backtrace_block(crash.backtrace()) +
          labelled("Fix: ", prose_of(crash.fix())));
}

std::string incident_articles(bh::ReportView report) {
  const std::vector<bh::PluginView> plugins = plugins_with_incidents(report);
  std::string markup;
  std::string rest;
  for (std::size_t index = 0; index < std::min(plugins.size(), most_causes_on_page); ++index) {
    (index < most_incidents_unfolded ? markup : rest) += incident_article(report, plugins[index]);
  }
  if (plugins.size() > most_causes_on_page) {
    rest +=
        note(fmt::format("{} more are in the JSON report.", plugins.size() - most_causes_on_page));
  }
  const std::size_t open = std::min(plugins.size(), most_incidents_unfolded);
  return markup + folded(fmt::format("{} more", plugins.size() - open), rest);
}

std::string page_heading(bh::ReportView report) {
  return fmt::format("<title>Bulkhead: {0}</title>\n<h1 data-state=\"{0}\"><b>{0}</b>: {1}</h1>\n",
                     escaped(outcome_shown(report)), escaped(summary_shown(report))) +
         note(fmt::format("Bulkhead {}, {}", printable_line(report.instance().version()),
                          instance_shown(report.instance()))) +
         note(shortening_shown(report));
}

std::string whole_page(bh::ReportView report) {
  const std::vector<RootCause> roots = root_causes(report);
  std::string page = std::string(page_head) + page_heading(report);
  page += section("death", "The death", death_article(report.death()));
  page += section("causes", "Root causes", cause_articles(report, roots));
  page += section("incidents", "Crashes and failing plugins", incident_articles(report));
  page += section("previous-death", "The boot before this one died",
                  previous_death_article(report.previous_death()));
  if (const std::vector<bh::PluginView> plugins = report.plugins(); !plugins.empty()) {
    page += section("plugins", report.death() ? "Plugins, as last stored" : "Plugins",
                    plugin_table(report));
    const auto blocks_none = [](const RootCause& root) { return root.blocked.empty(); };
    if (plugins.size() <= most_plugins_in_whole_graph && std::ranges::all_of(roots, blocks_none)) {
      if (const std::string graph = whole_graph(plugins); !graph.empty()) {
        page += section("graph", "Dependencies",
                        graph + note("An arrow points to the plugin that needs the other."));
      }
    }
    page += section("pools", "Pools", pool_table(report));
    page += section("methods", "Methods", method_table(report));
    page += section("failed-calls", "Latest failed calls", failed_call_table(report));
    page += section("slowest-calls", "Slowest calls", slowest_call_table(report));
    page += section("timeline", "Boot timeline", timeline_table(report));
    page += section("descriptors", "Descriptors", descriptor_table(report));
  }
  return page + section("events", "Events", event_table(report)) + "</html>\n";
}

} // namespace
} // namespace html

std::string report_html(View stored) {
  return html::whole_page(bh::ReportView(stored));
}

} // namespace bulkhead
