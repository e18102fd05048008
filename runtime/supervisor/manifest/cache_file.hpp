// For the supervisor's files in the home that can be made again.
#pragma once

#include <fmt/format.h>

#include "os/raw_file.hpp"
#include "os/raw_process.hpp"

namespace bulkhead {

// A reader finds the old content or the new. A failure leaves the old, and is not reported.
inline void replace_cache_file(const std::string& path, std::string_view content) {
  const std::string draft = fmt::format("{}.{:016x}", path, os::raw::random_number());
  static_cast<void>(os::raw::make_directories(os::raw::directory_of(path), false));
  Result<os::raw::RawFile> file = os::raw::RawFile::create(draft);
  if (file && !(file->write(content) && file->replace(path))) {
    static_cast<void>(os::raw::remove(draft));
  }
}

} // namespace bulkhead
