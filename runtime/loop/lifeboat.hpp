// The lifeboat carries locks, credentials and the stored report to the disk, even when the process
// has no descriptor left. Its work uses os/raw_file.hpp, runs no host or plugin code, and never
// waits for a lock. lifeboat_queue.hpp has the order in which work runs.
//
// One thread does the work, and a second stands by in case that work is slow. The second must exist
// beforehand, because only a thread of the lifeboat can start one that shares its descriptor table.
#pragma once

#include <condition_variable>
#include <list>
#include <mutex>

#include "loop/lifeboat_queue.hpp"
#include "os/lifeboat_threads.hpp"

namespace bulkhead {

// Any thread may call any of it, except that the lifeboat's own must not wait for it.
class Lifeboat : Pinned {
public:
  using Work = LifeboatQueue::Work;
  using Ticket = LifeboatQueue::Ticket;

  // `wake_descriptor`, if not -1, stays usable in the work, so that it can wake a loop.
  static Result<std::unique_ptr<Lifeboat>> launch(int wake_descriptor);

  // Runs the work that is still queued, and joins. Every ticket must have been collected.
  ~Lifeboat();

  // As `add`, `add_urgent` and `collect` of LifeboatQueue. A function that has run is destroyed on
  // the lifeboat too, so it may own files. An exception that escapes it is dropped.
  Ticket submit(Work work);
  bool submit_urgent(Work work);
  bool collect(Ticket ticket);

  // For the runtime's own work, which runs in order. `run` waits until the function has run.
  void post(std::function<void()> function);
  void run(const std::function<void()>& function);

  // Whether the file system has not answered for 2 s, so that this owner cannot work on this path.
  [[nodiscard]] bool is_hung(const std::string& owner, const std::string& path) const;

  // Waits until all work has run. Returns false if what is left is hung, or after 10 s. Then the
  // lifeboat must not be destroyed, which could wait for ever.
  bool drain();

  // How many files its work can have open at once.
  [[nodiscard]] std::size_t capacity() const { return threads_->capacity; }

  // Set if it has to make do with spare descriptors in the process's own table: why, and what that
  // means. Another thread can take a spare while it is free, and a fork inherits the spares.
  [[nodiscard]] const std::optional<Error>& fallback() const { return threads_->fallback; }

private:
  using Lock = std::unique_lock<std::mutex>;
  using Threads = std::list<std::thread>;

  Lifeboat() = default;

  // These are called with the mutex held.
  void wake_a_thread();
  void provide_standby();
  bool run_next(Lock& lock);
  void wait_for_work(Lock& lock);
  [[nodiscard]] bool is_over() const { return closing_ && !queue_.has_waiting(); }

  // `self` is absent for the first thread, which stays until the end.
  void serve(std::optional<Threads::iterator> self);

  mutable std::mutex mutex_; // guards all below it but `threads_`
  LifeboatQueue queue_;
  std::condition_variable work_arrived_;
  std::condition_variable standby_needed_;
  std::condition_variable went_idle_;
  std::size_t idle_ = 1;     // threads that run no work
  std::size_t sleeping_ = 0; // of those, the ones that wait for `work_arrived_`
  bool has_standby_ = false;
  bool standby_polls_ = false;
  bool closing_ = false;
  Threads others_;
  std::thread ended_; // the last thread that was no longer needed, which someone has to join
  std::unique_ptr<os::LifeboatThreads> threads_;
};

} // namespace bulkhead
