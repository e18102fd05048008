#include "os/posix/spare_descriptors.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include "os/error.hpp"
#include "os/posix/kernel.hpp"
#include "os/posix/open_how.hpp"

namespace bulkhead::os {
namespace {

thread_local SpareDescriptors* spares_of_thread = nullptr;
thread_local bool refuses_magic_links = false;

} // namespace

void SpareDescriptors::serve_this_thread() {
  spares_of_thread = this;
}

void SpareDescriptors::refuse_magic_links_on_this_thread() {
  refuses_magic_links = true;
}

SpareDescriptors::~SpareDescriptors() {
  for (const int number : numbers_) {
    kernel_once(SYS_close, number);
  }
  if (model_ >= 0) {
    kernel_once(SYS_close, model_);
  }
}

Result<> SpareDescriptors::reserve(std::size_t count) {
  numbers_.reserve(count);
  wanted_ = count;
  model_ = open("/", O_PATH);
  while (model_ >= 0 && numbers_.size() < count) {
    const long number = kernel(SYS_fcntl, model_, F_DUPFD_CLOEXEC, 0);
    if (number < 0) {
      break;
    }
    numbers_.push_back(static_cast<int>(number));
  }
  if (numbers_.size() < count) {
    return system_error(errno, "cannot set spare descriptors aside");
  }
  return {};
}

bool SpareDescriptors::free_one() {
  const std::lock_guard lock(mutex_);
  if (numbers_.empty()) {
    return false;
  }
  kernel_once(SYS_close, numbers_.back());
  numbers_.pop_back();
  return true;
}

int SpareDescriptors::open(const char* path, int flags, unsigned mode) {
  return open_at(AT_FDCWD, path, flags, mode);
}

int SpareDescriptors::open_at(int start, const char* path, int flags, unsigned mode) {
  SpareDescriptors* const self = spares_of_thread;
  const auto attempt = [&] {
    if (refuses_magic_links) {
      const int no_terminal = (flags & O_PATH) != 0 ? 0 : O_NOCTTY; // openat2 is strict about that
      return static_cast<int>(open_without_magic_links(start, path, flags | no_terminal, mode));
    }
    return static_cast<int>(kernel(SYS_openat, start, path, flags | O_CLOEXEC | O_NOCTTY, mode));
  };
  int number = attempt();
  while (number < 0 && errno == EMFILE && self != nullptr && self->free_one()) {
    number = attempt();
    if (number < 0 && errno != EMFILE) {
      const int cause = errno;
      const std::lock_guard lock(self->mutex_);
      const long unused = self->numbers_.size() < self->wanted_
                              ? kernel(SYS_fcntl, self->model_, F_DUPFD_CLOEXEC, 0)
                              : -1;
      if (unused >= 0) {
        self->numbers_.push_back(static_cast<int>(unused));
      }
      errno = cause;
    }
  }
  return number;
}

void SpareDescriptors::close(int number) {
  if (SpareDescriptors* const self = spares_of_thread) {
    // A fork may hold a copy, which would keep the lock alive.
    kernel(SYS_flock, number, LOCK_UN);
    std::unique_lock lock(self->mutex_);
    const bool missing = self->numbers_.size() < self->wanted_;
    lock.unlock(); // dup3 closes the file, which can wait for its disk
    if (missing && kernel(SYS_dup3, self->model_, number, O_CLOEXEC) >= 0) {
      lock.lock();
      if (self->numbers_.size() < self->wanted_) {
        return self->numbers_.push_back(number);
      }
    }
  }
  kernel_once(SYS_close, number);
}

} // namespace bulkhead::os
