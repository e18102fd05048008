// Gets the manifest of a plugin without starting it, and without running its code in this process.
//
// The plan needs that for a plugin that starts on demand in a helper, and for an optional one in
// safe mode. A dry run needs it for all, and an upgrade for the new library. The manifest comes
// from the catalog, from the cache, or from a helper that loads the library and exits.
//
// A program gives its description only while it runs. So for that, and for an upgrade, it is
// started on trial: beside any instance of its entry, and without getting a call.
#pragma once

#include <list>

#include "supervisor/manifest/manifest_cache.hpp"
#include "supervisor/placement/isolator.hpp"
#include "supervisor/placement/start_queue.hpp"

namespace bulkhead {

class ManifestSource : Pinned {
  class Reader;

public:
  enum class Purpose : std::uint8_t {
    plan,
    dry_run,     // a sandbox is to be shown as a helper finds it
    description, // a program is to run
    upgrade      // the library must be shown to load now
  };

  struct Answer {
    SharedManifest manifest; // there may be one despite a failure, if only the settings are wrong
    std::optional<Cause> failure{};
    std::optional<bh_file_info> file{};
    std::optional<SandboxRecord> sandbox{}; // if a helper has read it
  };

  // The entry that it is about must outlive it. Destroying it calls the reading off.
  struct Entry {
    const std::string& id;
    const PluginSettings& settings;
    const PluginPolicy& policy;
  };

  class Query final : Task {
  public:
    // `answered` is called later, unless there is an answer at once. It must only queue a task.
    Query(ManifestSource& source, Entry entry, Purpose purpose, StartQueue::Attempt attempt,
          std::function<void()> answered);
    ~Query();

    // Like destroying it, but `answered` tells when its helper has gone.
    void call_off();
    [[nodiscard]] bool has_helper() const { return reader_ != nullptr; }

    // Once there is one, no helper is left.
    std::optional<Answer> answer;

  private:
    friend class ManifestSource;
    void run() override;

    ManifestSource& source_;
    const Entry entry_;
    const Purpose purpose_;
    std::function<void()> answered_;
    std::unique_ptr<StartQueue::Turn> turn_;
    Reader* reader_ = nullptr;
    bool is_called_off_ = false;
  };

  // `helper_ended` is called after each, also if its query has been called off.
  ManifestSource(const PluginParts& parts, const Catalog& catalog, Isolator& isolator,
                 StartQueue& start_queue, std::function<void()> helper_ended);
  ~ManifestSource();

  void use_home(const std::string& home) { cache_.use_home(home); }
  void store_cache() { cache_.store(); }

  // A program that runs has given a new description.
  void update(const Entry& entry, const Manifest& manifest);

  // A manifest, or null if it cannot be had without running the plugin's code.
  [[nodiscard]] Result<SharedManifest> peek(const PluginSettings& settings) const;

  // For a stop.
  [[nodiscard]] bool is_busy() const;
  [[nodiscard]] bool any_stuck() const;
  void kill_helpers() noexcept;

private:
  [[nodiscard]] std::optional<Answer> find_known(const Entry& entry, Purpose purpose);
  [[nodiscard]] std::optional<Answer> find_known_program(const Entry& entry, Purpose purpose);
  [[nodiscard]] std::string cache_key(const Entry& entry,
                                      const std::optional<bh_file_info>& library) const;
  void remember(const Reader& reader);
  void store_cache_soon();
  void advance_readers();

  const PluginParts& parts_;
  const Catalog& catalog_;
  Isolator& isolator_;
  StartQueue& start_queue_;
  std::function<void()> helper_ended_;
  ManifestCache cache_;
  Timer next_store_{parts_.shared.loop.timers(), [this] { cache_.store(); }};
  RunQueue queue_ = parts_.shared.loop.make_queue(no_sender);
  FunctionTask advance_{[this] { advance_readers(); }};
  std::list<Reader> readers_;
};

} // namespace bulkhead
