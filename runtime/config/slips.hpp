// What becomes of an optional layer's entries that cannot be applied.
//
// The user should not be locked out by one of them, so the other entries count. But whatever it was
// meant to restrict must not run without that restriction. So those plugins are held back.
#pragma once

#include <string>
#include <vector>

#include "config/config.hpp"
#include "config/key.hpp"

namespace bulkhead {

class EntrySlips {
public:
  // `list` is the layer's `plugins`.
  EntrySlips(const ConfigNode& list, const Origin& origin) : list_(list), origin_(origin) {}

  // An entry with a mistake in it, which holds back the plugin that has its id.
  void add_invalid(const ConfigNode& entry, const Error& error);

  // An entry whose id no plugin has, or an earlier entry of the layer has too. That may be a typo,
  // or the id of a plugin that has been uninstalled.
  void add_stray(const ConfigNode& entry, const Error& error);

  // After the layer's last entry. Unless the layer is forgiving, this throws in place of holding a
  // plugin back.
  void settle(Config& config) const;

private:
  struct Slip {
    View entry;
    Error error;
    bool is_stray;
    bool may_restrict;
  };

  void hold_back(PluginConfig& plugin, const Slip& slip) const;

  const ConfigNode& list_;
  const Origin& origin_;
  std::vector<Slip> slips_;
};

// After the last layer. With a typo in the id of its `access` rule, a plugin would get that for
// `*`.
void hold_back_those_whose_rule_is_mistyped(Config& config);

// For a layer that could not be read at all, and so might have restricted any plugin.
void hold_back_all(Config& config, const Error& error);

} // namespace bulkhead
