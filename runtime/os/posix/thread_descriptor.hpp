// A descriptor for code that may run on a thread with a table of its own. It is closed by the bare
// system call, since a sanitizer's record of descriptors knows of one table only.
#pragma once

#include <utility>

#include "os/posix/kernel.hpp"

namespace bulkhead::os {

// Owns a descriptor of the calling thread's table, whichever that is.
class ThreadDescriptor {
public:
  explicit ThreadDescriptor(long number = -1) : number_(static_cast<int>(number)) {}
  ThreadDescriptor(ThreadDescriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  ThreadDescriptor& operator=(ThreadDescriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~ThreadDescriptor() {
    if (number_ >= 0) {
      kernel_once(SYS_close, number_);
    }
  }

  explicit operator bool() const { return number_ >= 0; }
  [[nodiscard]] int get() const { return number_; }

private:
  int number_;
};

} // namespace bulkhead::os
