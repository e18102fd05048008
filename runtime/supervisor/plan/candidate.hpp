// What the plan is told of one entry of the config.
#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "config/sandbox_grants.hpp"
#include "supervisor/manifest/manifest.hpp"

namespace bulkhead {

// A service that is a plugin's, also while that plugin is down.
struct ServiceClaim {
  std::string service;
  bool is_shared = false;

  bool operator==(const ServiceClaim&) const = default;
};

// How much the config says for a plugin. Where two want one service, an earlier kind wins.
enum class Standing : std::uint8_t {
  listed,
  from_folder_with_entry,
  listed_but_disabled, // a replacement needs an entry
  from_folder,
  gone // it has been removed, or is from a folder and disabled
};

struct Candidate {
  [[nodiscard]] bool has_held(std::string_view service) const {
    return std::ranges::count(claims, service, &ServiceClaim::service) != 0;
  }

  std::string_view id;
  const Manifest* manifest = nullptr; // null if it is not loaded
  std::span<const std::string> needs; // ids
  bool required = false;
  bool disabled = false;
  bool failed = false;
  bool running = false; // what it has, it keeps
  std::uint32_t reserve = 0;
  bool isolated = false;   // its reserve is for its helper, which it needs even to be loaded
  bool has_helper = false; // that it keeps too
  bool unknown = false;    // its manifest is on its way
  std::span<const ServiceClaim> claims{}; // from the last plan that knew its manifest

  // From its entry.
  std::span<const std::string> wants{};
  std::span<const std::string> shared{};
  const std::map<std::string, std::string>* bind = nullptr;
  std::int32_t rank = 0;
  Standing standing = Standing::listed;
  std::string_view library{};             // its path
  const SandboxGrants* sandbox = nullptr; // null if it has none
  bool takes_credentials = false;         // in its `env`
};

} // namespace bulkhead
