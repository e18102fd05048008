#include "failure_impact.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "text/printable.hpp"
#include "text/words.hpp"

namespace bulkhead::cli {
namespace {

// Without these, time and output would grow with the square of a long chain.
constexpr std::size_t most_counted_dependents = 1000;
constexpr std::size_t most_listed_dependents = 100;

using DependentsById = std::map<std::string_view, std::vector<std::string_view>>;

bool would_start(bh::PluginView plugin) {
  return plugin.state() != bh::PluginState::disabled && plugin.state() != bh::PluginState::failed;
}

// The report's `needs` has the optional ones too.
bool can_do_without(bh::PluginView plugin, std::string_view provider) {
  return std::ranges::count(plugin.optional_needs(), provider) != 0;
}

DependentsById direct_dependents(bh::ReportView report) {
  DependentsById dependents;
  for (const bh::PluginView plugin : report.plugins()) {
    for (const std::string_view need : plugin.needs()) {
      if (would_start(plugin) && !can_do_without(plugin, need)) {
        dependents[need].push_back(plugin.id());
      }
    }
  }
  return dependents;
}

// The nearest first.
std::vector<std::string_view> all_dependents(const DependentsById& dependents,
                                             std::string_view id) {
  std::vector<std::string_view> found{id};
  std::set<std::string_view> seen{id};
  for (std::size_t next = 0; next < found.size() && found.size() <= most_counted_dependents;
       ++next) {
    if (const auto direct = dependents.find(found[next]); direct != dependents.end()) {
      for (const std::string_view dependent : direct->second) {
        if (seen.insert(dependent).second) {
          found.push_back(dependent);
        }
      }
    }
  }
  found.erase(found.begin());
  found.resize(std::min(found.size(), most_counted_dependents));
  return found;
}

std::string taken_down_text(bh::View entry) {
  constexpr std::size_t most_names = 6;
  const auto count = static_cast<std::size_t>(entry["count"].integer_or(0));
  std::vector<std::string> names;
  for (const bh::View id : entry["takes_down"].items()) {
    names.push_back(printable_line(id.string()));
  }
  names.resize(count);
  std::string text =
      join_names(names, most_names) + (count == most_counted_dependents ? ", at least" : "");
  if (!entry["required"].bool_or(false)) {
    return text;
  }
  return "the host; with `on_required_failure: continue`, " + (text.empty() ? "nothing" : text);
}

} // namespace

bh::Value failure_impact(bh::ReportView report) {
  const DependentsById dependents = direct_dependents(report);
  std::vector<bh::Value> entries;
  for (const bh::PluginView plugin : report.plugins()) {
    if (!would_start(plugin)) {
      continue;
    }
    const std::vector<std::string_view> all = all_dependents(dependents, plugin.id());
    bh::Value ids = bh::list();
    for (std::size_t index = 0; index < std::min(all.size(), most_listed_dependents); ++index) {
      ids.push(all[index]);
    }
    entries.push_back(bh::map({{"plugin", plugin.id()},
                               {"required", plugin.is_required()},
                               {"count", all.size()},
                               {"takes_down", std::move(ids)}}));
  }
  std::ranges::stable_sort(entries, std::greater(), [](const bh::Value& entry) {
    return std::pair(entry["required"].bool_or(false), entry["count"].integer_or(0));
  });
  bh::Value impact = bh::list();
  for (bh::Value& entry : entries) {
    impact.push(std::move(entry));
  }
  return impact;
}

std::string failure_impact_text(bh::View impact) {
  std::size_t width = std::string_view("a failure of").size();
  std::vector<bh::View> grave;
  for (const bh::View entry : impact.items()) {
    if (entry["required"].bool_or(false) || entry["count"].integer_or(0) != 0) {
      grave.push_back(entry);
      width = std::max(width, entry["plugin"].size());
    }
  }
  if (grave.empty()) {
    return impact.size() == 0 ? "" : "\nno plugin's failure takes down another\n";
  }
  std::string text = fmt::format("\n{:{}}  takes down\n", "a failure of", width);
  for (const bh::View entry : grave) {
    text += fmt::format("{:{}}  {}\n", printable_line(entry["plugin"].string()), width,
                        taken_down_text(entry));
  }
  if (grave.size() < impact.size()) {
    text += fmt::format("{:{}}  nothing else\n", "any other", width);
  }
  return text;
}

} // namespace bulkhead::cli
