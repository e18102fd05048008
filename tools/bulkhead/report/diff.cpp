#include "diff.hpp"

#include <bulkhead/cpp/report_view.hpp>
#include <fmt/format.h>

#include <map>
#include <set>

#include "text/printable.hpp"

namespace bulkhead::cli {
namespace {

// If the shown boot has the mark itself, or a host of 1.0 stored them, an earlier one will do.
bh::ReportView last_good_boot(bh::View reports, std::size_t shown) {
  for (std::size_t index = 0; index < reports.size(); ++index) {
    if (const bh::ReportView report(reports.at(index)); index != shown && report.is_last_good()) {
      return report;
    }
  }
  for (std::size_t index = shown + 1; index < reports.size(); ++index) {
    const bh::ReportView report(reports.at(index));
    if (report.outcome() == bh::HostOutcome::ready && !report.death() &&
        report.instance().phase() == bh::HostPhase::stopped) {
      return report;
    }
  }
  throw bh::Exception(BH_ERROR_NOT_FOUND, "no other stored boot was good, so there is no diff",
                      "see --list");
}

bh::Value boot_summary(bh::ReportView report) {
  return bh::map({{"started_at", report.instance().started_at()},
                  {"pid", report.instance().pid()},
                  {"version", report.instance().version()},
                  {"outcome", report.outcome_name()},
                  {"death", report.death() ? bh::Value(report.death().message()) : bh::Value()},
                  {"refusal", report.cause() ? bh::Value(report.cause().message()) : bh::Value()}});
}

class BootComparison {
public:
  BootComparison(bh::ReportView before, bh::ReportView after) {
    if (after.cause()) {
      not_compared.insert("plugins"); // its config was refused
      return;
    }
    std::map<std::string_view, bh::PluginView> gone;
    for (const bh::PluginView plugin : before.plugins()) {
      gone.emplace(plugin.id(), plugin);
    }
    for (const bh::PluginView plugin : after.plugins()) {
      id_ = plugin.id();
      if (const auto earlier = gone.extract(id_)) {
        compare_plugin(earlier.mapped().raw(), plugin.raw());
      } else {
        add("added", "library", {}, bh::Value(plugin.library()));
      }
    }
    for (const auto& [id, plugin] : gone) {
      id_ = id;
      add("removed", "library", bh::Value(plugin.library()), {});
    }
  }

  bh::Value changes = bh::list();
  std::set<std::string> not_compared;

private:
  void compare_plugin(bh::View before, bh::View after) {
    for (const auto& [kind, key] : {std::pair("config", "settings"),
                                    {"config", "config_digest"},
                                    {"library", "library"},
                                    {"library", "library_identity"},
                                    {"library", "version"},
                                    {"state", "isolation"},
                                    {"state", "state"}}) {
      // A report of 1.0, or a shortened one, may lack a key. That is no change.
      if (before.find(key) == nullptr || after.find(key) == nullptr) {
        not_compared.insert(key);
      } else {
        compare(kind, key, before[key], after[key]);
      }
    }
  }

  void compare(const char* kind, const std::string& key, bh::View before, bh::View after) {
    if (before == after) {
      return;
    }
    // `settings` leaves out a map whose keys all have their defaults.
    const bool in_parts = key.starts_with("settings") && (before.is(BH_MAP) || after.is(BH_MAP));
    if (!in_parts) {
      return add(kind, key, before, after);
    }
    std::set<std::string> names;
    for (const bh::View map : {before, after}) {
      for (const bh_member& member : map.members()) {
        names.emplace(bh::View(member.key).string());
      }
    }
    for (const std::string& name : names) {
      compare(kind, fmt::format("{}.{}", key, name), before[name], after[name]);
    }
  }

  void add(const char* kind, const std::string& key, bh::View before, bh::View after) {
    changes.push(bh::map(
        {{"plugin", id_}, {"kind", kind}, {"key", key}, {"before", before}, {"after", after}}));
  }

  std::string_view id_;
};

std::string diff_value_text(bh::View value) {
  if (value.is_null()) {
    return "none";
  }
  return printable_line(value.is(BH_STRING) ? std::string(value.string())
                                            : bh::Host::to_json(value));
}

std::string boot_summary_text(bh::View boot) {
  const bh::View reason = boot[boot["death"].is_null() ? "refusal" : "death"];
  return fmt::format("{}, Bulkhead {}, {}{}", diff_value_text(boot["started_at"]),
                     diff_value_text(boot["version"]), diff_value_text(boot["outcome"]),
                     reason.is_null() ? "" : ": " + diff_value_text(reason));
}

std::string change_text(bh::View change) {
  const std::string_view kind = change["kind"].string();
  std::string_view key = change["key"].string();
  if (kind == "added" || kind == "removed") {
    return fmt::format("{} ({})", kind,
                       diff_value_text(change[kind == "added" ? "after" : "before"]));
  }
  if (key == "config_digest") {
    return "its `config` has changed";
  }
  const bool is_setting = key.starts_with("settings.");
  const bool is_file = key == "library_identity";
  const auto side = [&](bh::View value) -> std::string {
    if (is_file && !value.is_null()) {
      return fmt::format("{} bytes of {}", value["bytes"].integer_or(0),
                         diff_value_text(value["modified_at"]));
    }
    return is_setting && value.is_null() ? "the default" : diff_value_text(value);
  };
  key.remove_prefix(is_setting ? key.find('.') + 1 : 0);
  return fmt::format("{}: {} -> {}", is_file ? "its library's file" : printable_line(key),
                     side(change["before"]), side(change["after"]));
}

} // namespace

bh::Value diff_from_last_good(bh::View reports, std::size_t shown) {
  const bh::ReportView chosen(reports.at(shown));
  const bh::ReportView good = last_good_boot(reports, shown);
  const BootComparison comparison(good, chosen);
  bh::Value not_compared = bh::list();
  for (const std::string& key : comparison.not_compared) {
    not_compared.push(key);
  }
  return bh::map({{"last_good", boot_summary(good)},
                  {"shown", boot_summary(chosen)},
                  {"changes", comparison.changes},
                  {"not_compared", not_compared}});
}

std::string diff_text(bh::View diff) {
  const std::size_t count = diff["changes"].size();
  std::string text =
      fmt::format("{} difference{} from the last good boot\n\n  last good: {}\n  this boot: {}\n",
                  count == 0 ? "no" : std::to_string(count), count == 1 ? "" : "s",
                  boot_summary_text(diff["last_good"]), boot_summary_text(diff["shown"]));
  bh::View id;
  for (const bh::View change : diff["changes"].items()) {
    if (change["plugin"] != id) {
      id = change["plugin"];
      text += fmt::format("\n  {}\n", diff_value_text(id));
    }
    text += fmt::format("    {}\n", change_text(change));
  }
  std::string keys;
  for (const bh::View key : diff["not_compared"].items()) {
    keys.append(keys.empty() ? "" : ", ").append(key.string());
  }
  return keys.empty()
             ? text
             : fmt::format("{}\n  not compared, since a report lacks them: {}\n", text, keys);
}

} // namespace bulkhead::cli
