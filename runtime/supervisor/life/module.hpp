// Where a plugin's code is: linked in, in a library, or in a helper process.
#pragma once

#include <bulkhead/ext/quota.h>

#include <functional>
#include <memory>
#include <optional>
#include <unordered_map>

#include "config/config.hpp"
#include "stream/kept_listeners.hpp"
#include "supervisor/life/cause.hpp"
#include "supervisor/manifest/manifest.hpp"

namespace bulkhead {

class Plugin;

// What a helper has last said of itself.
struct HelperUsage {
  bh_quota_usage descriptors{};
  std::uint32_t operations = 0;
  std::uint32_t jobs = 0;
  std::uint64_t cpu_ns = 0;
  std::uint64_t memory_bytes = 0;
};

// What goes from one instance to the next in an upgrade.
struct Handover {
  Value state;
  std::vector<KeptListener> listeners;
  Slots slots{}; // for the listeners, while they are in this process
};

// One of these serves one instance, from its load to its end. Only one that an upgrade has kept is
// loaded again.
class Module : Pinned {
public:
  virtual ~Module() = default;

  // Answers with Plugin::loaded, now or later, unless it is ended first.
  virtual void load() = 0;

  virtual Result<void*> create(const Manifest& manifest) = 0;

  // Destroys the instance, if there is one. Its compartment has closed.
  virtual void end() = 0;

  // As in Party and InstanceObserver.
  virtual void sender_paused(SenderId, bool) {}
  virtual void log_level_changed(bh_log_level) {}

  // The runtime is being abandoned without a teardown. Nothing of the plugin's should outlive that.
  virtual void kill() noexcept {}

  // ---- For an upgrade. Only a module in a helper has them. ----

  // The running instance stops accepting clients, and is asked for its state. `go_on` undoes that,
  // and `saved` is not called after it.
  using Saved = std::function<void(Result<Handover>)>;
  virtual void save(Saved) {}
  virtual void go_on() {}

  // Its process is to outlive the instance, with the library loaded.
  virtual void keep_process() {}
  [[nodiscard]] virtual bool has_kept_process() const { return false; }

  // `ended` follows later, once `has_kept_process` is false.
  virtual void end_kept_process(std::function<void()>) {}

  // Nothing if the plugin runs in this process.
  [[nodiscard]] virtual std::optional<HelperUsage> remote_usage() const { return std::nullopt; }

  // The process that the plugin runs in, if it is not this one.
  [[nodiscard]] virtual std::uint32_t remote_process() const { return 0; }
};

// Gives the manifest of a plugin in Python, or null and the error.
using ScriptLoader = const bh_plugin* (*)(const char* path, bh_error* error);

// The plugins that a config can `use` by name.
class Catalog {
public:
  Result<void> add(const bh_plugin* plugin, bool bundled);

  [[nodiscard]] Result<SharedManifest> find(const std::string& name) const;

  // Whether the name is that of a plugin which the host linked in, and no helper has.
  [[nodiscard]] bool is_hosts_own(const std::string& name) const;

  // Only a helper that Python runs has one.
  ScriptLoader load_script = nullptr;

private:
  struct Entry {
    SharedManifest manifest;
    bool bundled;
  };

  std::unordered_map<std::string, Entry> entries_;
};

std::unique_ptr<Module> make_local_module(Plugin& plugin, const Catalog& catalog);

// For a library that this process has loaded already. It does not look at the file.
std::unique_ptr<Module> make_local_module(Plugin& plugin, const Catalog& catalog, Manifest known);

} // namespace bulkhead
