// Where a plugin's code is: linked in, in a library, or in a helper process.
#pragma once

#include <bulkhead/ext/fs.h>

#include <functional>
#include <memory>
#include <optional>
#include <unordered_map>

#include "config/config.hpp"
#include "os/code_copy.hpp"
#include "stream/kept_listeners.hpp"
#include "supervisor/life/cause.hpp"
#include "supervisor/life/pinned_code.hpp"
#include "supervisor/manifest/manifest.hpp"

namespace bulkhead {

class Plugin;

// What a helper has last said of itself, or all those of a pool together. What only ever grows is
// added up in the plugin's Usage, and so outlasts them.
struct HelperUsage {
  std::uint32_t descriptors = 0;
  std::uint32_t operations = 0;
  std::uint32_t jobs = 0;
  std::uint64_t memory_bytes = 0;
};

// What has become of a pool's instances, over all the times that the plugin has run.
struct PoolCounts {
  std::uint64_t started = 0;
  std::uint64_t recycled = 0;
  std::uint64_t ended_in_calls = 0;
  std::uint64_t failed = 0; // to start, or outside a call
};

// What goes from one instance to the next in an upgrade or a move.
struct Handover {
  Value state;
  std::vector<KeptListener> listeners;
  Slots slots{}; // for the listeners, while they are in this process
};

class InstancePool;

// The process in which an isolated plugin runs. For a pool, that is its template.
class RemoteProcess {
public:
  // Null unless the plugin is a pool.
  [[nodiscard]] virtual InstancePool* pool() { return nullptr; }

  [[nodiscard]] virtual HelperUsage usage() const = 0;

  // 0 until it has said, and once it has ended.
  [[nodiscard]] virtual std::uint32_t process_id() const = 0;

  // Lines to put behind a cause, or nothing.
  [[nodiscard]] virtual std::string last_output() { return {}; }

  // Ends it and all that it has started, without asking the plugin.
  virtual void kill() noexcept = 0;

  // It is to outlive the instance, with the library loaded.
  virtual void keep() = 0;
  [[nodiscard]] virtual bool is_kept() const = 0;

  // `ended` follows later, once `is_kept` is false.
  virtual void end_kept(std::function<void()> ended) = 0;

  // Fetches the file that it has loaded, which has `size` bytes. `fetched` is not called after
  // `cancel_fetch`.
  using Fetched = std::function<void(Result<std::unique_ptr<os::CodeCopy>>)>;
  virtual void fetch_code(std::uint64_t size, Fetched fetched) = 0;
  virtual void cancel_fetch() = 0;

protected:
  ~RemoteProcess() = default;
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

  // Its instance has changed the description in its manifest.
  virtual void described(const Manifest&) {}

  // As in Party and InstanceObserver.
  virtual void sender_paused(SenderId, bool) {}
  virtual void log_level_changed(bh_log_level) {}

  // The running instance stops accepting clients, and is asked for its state. `cancel_save` undoes
  // that, and `saved` is not called after it.
  using Saved = std::function<void(Result<Handover>)>;
  virtual void save(Saved) {}
  virtual void cancel_save() {}

  // The file whose code it is going to load, unless that is whichever lies at the entry's path.
  [[nodiscard]] virtual std::optional<bh_file_info> earlier_file() const { return std::nullopt; }

  // Null if the plugin runs in this process.
  [[nodiscard]] virtual RemoteProcess* remote() { return nullptr; }
};

// Gives the manifest of a plugin in Python, or null and the error. Its text is at `source`.
// `imported` gets the other files that the manifest may depend on, as a list that ends in null.
using ScriptLoader = const bh_plugin* (*)(const char* path, const char* source, bh_error* error,
                                          const char* const** imported);

// The plugins that a config can `use` by name.
class Catalog {
public:
  Result<void> add(const bh_plugin* plugin, bool bundled);

  [[nodiscard]] Result<SharedManifest> find(const std::string& name) const;

  // Whether the name is that of a plugin which the host linked in, and no helper has.
  [[nodiscard]] bool is_hosts_own(const std::string& name) const;

  // Only a helper that Python runs has one.
  ScriptLoader load_script = nullptr;

  // Only in a helper: where its plugin's code is, if not at the entry's path.
  std::string code_copy;

  mutable PinnedLibraries pinned_libraries;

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

inline Cause cause_of_holding_back(const HeldBack& held) {
  return {CauseCode::config_invalid, CausePhase::config, {BH_ERROR_CONFIG, held.reason, held.fix}};
}

// Its load fails, with this cause.
std::unique_ptr<Module> make_failing_module(Plugin& plugin, Cause cause);

} // namespace bulkhead
