#include "loop/lifeboat.hpp"

#include <future>
#include <utility>

namespace bulkhead {
namespace {

using LifeboatClock = std::chrono::steady_clock;

// While work waits behind other work, the standby thread looks this often whether that is slow.
constexpr std::chrono::milliseconds standby_interval{10};

constexpr std::chrono::seconds longest_drain{10};

} // namespace

Result<std::unique_ptr<Lifeboat>> Lifeboat::launch(int wake_descriptor) {
  auto threads = os::LifeboatThreads::start(wake_descriptor);
  if (!threads) {
    return threads.error();
  }
  std::unique_ptr<Lifeboat> self(new Lifeboat);
  self->threads_ = *std::move(threads);
  self->threads_->run_on_first([lifeboat = self.get()] { lifeboat->serve(std::nullopt); });
  return self;
}

Lifeboat::~Lifeboat() {
  {
    const Lock lock(mutex_);
    closing_ = true; // from here on no thread starts, and none changes `others_` or `ended_`
  }
  work_arrived_.notify_all();
  standby_needed_.notify_all();
  for (std::thread& thread : others_) {
    thread.join();
  }
  if (ended_.joinable()) {
    ended_.join();
  }
  threads_.reset();
}

Lifeboat::Ticket Lifeboat::submit(Work work) {
  const Lock lock(mutex_);
  const auto ticket = queue_.add(std::move(work));
  wake_a_thread();
  return ticket;
}

bool Lifeboat::submit_urgent(Work work) {
  const Lock lock(mutex_);
  const bool went_ahead = queue_.add_urgent(std::move(work));
  wake_a_thread();
  return went_ahead;
}

bool Lifeboat::collect(Ticket ticket) {
  const Lock lock(mutex_);
  const bool withdrawn = queue_.collect(ticket);
  wake_a_thread();
  return withdrawn;
}

void Lifeboat::post(std::function<void()> function) {
  const Lock lock(mutex_);
  queue_.add_and_forget({"", "", std::move(function)});
  wake_a_thread();
}

void Lifeboat::run(const std::function<void()>& function) {
  const auto packaged = std::make_shared<std::packaged_task<void()>>(std::cref(function));
  const std::future<void> finished = packaged->get_future();
  post([packaged] { (*packaged)(); });
  finished.wait();
}

bool Lifeboat::is_hung(const std::string& owner, const std::string& path) const {
  const Lock lock(mutex_);
  return queue_.is_hung(owner, path, LifeboatClock::now());
}

bool Lifeboat::drain() {
  const auto deadline = LifeboatClock::now() + longest_drain;
  // The margin gives the standby thread time to begin the work that waited behind the hung one.
  const auto patience = LifeboatQueue::hung_after + 10 * standby_interval;
  Lock lock(mutex_);
  while (queue_.has_waiting() || queue_.has_running()) {
    const bool was_hung =
        queue_.has_running() && !queue_.runs_younger_than(patience, LifeboatClock::now());
    if (LifeboatClock::now() >= deadline || (was_hung && !queue_.has_waiting())) {
      return false;
    }
    // Waiting work may be just about to begin. If it has not after a while, it is behind hung work.
    if (went_idle_.wait_for(lock, 10 * standby_interval) == std::cv_status::timeout && was_hung &&
        queue_.has_running() && !queue_.runs_younger_than(patience, LifeboatClock::now())) {
      return false;
    }
  }
  return true;
}

// A thread that is at work takes the next piece by itself. So while it is not slow, it is enough
// that the standby thread polls, and a burst of work wakes that thread once in an interval.
void Lifeboat::wake_a_thread() {
  if (!queue_.has_waiting()) {
    return;
  }
  if (sleeping_ != 0 &&
      !queue_.runs_younger_than(LifeboatQueue::slow_after, LifeboatClock::now())) {
    work_arrived_.notify_one();
  }
  if (queue_.has_running() && !std::exchange(standby_polls_, true)) {
    standby_needed_.notify_one();
  }
}

// If no thread can be started, work waits for those that there are.
void Lifeboat::provide_standby() {
  if (has_standby_ || closing_) {
    return;
  }
  if (idle_ != 0) {
    return work_arrived_.notify_one();
  }
  try {
    Threads made(1);
    Result<std::thread> thread =
        threads_->start_another([this, self = made.begin()] { serve(self); });
    if (thread) {
      made.front() = *std::move(thread);
      others_.splice(others_.end(), made);
      ++idle_;
    }
  } catch (const std::bad_alloc&) { // as if the system had refused the thread
  }
}

bool Lifeboat::run_next(Lock& lock) {
  std::optional<LifeboatQueue::Begun> begun = queue_.begin_next(LifeboatClock::now());
  if (!begun) {
    return false;
  }
  --idle_;
  provide_standby();
  wake_a_thread();
  lock.unlock();
  try {
    begun->function();
  } catch (...) { // there is no caller to report it to, and it must not end the host
  }
  begun->function = nullptr;
  lock.lock();
  ++idle_;
  queue_.finish(begun->ticket);
  return true;
}

void Lifeboat::wait_for_work(Lock& lock) {
  if (has_standby_ || (sleeping_ == 0 && !queue_.has_running())) {
    ++sleeping_;
    work_arrived_.wait(lock);
    --sleeping_;
    return;
  }
  has_standby_ = true;
  standby_needed_.wait(lock, [this] { return standby_polls_ || is_over(); });
  standby_needed_.wait_for(lock, standby_interval, [this] { return is_over(); });
  has_standby_ = false;
  standby_polls_ = queue_.has_waiting() &&
                   queue_.runs_younger_than(LifeboatQueue::hung_after, LifeboatClock::now());
}

void Lifeboat::serve(std::optional<Threads::iterator> self) {
  Lock lock(mutex_);
  while (true) {
    if (run_next(lock)) {
      continue;
    }
    went_idle_.notify_all();
    if (is_over()) {
      work_arrived_.notify_all();
      standby_needed_.notify_all();
      return;
    }
    if (self && has_standby_ && sleeping_ != 0 && !closing_) {
      --idle_;
      std::thread earlier = std::exchange(ended_, std::move(**self));
      others_.erase(*self);
      lock.unlock();
      if (earlier.joinable()) {
        earlier.join();
      }
      return;
    }
    wait_for_work(lock);
  }
}

} // namespace bulkhead
