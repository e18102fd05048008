// The plugin's config, checked, with its defaults filled in.
#pragma once

#include <bulkhead/cpp/conversion.hpp>

#include <optional>
#include <string>
#include <vector>

namespace bulkhead::sessions {

using bh::Error;
using bh::Result;
using bh::Value;
using bh::View;

// The steps of a JSON Pointer (RFC 6901).
using Pointer = std::vector<std::string>;

// One member of a summary.
struct Field {
  std::string name;
  Pointer pointer;
  bool required = false; // a record without it is corrupt
  bool orders = false;   // the list is ordered by the greatest of these
};

// As the user gives it.
struct Config {
  std::string records = "storages/session_projcache/sessions";
  Value store = "sessions";
  std::optional<std::string> single_file = "storages/session_projcache.json";
  std::optional<std::string> stamp = "/version";
  std::vector<std::int64_t> stamps{3, 4, 5, 6, 7};
  std::optional<Value> pointers;
  std::optional<std::vector<std::string>> required;
  std::optional<std::vector<std::string>> order_by;
  std::uint32_t max_record_bytes = 32 * 1024 * 1024;
  std::uint32_t batch = 64;
  std::optional<std::uint32_t> threads;
  bool index = true;
  bool watch = true;
  std::uint32_t poll_ms = 500;
  std::uint32_t recheck_ms = 60'000;
  bool auto_prune = false;

  void fields(bh::Fields& field);
};

struct Settings {
  // Absolute paths. `store` and `single_file` are empty if there is none.
  std::string records;
  std::string store;
  std::string single_file;
  std::string state; // the plugin's own directory

  std::vector<Field> fields;
  std::optional<Pointer> stamp;
  std::vector<std::int64_t> stamps;
  std::uint32_t max_record_bytes = 0;

  std::uint32_t batch = 0;
  std::uint32_t threads = 0;
  bool indexed = true;
  bool watch = true;
  std::uint32_t poll_ms = 0;
  std::uint32_t recheck_ms = 0;
  bool auto_prune = false;

  // Differs between settings that would summarise the same file differently.
  std::uint64_t fingerprint = 0;

  [[nodiscard]] std::string index() const { return state + "/index"; }
  [[nodiscard]] std::string trash() const { return state + "/trash"; }
};

// Throws BH_ERROR_CONFIG.
Settings read_settings(const Config& config, std::string_view home);

} // namespace bulkhead::sessions
