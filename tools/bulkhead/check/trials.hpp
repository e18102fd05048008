// The trials of `bulkhead check`. Each runs in a process of its own, with the plugin loaded in it.
#pragma once

#include <bulkhead/bulkhead.hpp>

#include <span>
#include <vector>

namespace bulkhead::cli {

struct CheckedPlugin {
  std::string library;
  std::string home;
  std::string providers_config; // a config file, or empty
  bh::Value config;             // null for one that fits its schema
  bh::Value calls;              // each {method, arguments}
  std::vector<std::string> skipped_methods;
  bh::Value sandbox;        // the grants to try, or `true` or `false`
  bool calls_all = false;   // also where it is not confined
  bool is_isolated = false; // it is to run in a helper
  std::uint32_t timeout_ms = 0;

  // Reports a fault: its code, and a sentence. [any thread]
  std::function<void(std::string_view code, const std::string& message)> fault;

  [[nodiscard]] bool is_python() const { return library.ends_with(".py"); }
};

struct Trial {
  enum class Needs : std::uint8_t { nothing, library, own_process };

  const char* name;
  void (*run)(const CheckedPlugin& checked);
  Needs needs = Needs::nothing; // what it looks at, beside the plugin's behaviour
};

std::span<const Trial> trials();

} // namespace bulkhead::cli
