// The config, as docs/reference/config.md describes it. A member's initial value is the default of
// its key in keys.cpp.
#pragma once

#include <bulkhead/context.h>

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/rare.hpp"
#include "base/result.hpp"
#include "config/sandbox_grants.hpp"

namespace bulkhead {

class SettingPlaces;

inline constexpr std::size_t longest_id = 128;
inline constexpr std::size_t most_plugins = 100'000;

inline bool fits_in_id(char letter) {
  return static_cast<unsigned char>(letter) > ' ' && letter != 0x7F;
}

// Why a plugin must not start: something that may restrict it could not be applied.
struct HeldBack {
  std::string reason;
  std::string fix;

  bool operator==(const HeldBack&) const = default;
};

// The key `isolation`. With `automatic` a plugin runs in the host until it has done harm there.
enum class Isolation : std::uint8_t { none, automatic, process };

// A plugin with any of these is a pool. In each, 0 stands for `off`.
struct PoolSettings {
  static constexpr std::uint32_t most_instances = 256;
  static constexpr std::uint32_t most_concurrency = 4096;
  static constexpr std::uint32_t one_for_each_core = UINT32_MAX;

  std::uint32_t instances = 0;
  std::uint32_t concurrency = 0;
  std::uint32_t recycle_calls = 0;
  std::uint64_t recycle_memory = 0;
  std::uint32_t call_timeout_ms = 0;

  explicit operator bool() const { return *this != PoolSettings(); }
  [[nodiscard]] bool recycles() const { return recycle_calls != 0 || recycle_memory != 0; }

  // With the defaults filled in.
  [[nodiscard]] std::uint32_t size() const;
  [[nodiscard]] std::uint32_t calls_at_once() const {
    return concurrency != 0 ? concurrency : instances != 0 ? 1 : most_concurrency;
  }

  bool operator==(const PoolSettings&) const = default;
};

// The key `run`.
struct ProgramCommand {
  std::vector<std::string> command;
  std::string directory; // absolute: where it runs, and where its relative paths start

  bool operator==(const ProgramCommand&) const = default;
};

// A value of the key `env`.
struct Variable {
  std::string text; // the value, or the name of a credential
  bool is_credential = false;

  bool operator==(const Variable&) const = default;
};

using Variables = std::map<std::string, Variable>;

// A change of any of these restarts the plugin.
struct PluginSettings {
  std::string use;    // as written; for a program, the first word of its command
  std::string path;   // absolute, if `use` is a library
  std::string sha256; // in lower case; empty if the library is not pinned
  Rare<ProgramCommand> program;
  std::string python; // an absolute path or a name on the PATH; empty for the host's choice
  Variables env;
  Isolation isolation = Isolation::none;
  std::optional<std::uint32_t> reserve;
  std::optional<std::uint32_t> limit;
  std::vector<std::string> needs;
  std::vector<std::string> wants;
  std::vector<std::string> shared;
  std::map<std::string, std::string> bind; // from a service to the id of its provider
  Value config = bh::map();
  std::uint32_t max_jobs = 4;
  std::uint32_t max_children = 16;
  std::uint64_t memory_limit = 0;
  std::uint32_t cpu_percent = 0; // of one core; 0 for no limit
  Rare<SandboxGrants> sandbox;
  std::uint32_t heartbeat_timeout_ms = 5000;
  PoolSettings pool;
  Rare<HeldBack> held_back;

  [[nodiscard]] bool isolated() const { return isolation == Isolation::process; }
  [[nodiscard]] bool is_python() const { return path.ends_with(".py"); }
  [[nodiscard]] bool is_built_in() const { return path.empty() && !program; }
  [[nodiscard]] bool takes_credentials() const {
    return std::ranges::any_of(env, [](const auto& each) { return each.second.is_credential; });
  }

  bool operator==(const PluginSettings&) const = default;
};

enum class Restart { never, on_failure, always };

// The restrictions that an entry has said its library does without, whatever its folder says.
struct Waivers {
  bool sandbox = false;
  bool memory_limit = false;
  bool cpu_limit = false;
  bool recycle = false;
  bool call_timeout = false;
};

// What may change without a restart.
struct PluginPolicy {
  bool required = false;
  bool disabled = false;
  bool disabled_by_operator = false; // and not by its entry
  std::uint32_t start_timeout_ms = 10'000;
  std::uint32_t stop_timeout_ms = 5000;
  Restart restart = Restart::never;
  std::optional<std::uint32_t> max_restarts;
  std::uint32_t restart_delay_ms = 100;
  std::int32_t rank = 0;
  bool starts_on_demand = false;
  std::uint32_t idle_timeout_ms = BH_FOREVER; // which stands for `off`
  std::uint32_t hold_calls_ms = BH_FOREVER;   // likewise
  bh_log_level log_level = 0;                 // 0 for the host's
  std::string place; // such as "bulkhead.yaml:21"; empty if it is not from a file
  std::shared_ptr<const SettingPlaces> setting_places; // null if no layer has a `config` for it
  Waivers waivers;
  bool discovered = false;
  bool has_entry = false;           // one that a folder has brought may have none
  bool from_optional_layer = false; // in part or whole

  [[nodiscard]] bool holds_calls() const { return hold_calls_ms != BH_FOREVER; }
  [[nodiscard]] std::uint32_t restart_limit() const {
    return max_restarts.value_or(restart == Restart::always ? UINT32_MAX : 5);
  }
};

struct PluginConfig {
  std::string id;
  PluginSettings settings;
  PluginPolicy policy;
};

// A part of the config that was left out. It makes the boot degraded.
struct ConfigWarning {
  std::string code;
  Error error;
};

// Something that was skipped, and may well be meant so. It becomes an event of the report.
struct ConfigNote {
  std::string code;
  std::string message;
};

struct PluginFolder {
  std::string path; // a real one
  PluginConfig defaults;
  std::set<std::string> names{}; // the paths by which the config has it
};

struct LayerFile {
  std::string path; // absolute
  bool is_missing = false;
};

struct Config {
  std::optional<std::uint32_t> ceiling;
  std::optional<std::uint32_t> host_headroom;
  bool continue_on_required_failure = false;
  std::uint32_t watchdog_ms = 2000;
  std::vector<PluginConfig> plugins;

  // By id, the libraries in plugin folders that got no entry. A layer may still ask for one.
  std::map<std::string, PluginConfig> skipped_libraries;

  std::vector<PluginFolder> folders;
  std::vector<LayerFile> files;

  // As written, where credentials may be kept according to an entry that is not in force.
  std::set<std::string> other_credentials_files;

  std::vector<ConfigWarning> warnings;
  std::vector<ConfigNote> notes;
  std::shared_ptr<Config> fallback; // without its optional layers, if it has any
};

} // namespace bulkhead
