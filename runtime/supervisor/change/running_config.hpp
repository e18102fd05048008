// The config of a host that runs, and the changes that bring a new one: the boot, reloads, and
// upgrades with a new entry. The supervisor has the entries, and this has the rest.
//
// A boot and a reload can fall back when a required plugin cannot run with them. A boot then does
// without its optional layers. A reload takes back its own work, and leaves that of later changes.
// Either way the restrictions stay, as config/restrictions.hpp explains.
#pragma once

#include <list>

#include "supervisor/supervisor.hpp"

namespace bulkhead {

class RunningConfig : Pinned {
public:
  // What it needs of the runtime.
  class Owner {
  public:
    // The keys at its top level are in force from now on.
    virtual void use_top_level(const Config& config) = 0;

    [[nodiscard]] virtual ProtectedPlaces places_to_protect(const Config& config) = 0;

  protected:
    ~Owner() = default;
  };

  RunningConfig(Owner& owner, const PluginParts& parts, const Catalog& catalog,
                Supervisor& supervisor)
      : owner_(owner), parts_(parts), catalog_(catalog), supervisor_(supervisor) {}

  void boot(Config config, Change::Done done);

  // If one of these is accepted, `done` runs once, later. That of a reload may be null.
  Result<void> reload(Result<Config> config, Change::Done done);

  // Of `config` only the entry with this id counts.
  Result<void> upgrade(std::string_view id, Result<Config> config, Change::Done done);

  [[nodiscard]] bool continues_on_required_failure() const {
    return top_level_.continue_on_required_failure;
  }

private:
  struct Reload {
    Config before;
    Config after;
  };

  [[nodiscard]] Config present() const;
  [[nodiscard]] Result<void> check_reload(const Config& present, const Config& next) const;
  void apply(Config config, Change& change);
  void protect_places(Config& config);
  void end_trial(std::list<PluginConfig>::iterator entry);
  bool take_reload_back(const Reload& reload, Change& change);
  bool drop_optional_layers(Change& boot);
  void fall_back_to(Config config, Change& change);

  Owner& owner_;
  const PluginParts& parts_;
  const Catalog& catalog_;
  Supervisor& supervisor_;
  Config top_level_; // it has no entries

  // The new entries of the upgrades that are under way. Their code is protected already.
  std::list<PluginConfig> trial_entries_;
};

} // namespace bulkhead
