// A job whose code is a plugin's: what ext/work.h calls `bh_job`.
#pragma once

#include <bulkhead/cpp/callback.hpp>
#include <bulkhead/ext/work.h>

#include "fs/job_files.hpp"
#include "services/lent_files.hpp"
#include "services/party.hpp"
#include "work/job.hpp"

struct bh_job final : bulkhead::Job {
public:
  bh_job(bulkhead::Compartment& owner, std::uint32_t descriptors, std::uint32_t wait_ms,
         bh_job_fn function, bh_done_fn done, void* user)
      : Job(owner), descriptors_(descriptors), wait_ms_(wait_ms), function_(function), done_(done),
        user_(user), observer_(owner.shared().job_observer) {
    if (bulkhead::Party& party = bulkhead::as_party(owner); party.has_loans()) {
      lent_ = party.loans().files_of(call());
    }
    if (observer_ != nullptr) {
      observer_->job_added(call());
    }
    count(1);
  }

  void start() { submit(bulkhead::SlotKind::job, descriptors_, wait_ms_); }

  // How many descriptors the job may have open.
  [[nodiscard]] std::uint32_t descriptors() const { return descriptors_; }

  // For its own thread, while it runs.
  [[nodiscard]] bulkhead::JobFiles& files() const { return *files_; }

  [[nodiscard]] bool is_own_thread() const {
    return thread_.load(std::memory_order_relaxed) == std::this_thread::get_id();
  }

private:
  bulkhead::Result<void> work() override {
    thread_ = std::this_thread::get_id();
    bulkhead::JobFiles files(*this, descriptors_);
    files_ = &files;
    const bulkhead::FlightRecorder::JobScope recorded(owner().shared().flight, owner().id());
    const std::size_t began = observer_ != nullptr ? observer_->job_began(call()) : 0;
    bulkhead::Result<void> result = bh::detail::result_of([this] { function_(user_, this); });
    if (observer_ != nullptr) {
      observer_->job_returned(began);
    }
    return result;
  }
  void deliver(const bh_error* error) override { done_(user_, error); }
  void dispose() override {
    count(-1);
    if (observer_ != nullptr) {
      observer_->job_removed(call());
    }
    Job::dispose();
  }
  void count(int change) const {
    if (auto* const observer = owner().observer()) {
      observer->count_jobs(change);
    }
  }

  std::uint32_t descriptors_;
  std::uint32_t wait_ms_;
  bh_job_fn function_;
  bh_done_fn done_;
  void* user_;
  bulkhead::JobObserver* observer_;

  // Its call may be abandoned at any time, and the numbers must not pass to other files meanwhile.
  bulkhead::LentFiles lent_;
  bulkhead::JobFiles* files_ = nullptr;
  std::atomic<std::thread::id> thread_;
};
