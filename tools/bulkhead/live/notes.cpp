#include "notes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "calls_table.hpp"
#include "text/printable.hpp"
#include "text/quantities.hpp"

namespace bulkhead::cli {
namespace {

constexpr std::size_t most_notes_shown = 10;

std::string call_note(bh::CallView call) {
  const std::string files = lent_files_text(call);
  return fmt::format("{}.{}{}{}", call.service(), call.method(), files.empty() ? "" : " with ",
                     files);
}

std::string crash_note(bh::ReportView report, bh::CrashView crash) {
  constexpr double century_ms = 3.2e12;
  const std::optional<std::int64_t> started = parse_utc(report.instance().started_at());
  const auto at_ms = static_cast<std::int64_t>(std::clamp(crash.at_ms(), 0.0, century_ms));
  const std::string_view message = crash.message();
  return fmt::format("last crash{}: {}", started ? " at " + utc_text(*started + at_ms) : "",
                     message.substr(0, message.find('\n')));
}

std::string pool_note(bh::PoolView pool) {
  return fmt::format("a pool of {}: {} busy, {} idle; {} call{} waiting", pool.size(),
                     pool.count_instances("busy"), pool.count_instances("idle"),
                     pool.waiting_calls(), pool.waiting_calls() == 1 ? "" : "s");
}

} // namespace

bh::Value notes_in(bh::ReportView report) {
  bh::Value notes = bh::list();
  const auto add = [&](bh::PluginView plugin, const std::string& message) {
    notes.push(bh::map({{"plugin", plugin.id()}, {"message", message}}));
  };
  std::vector<bh::PluginView> plugins = report.plugins();
  std::erase_if(plugins, [](bh::PluginView plugin) { return !plugin.runs(); });
  for (const bh::PluginView plugin : plugins) {
    const std::vector<bh::CallView> failed = plugin.usage().failed_calls();
    if (plugin.last_crash() && plugin.cause().code() != bh::CauseCode::crash_loop) {
      add(plugin, crash_note(report, plugin.last_crash()));
    }
    const auto fatal =
        std::ranges::find_if(failed, [](bh::CallView call) { return !call.message().empty(); });
    // A later crash was in no call, or in none that is known.
    if (fatal != failed.end() &&
        plugin.last_crash().at_ms() < fatal->at_ms() + fatal->waited_ms() + fatal->ran_ms() + 100) {
      add(plugin, fmt::format("last call that {}: {}", fatal->status_name(), call_note(*fatal)));
    }
    if (plugin.usage().has_only_failed() && !failed.empty() && fatal != failed.begin()) {
      add(plugin, fmt::format("every call has failed; the latest ({}): {}",
                              failed.front().status_name(), call_note(failed.front())));
    }
  }
  for (const bh::PluginView plugin : plugins) {
    if (plugin.pool()) {
      add(plugin, pool_note(plugin.pool()));
    }
  }
  return notes;
}

std::string notes_text(bh::View notes) {
  std::string text;
  const std::size_t shown = std::min(notes.size(), most_notes_shown);
  for (const bh::View note : notes.items().first(shown)) {
    text += fmt::format("  note: {}: {}\n", printable_line(note["plugin"].string()),
                        printable_line(note["message"].string()));
  }
  if (shown < notes.size()) {
    text +=
        fmt::format("  ({} more notes are in `bulkhead status --json`)\n", notes.size() - shown);
  }
  return text;
}

} // namespace bulkhead::cli
