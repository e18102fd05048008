// How two configs differ.
#pragma once

#include <set>

#include "config/config.hpp"

namespace bulkhead {

// What a reload does to the entries. It names keys and no values, which may be secrets.
class ConfigChanges {
public:
  ConfigChanges() = default;
  ConfigChanges(const Config& before, const Config& after);

  // Such as "added a; restarted b (config, max_jobs)". Those that are `down` have been changed, but
  // not restarted.
  [[nodiscard]] std::string text(const std::set<std::string>& down = {}) const;

  // Without the verbs: "b (config, max_jobs)".
  [[nodiscard]] std::string names() const;

private:
  enum class Verb : std::uint8_t { added, removed, enabled, disabled, restarted, changed };

  struct Item {
    Verb verb;
    std::string name; // an id, or a key at the top level
    std::vector<std::string> keys{};

    [[nodiscard]] std::string text() const;
  };

  std::vector<Item> items_;
  std::vector<std::string> still_disabled_; // by an operator
};

// The grants of `before` that `after` lacks, such as "a has lost `write: /srv/data/`", for each
// plugin that has lost any.
std::vector<std::string> describe_lost_grants(const Config& before, const Config& after);

// Whether they are the same but for where they were written.
bool are_same_entry(const PluginConfig& one, const PluginConfig& other);

// `present` without what a reload from `before` to `after` has done. What has been changed again
// since stays, but for the entries with these ids.
Config take_back(const Config& before, const Config& after, const Config& present,
                 const std::set<std::string>& in_any_case);

} // namespace bulkhead
