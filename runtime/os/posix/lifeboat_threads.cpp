#include "os/lifeboat_threads.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <system_error>

#include "os/error.hpp"
#include "os/posix/private_thread.hpp"
#include "os/posix/spare_descriptors.hpp"

namespace bulkhead::os {
namespace {

class PrivateTableThreads final : public LifeboatThreads {
public:
  explicit PrivateTableThreads(std::unique_ptr<PrivateThread> first) : first_(std::move(first)) {}

  Result<> make_room() {
    // The process's limit applies to each table by itself.
    rlimit limit{};
    ::getrlimit(RLIMIT_NOFILE, &limit);
    const std::optional<Error>& obstacle = first_->shared_because();
    if (!obstacle) {
      capacity = std::clamp<rlim_t>(limit.rlim_cur, 4, 65536) - 4;
      return {};
    }
    capacity = std::clamp<rlim_t>(limit.rlim_cur / 16, 10, 64);
    fallback = Error{
        obstacle->status,
        fmt::format("locks, credentials and the report rely on {} spare descriptors, since {}",
                    capacity, obstacle->reason),
        "run on Linux 5.9 or later, and allow close_range in the seccomp profile"};
    Result<> reserved;
    first_->run([&] {
      spares_.emplace().serve_this_thread();
      reserved = spares_->reserve(capacity);
    });
    return reserved;
  }

  void run_on_first(std::function<void()> body) override { first_->post(std::move(body)); }

  // A new thread inherits the descriptor table, the signal mask and the name of its creator.
  Result<std::thread> start_another(std::function<void()> body) override try {
    return std::thread([this, body = std::move(body)] {
      if (spares_) {
        spares_->serve_this_thread();
      }
      body();
    });
  } catch (const std::system_error& failure) {
    return system_error(failure.code().value(), "cannot start a thread");
  }

private:
  std::optional<SpareDescriptors> spares_;
  std::unique_ptr<PrivateThread> first_; // last, so that it is joined first
};

} // namespace

Result<std::unique_ptr<LifeboatThreads>> LifeboatThreads::start(int wake_descriptor) {
  auto first = PrivateThread::start("bh-lifeboat", {&wake_descriptor, wake_descriptor >= 0});
  if (!first) {
    return first.error();
  }
  auto threads = std::make_unique<PrivateTableThreads>(*std::move(first));
  if (const Result<> made = threads->make_room(); !made) {
    return made.error();
  }
  return std::unique_ptr<LifeboatThreads>(std::move(threads));
}

} // namespace bulkhead::os
