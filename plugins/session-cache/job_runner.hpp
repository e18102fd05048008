// Runs the plugin's jobs, and brings their changes of the inventory to the report. For the loop
// thread.
#pragma once

#include <bulkhead/cpp/quota.hpp>
#include <bulkhead/cpp/task.hpp>

#include "session-cache/files/file_rules.hpp"
#include "session-cache/service/status.hpp"

namespace bulkhead::sessions {

using bh::Task;

struct JobOptions {
  std::uint32_t slots = 1;
  std::uint32_t wait_ms = 1000;
  bool urgent = false; // a caller waits for it
};

class JobRunner {
public:
  using Work = std::function<Result<>(JobFiles&)>;

  JobRunner(Cache& cache, Status& status) : cache_(cache), status_(status) {}

  Task<> run(const Work& work, JobOptions options);

  // Publishes the progress of a long piece of work until the Resource is destroyed.
  bh::Resource publish_progress(std::string name, const Progress& progress) const;

  [[nodiscard]] std::uint32_t available_slots() const {
    return bh::Quota(cache_.context).usage().available;
  }
  [[nodiscard]] bool has_running_job() const { return running_ != 0; }
  [[nodiscard]] std::uint64_t now_ms() const { return cache_.context.now_ns() / 1'000'000; }

private:
  Cache& cache_;
  Status& status_;
  std::atomic<std::uint32_t> running_ = 0;
};

} // namespace bulkhead::sessions
