#pragma once

#include <dirent.h>
#include <fcntl.h>

#include <memory>

#include "os/posix/descriptor.hpp"

namespace bulkhead::os {

// The names in a directory. One that could not be opened has none, and leaves the cause in errno.
class DirectoryStream {
public:
  explicit DirectoryStream(Descriptor directory)
      : stream_(directory ? ::fdopendir(directory.get()) : nullptr) {
    if (stream_) {
      directory.release();
    }
  }

  // ThreadSanitizer does not see `opendir` or `openat` make a descriptor, and would report a race
  // with the last user of its number.
  explicit DirectoryStream(const char* path)
      : DirectoryStream(Descriptor(
            uninterrupted([&] { return ::open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC); }))) {}

  explicit operator bool() const { return stream_ != nullptr; }
  [[nodiscard]] int descriptor() const { return ::dirfd(stream_.get()); }

  // The next call may overwrite the entry. Null at the end, or on an error, which sets errno.
  const dirent* next() { return stream_ ? ::readdir(stream_.get()) : nullptr; }

private:
  struct Close {
    void operator()(DIR* stream) const { ::closedir(stream); }
  };

  std::unique_ptr<DIR, Close> stream_;
};

} // namespace bulkhead::os
