// A plugin with `instances`, `concurrency`, `recycle` or `call_timeout`. docs/guides/pools.md has
// the rules.
//
// The supervisor sees one plugin, whose calls wait in a CallQueue. This module keeps the instances
// up, and gives each call to one that is free. The members change their stages in their own time,
// and each change leads to a `review`, which takes whatever step is due then.
#pragma once

#include "isolation/pool/rolling_upgrade.hpp"
#include "services/call_queue.hpp"

namespace bulkhead {

class PoolModule final : public Module, RemoteProcess, InstancePool {
public:
  PoolModule(const HelperOptions& options, Plugin& plugin, std::shared_ptr<const KeptCode> code);

  void load() override;
  Result<void*> create(const Manifest&) override { return static_cast<void*>(this); }
  void end() override {}
  void sender_paused(SenderId sender, bool paused) override;
  void log_level_changed(bh_log_level level) override;

  // For an upgrade that cannot go in turn. The first instance speaks for all.
  void save(Saved saved) override;
  void cancel_save() override;

  [[nodiscard]] std::optional<bh_file_info> earlier_file() const override;
  [[nodiscard]] RemoteProcess* remote() override { return this; }

private:
  // The pool's teardown waits for it, and so for all members.
  struct Lifetime final : Operation {
    explicit Lifetime(PoolModule& of) : Operation(of.plugin_), module(of) {}
    void cancel() override { module.begin_ending(); }
    void deliver(const bh_error*) override {}
    PoolModule& module;
  };

  [[nodiscard]] InstancePool* pool() override { return this; }
  [[nodiscard]] HelperUsage usage() const override;
  [[nodiscard]] std::uint32_t process_id() const override;
  void kill() noexcept override;
  void keep() override {} // the copy of its code is what it falls back to
  [[nodiscard]] bool is_kept() const override { return false; }
  void end_kept(std::function<void()>) override {}
  void fetch_code(std::uint64_t size, Fetched fetched) override;
  void cancel_fetch() override;

  [[nodiscard]] std::vector<Instance> instances() const override;
  [[nodiscard]] std::vector<CallRecord> abandoned_calls() const override;
  [[nodiscard]] bool forks() const override { return current_ != nullptr && current_->forks(); }
  void upgrade_in_turn(const PluginConfig& entry, Done done) override;
  void call_off_upgrade() override;

  static SharedManifest as_pools(const Manifest& members);
  void start(bh_handle request);
  void begin_ending();
  void review_soon() { queue_.push(review_); }
  void review();
  void review_templates();
  void review_instances();
  void template_has_failed(PoolTemplate& failed);
  void instance_has_started(PoolInstance& instance);
  void instance_has_failed(const PoolInstance& instance, const Cause& cause);
  void note_setback(const Cause& cause, bool of_start);
  void fill();
  PoolInstance* add_instance();
  void advance_upgrade();
  void update_self_report();
  void hand_out_calls();
  [[nodiscard]] PoolTemplate& wanted_template() const;
  [[nodiscard]] const Handover* handover_for_next_start() const;
  [[nodiscard]] std::uint32_t size() const { return plugin_.settings().pool.size(); }

  const HelperOptions& options_;
  Plugin& plugin_;
  std::shared_ptr<const KeptCode> code_; // until the template has it

  RunQueue queue_;
  FunctionTask review_{[this] { review(); }};
  FunctionTask hand_out_{[this] { hand_out_calls(); }};

  std::list<PoolTemplate> templates_; // two during an upgrade
  PoolTemplate* current_ = nullptr;
  std::list<PoolInstance> instances_;
  std::optional<RollingUpgrade> upgrade_;
  std::optional<CallQueue> waiting_; // while it runs
  PoolInstance* saving_ = nullptr;

  Lifetime* lifetime_ = nullptr;
  bh_handle start_request_ = BH_NO_HANDLE;
  std::uint64_t started_ = 0;
  bool is_ending_ = false;
  bool has_been_full_ = false;
  bool keeps_spare_ = false;

  // Of instances that could not start, or that ended outside a call.
  std::optional<Error> setback_;
  std::uint32_t setbacks_in_a_row_ = 0;
  std::uint32_t failed_starts_in_a_row_ = 0;
  Timer back_off_{plugin_.loop().timers(), [this] { review_soon(); }};
};

} // namespace bulkhead
