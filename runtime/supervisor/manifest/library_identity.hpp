// How the notes in a home name one build of a library. It is a stored format.
#pragma once

#include <fmt/format.h>

#include <string>

#include "os/file.hpp"

namespace bulkhead {

inline std::string library_identity(const bh_file_info& file) {
  return fmt::format("{} {} {}", file.inode, file.bytes, file.modified_ns);
}

// Empty if there is no such file.
inline std::string library_identity(const std::string& path) {
  const Result<bh_file_info> file = os::stat_path({nullptr, path.c_str()});
  return file ? library_identity(*file) : "";
}

} // namespace bulkhead
