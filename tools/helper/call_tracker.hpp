// Knows which call each of a helper's threads works for. It keeps the CallBoard, prints the frames
// of the thread that has crashed or that the host asks about, and notices jobs that nobody waits
// for.
#pragma once

#include <map>

#include "isolation/call_board.hpp"
#include "supervisor/life/plugin.hpp"

namespace bulkhead::helper {

class CallTracker final : CallbackTracker::Observer, JobObserver, os::FaultObserver, Pinned {
public:
  class Owner {
  public:
    // Before a callback of the plugin's. `call` as in SharedParts::serving.
    virtual void callback_begins(std::uint64_t call) = 0;

    // The last job of a call that had been abandoned has ended.
    virtual void abandoned_call_has_ended(std::uint64_t call) = 0;

  protected:
    ~Owner() = default;
  };

  // From here on a crash prints its frames.
  explicit CallTracker(CallBoard& board) : board_(&board) {}

  void follow(Plugin& plugin, Owner& owner);

  // On the one thread of a process that has just been forked.
  void continue_after_fork(CallBoard& board);

  // Whether it was abandoned, and one of its jobs has not ended yet.
  [[nodiscard]] bool still_works_on(std::uint64_t call) const { return abandoned_.contains(call); }

private:
  void before_callback(Compartment& compartment) override;
  void after_callback(Compartment& compartment) override;
  std::size_t job_began(std::uint64_t call) override;
  void job_returned(std::size_t slot) override;
  void job_added(std::uint64_t call) override;
  void job_removed(std::uint64_t call) override;
  void call_abandoned(std::uint64_t call) override;
  void fault_began() override;
  void fault_recorded() override;
  std::optional<std::uint32_t> thread_to_examine() override;
  void check_abandoned_jobs();

  CallBoard* board_;
  Plugin* plugin_ = nullptr;
  Owner* owner_ = nullptr;
  std::uint32_t depth_ = 0; // of callbacks
  std::uint32_t loop_thread_ = os::thread_id();
  std::array<std::atomic<std::uint32_t>, CallBoard::most_jobs> job_threads_{};

  std::map<std::uint64_t, std::uint32_t> jobs_;      // how many each call has
  std::map<std::uint64_t, std::uint32_t> abandoned_; // of those: how many checks saw it running
  std::optional<Timer> next_check_;

  os::Fault fault_{};
  std::unique_ptr<os::FaultHandler> handler_ =
      os::FaultHandler::install(fault_, *this, os::FaultHandler::Owner::helper);
};

} // namespace bulkhead::helper
