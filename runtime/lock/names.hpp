// The files that stand beside a locked file.
#pragma once

#include <bulkhead/ext/lock.h>

#include <string>
#include <string_view>

namespace bulkhead::lock {

// Exists while the lock is held, and holds "<pid>\n". Other programs look only at this file.
inline std::string marker_of(const std::string& file) {
  return file + BH_LOCK_MARKER_SUFFIX;
}

// Permanent. Bulkhead processes flock it, and note in it which marker is theirs.
inline std::string guard_of(const std::string& file) {
  return file + BH_LOCK_GUARD_SUFFIX;
}

// Where the guard's holder prepares a file. The name is fixed, so a crash leaves nothing to search
// for.
inline std::string scratch_of(const std::string& file) {
  return guard_of(file) + ".tmp";
}

// Whoever removes a stale marker that holds `content` creates this first.
std::string claim_of(const std::string& file, std::string_view content);

// Where the copy of a garbled marker that held `content` is kept.
std::string copy_of_marker(const std::string& file, std::string_view content);

// The kind of a file that is named like the locked file, followed by `suffix`.
enum class SideFile { none, temporary, claim };
SideFile side_file_kind(std::string_view suffix);

} // namespace bulkhead::lock
