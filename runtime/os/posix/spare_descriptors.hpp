// The lifeboat's fallback: slots of the process's table, kept occupied until they are needed.
#pragma once

#include <cstddef>
#include <mutex>
#include <vector>

#include "base/pinned.hpp"
#include "base/result.hpp"

namespace bulkhead::os {

class SpareDescriptors : Pinned {
public:
  SpareDescriptors() = default;
  ~SpareDescriptors();

  // From now on `open` and `close` use these spares on the calling thread, which must end first.
  void serve_this_thread();

  // From now on `open` does not follow a link such as /proc/self/fd/5 on the calling thread.
  static void refuse_magic_links_on_this_thread();

  Result<> reserve(std::size_t count);

  // As open(2), close-on-exec. On a thread with spares, one makes room if the table is full.
  static int open(const char* path, int flags, unsigned mode = 0);
  static int open_at(int start, const char* path, int flags, unsigned mode = 0);

  // As close(2). If a spare is missing, the slot becomes one without ever being free.
  static void close(int number);

private:
  bool free_one();

  int model_ = -1; // what every spare is a copy of
  std::size_t wanted_ = 0;
  std::mutex mutex_; // guards `numbers_`, and is never held during a call that reaches a disk
  std::vector<int> numbers_;
};

} // namespace bulkhead::os
