// What the key `sandbox` grants to a plugin. docs/guides/sandbox.md has the meaning of each member.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace bulkhead {

// A path that begins so is below the host's home, which a config cannot know.
inline constexpr std::string_view home_in_grants = "$BULKHEAD_HOME";

inline constexpr std::size_t most_grants_of_a_kind = 128;
inline constexpr std::size_t longest_grant = 1024;

struct SandboxGrants {
  // A path is absolute, or begins with home_in_grants. It keeps a final slash.
  std::vector<std::string> read;
  std::vector<std::string> write;
  std::vector<std::string> modules;

  // The text of a NetworkGrant, or a path. `listen` has no hosts.
  std::vector<std::string> connect;
  std::vector<std::string> listen;

  // A name, or the beginning of one followed by `*`.
  std::vector<std::string> env;
  std::vector<std::string> services;
  std::vector<std::string> topics;
  std::vector<std::string> provides;

  bool spawn = false;
  bool monitor = false;
  bool best_effort = false;
  bool explain = false;

  bool operator==(const SandboxGrants&) const = default;
};

// `place` is a path, or the text of a NetworkGrant.
bool is_place_granted(const std::vector<std::string>& places, std::string_view place);

// `name` may itself end in `*`. Then all that it stands for must be granted.
bool is_granted(const std::vector<std::string>& patterns, std::string_view name);

// A grant of `name` covers `name@id` too, and every version.
bool is_service_granted(const SandboxGrants& grants, std::string_view address);

// What both grant. `explain` is that of the first.
SandboxGrants common_grants(const SandboxGrants& one, const SandboxGrants& other);

} // namespace bulkhead
