// One instance of a pool, with the calls that it has.
//
// A call keeps its place until the helper has answered, also if its caller has stopped waiting: the
// work goes on until then. Its `call_timeout` does too.
#pragma once

#include <map>

#include "isolation/pool/template.hpp"

namespace bulkhead {

class Call;

class PoolInstance final : public PoolMember {
public:
  // `place_freed` is deferred on `pools_queue` when a call has ended.
  PoolInstance(Plugin& pool, PoolTemplate& source, RunQueue& pools_queue, Task& review,
               Task& place_freed);

  [[nodiscard]] PoolTemplate& source() const { return source_; }

  // A spare has been loaded, and is not started until another has gone.
  [[nodiscard]] bool is_spare() const { return !is_wanted_; }
  void want() { is_wanted_ = true; }

  // Once it has loaded: whether the file was replaced meanwhile. Only the first answer can be yes.
  bool has_other_code() { return !std::exchange(is_checked_, true) && source_.differs_from(*this); }

  [[nodiscard]] bool is_up() const {
    return stage() == Stage::running && !is_dismissed() && !isolated()->is_doomed();
  }

  [[nodiscard]] bool takes_calls() const;
  [[nodiscard]] bool has_room_for_files_of(const Call& call);
  void serve(Call& call);
  [[nodiscard]] std::size_t calls() const { return calls_.size(); }

  // It gets no more calls, or does again.
  void set_draining(bool draining) { is_draining_ = draining; }

  // By `recycle`.
  [[nodiscard]] bool is_worn_out() const;

  [[nodiscard]] bool has_started() const { return started_ns_ != 0; }
  [[nodiscard]] std::uint64_t started_ns() const { return started_ns_; }
  void note_start() { started_ns_ = loop().now_ns(); }

  // Whether it has answered a call since this was last asked.
  bool take_progress() { return std::exchange(has_answered_, false); }

  // Whether it had begun a call, and not answered it, when it was lost or gave up.
  [[nodiscard]] bool has_ended_in_call() const { return has_ended_in_call_; }

  [[nodiscard]] const char* state() const;

  // Adds the calls that it still works on, and that nobody waits for.
  void list_abandoned(std::vector<CallRecord>& records) const;

private:
  struct GivenCall {
    GivenCall(PoolInstance& instance, bh_handle call);

    std::uint32_t number; // among all that the instance was given
    bool has_begun = false;
    Timer timeout;
    Rare<CallRecord> abandoned;

    // The loop's count of callbacks, if at its timeout the loop was at work on something else.
    std::optional<std::uint64_t> callbacks_at_timeout;
  };

  std::unique_ptr<IsolatedModule> make_module() override;
  void about_to_fail() override;
  void call_sent(bh_handle call) override;
  bool received(const Frame& frame) override;
  [[nodiscard]] bool has_timed_call() const override;
  void helper_lost(bool has_said_all) override;
  void instance_exceeded(const WardenNote&) override {}
  void request_abandoned(bh_handle request, const Call& call) noexcept override;
  void start_timeout_of(GivenCall& call) const;
  void timed_out(bh_handle handle, GivenCall& call);
  [[nodiscard]] CallRecord as_of_now(CallRecord record) const;

  PoolTemplate& source_;
  RunQueue& pools_queue_;
  Task& place_freed_;
  std::map<bh_handle, GivenCall> calls_;
  Rare<CallRecord> fatal_call_; // an abandoned one, in which the helper is ending
  std::uint32_t calls_given_ = 0;
  std::uint64_t started_ns_ = 0;
  bool is_wanted_ = false;
  bool is_checked_ = false;
  bool is_draining_ = false;
  bool has_answered_ = false;
  bool has_ended_in_call_ = false;
};

} // namespace bulkhead
