// An operation that blocks. It waits for its descriptor slots, then for a place among its plugin's
// `max_jobs`, and then runs on a thread of the pool.
#pragma once

#include <atomic>

#include "compartment/compartment.hpp"

namespace bulkhead {

class Job : public Operation, public Link<Job> {
public:
  // Set when the job is cancelled while it runs. [any thread]
  [[nodiscard]] bool interrupted() const { return interrupted_.load(std::memory_order_relaxed); }

  ~Job() override { --owner().usage.unfinished_jobs; }

  void cancel() override;

protected:
  explicit Job(Compartment& owner)
      : Operation(owner), request_(owner.quota), call_(owner.shared().serving) {
    ++owner.usage.unfinished_jobs;
  }

  // As in SharedParts::serving.
  [[nodiscard]] std::uint64_t call() const { return call_; }

  // Call it from `start`.
  void submit(SlotKind purpose, std::uint32_t descriptors, std::uint32_t wait_ms);

  // Runs on a thread of the pool. Its result, or its exception, completes the operation.
  virtual Result<void> work() = 0;

  // Back on the loop, before the completion is queued. Take from `slots` what stays open: the rest
  // is given back.
  virtual void worked(Result<void> result) { finish(std::move(result)); }

  void run() override;

  Slots slots;

private:
  struct Queue;
  static void advance(Queue& queue);
  void launch(Queue& queue);

  SlotRequest request_;
  std::uint64_t call_;
  Result<void> result_;
  bool running_ = false;
  bool undelivered_ = false; // counted in its queue's `undelivered`
  std::atomic<bool> interrupted_ = false;
};

} // namespace bulkhead
