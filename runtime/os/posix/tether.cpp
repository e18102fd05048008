#include "os/posix/tether.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "os/census.hpp"
#include "os/error.hpp"
#include "os/posix/kernel.hpp"

namespace bulkhead::os {
namespace {

constexpr std::size_t idle_tethers_kept = 4;
constexpr std::size_t most_tethers_in_a_table = 64;

// Only a helper sets it, before it has threads.
bool warden_ends_children = false;

void close_tether(Tether tether) {
  for (const int end : tether) {
    if (end >= 0) {
      kernel_once(SYS_close, end);
    }
  }
}

Result<Tether> make_tether() {
  const auto arm = [](int end) {
    return kernel(SYS_fcntl, end, F_SETSIG, SIGKILL) == 0 &&
           kernel(SYS_fcntl, end, F_SETFL, O_ASYNC) == 0;
  };
  Tether made = no_tether;
  if (kernel(SYS_pipe2, &made, O_CLOEXEC) != 0 || !std::ranges::all_of(made, arm)) {
    const int failure = errno;
    close_tether(made);
    return system_error(failure, "cannot make the pipe that ends a worker with its host");
  }
  return made;
}

} // namespace

void Tethers::close_unused() {
  std::erase_if(stores_, [](const Store& store) {
    return std::ranges::all_of(store.users, &std::weak_ptr<const void>::expired);
  });
  std::size_t idle = 0;
  std::erase_if(pipes_, [&](const Pipe& pipe) {
    const bool goes = pipe.user.expired() && ++idle > idle_tethers_kept;
    close_tether(goes ? pipe.ends : no_tether);
    return goes;
  });
}

// The new thread's table begins as a copy of ours, so no pipe is ever closed.
Result<> Tethers::move_to_store() {
  Store store;
  std::vector<int> ends;
  for (const Pipe& pipe : pipes_) {
    ends.insert(ends.end(), pipe.ends.begin(), pipe.ends.end());
    store.users.push_back(pipe.user);
  }
  stores_.reserve(stores_.size() + 1);
  Result<std::unique_ptr<PrivateThread>> thread = PrivateThread::start("bh-tethers", ends);
  if (!thread) {
    return thread.error();
  }
  if (const std::optional<Error>& failure = (*thread)->shared_because()) {
    return *failure;
  }
  store.thread = *std::move(thread);
  stores_.push_back(std::move(store));
  close_all();
  return {};
}

Result<Tether> Tethers::take(const std::weak_ptr<const void>& user, bool has_own_table) {
  close_unused();
  for (Pipe& pipe : pipes_) {
    if (pipe.user.expired()) {
      pipe.user = user;
      return pipe.ends;
    }
  }
  // They get a quarter of the table at most, so that the pipes of the next child have room.
  const std::size_t room =
      std::clamp<std::size_t>(descriptor_limit() / 8, 1, most_tethers_in_a_table);
  if (const Result<> moved = has_own_table && pipes_.size() >= room ? move_to_store() : Result<>();
      !moved) {
    return moved.error();
  }
  pipes_.reserve(pipes_.size() + 1);
  Result<Tether> made = make_tether();
  if (made) {
    pipes_.push_back({*made, user});
  }
  return made;
}

void Tethers::close_all() {
  for (const Pipe& pipe : pipes_) {
    close_tether(pipe.ends);
  }
  pipes_.clear();
}

void leave_children_to_warden() {
  warden_ends_children = true;
}

bool are_children_left_to_warden() {
  return warden_ends_children;
}

} // namespace bulkhead::os
