// A pool's template: a helper that has loaded the library, and never starts it. It stands for one
// version of the pool's code and entry, and can give that code to others when its file is replaced.
//
// Where that is safe it forks the instances, which costs a small part of starting a helper. They
// then share its warden and its filter. So it is only for a sandbox that lets it have no children
// and no network, and a library that leaves nothing behind when it is loaded. Otherwise each
// instance is a helper of its own.
#pragma once

#include <map>

#include "isolation/pool/member.hpp"

namespace bulkhead {

class PoolTemplate final : public PoolMember {
public:
  PoolTemplate(const HelperOptions& options, Plugin& pool, PluginConfig entry,
               std::shared_ptr<const KeptCode> code, RunQueue& pools_queue, Task& review);
  ~PoolTemplate() override;

  // It has loaded, and it is known how instances are made.
  [[nodiscard]] bool is_ready() const { return stage() == Stage::loaded && forks_.has_value(); }
  [[nodiscard]] bool forks() const { return forks_.value_or(false); }

  // Whether an instance that is made now would run its code. If not yet, it has begun to fetch
  // that, and a review follows.
  Result<bool> prepare_instance();

  // Whether an instance that has been loaded from the entry's file has got another one.
  [[nodiscard]] bool differs_from(const Plugin& instance) const;

  std::unique_ptr<IsolatedModule> make_instance_module(Plugin& instance, HelperObserver& observer);

  // As in RemoteProcess. It comes before a fetch of its own.
  void fetch_code(std::uint64_t size, RemoteProcess::Fetched fetched);
  void cancel_fetch();

  // Takes the steps that are a template's own. It comes before `advance`.
  void attend_to_instances();

private:
  class ForkedProcess;
  enum class Fetch : std::uint8_t { none, own, for_upgrade };

  std::unique_ptr<IsolatedModule> make_module() override;
  void call_sent(bh_handle) override {}
  bool received(const Frame& frame) override;
  [[nodiscard]] bool has_timed_call() const override { return false; }
  void helper_lost(bool) override {}
  void instance_exceeded(const WardenNote& note) override;

  [[nodiscard]] bool may_fork() const;
  [[nodiscard]] bool file_has_changed() const;
  Result<os::Spawned> fork(Plugin& instance);
  void instance_ended(const Frame& frame);

  const HelperOptions& options_;
  std::shared_ptr<const KeptCode> code_; // null while the entry's file is still that code
  std::optional<bool> forks_;
  bool has_asked_ = false;
  Fetch fetch_ = Fetch::none;
  std::optional<Error> cannot_fetch_;
  std::uint64_t last_fork_ = 0;
  std::map<std::uint64_t, ForkedProcess*> forked_; // that have not ended, by their numbers
  std::map<std::string, WardenNote> exceeded_;     // by process id
};

} // namespace bulkhead
