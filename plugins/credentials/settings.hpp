// The plugin's `config`.
#pragma once

#include <bulkhead/cpp/conversion.hpp>

#include <cstdint>
#include <string>

#include "access.hpp"

namespace bulkhead::credentials {

// Where the environment stands, beside the file, when a ref is looked up.
enum class Environment { unused, behind_file, ahead_of_file };

struct Config {
  std::string file = ".credentials.yaml";
  std::uint32_t lock_timeout_ms = 30'000;
  std::uint32_t poll_ms = 500;
  bh::Value environment = true;
  bool allow_exposed = false;
  bool tidy_at_boot = true;
  std::optional<bh::Value> access;

  void fields(bh::Fields& field);
};

struct Settings {
  std::string path;
  std::uint32_t lock_timeout_ms = 0;
  std::uint32_t poll_ms = 0;
  Environment environment = Environment::unused;
  bool allow_exposed = false;
  bool tidy_at_boot = false;
  Access access;
};

// Throws BH_ERROR_CONFIG.
Settings read_settings(const Config& config, std::string_view home);

} // namespace bulkhead::credentials
