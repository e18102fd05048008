#include "session-cache/files/file_rules.hpp"

#include <chrono>
#include <random>

namespace bulkhead::sessions {
namespace {

// A younger temporary file may belong to a process that still writes it.
constexpr std::int64_t leftover_age_ns = std::int64_t{3600} * 1'000'000'000;

} // namespace

std::int64_t wall_clock_ns() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

bool is_shortage(const Error& error) {
  return error.status == BH_ERROR_DESCRIPTORS || error.status == BH_ERROR_QUOTA ||
         error.status == BH_ERROR_MEMORY || error.status == BH_ERROR_CANCELLED;
}

std::string temporary_name(const std::string& path) {
  return path + "." + std::to_string(std::random_device()()) + ".tmp";
}

Result<> flush_path(JobFiles& disk, const std::string& path, std::uint32_t open_flags) {
  const Result<bh::JobFile> file = disk.open(path, open_flags);
  return file ? file->flush() : file.error();
}

void remove_leftovers(JobFiles& disk, const std::string& path) {
  const std::string holder = path.substr(0, path.rfind('/') + 1);
  const auto names = disk.names_in(holder);
  if (!names) {
    return;
  }
  for (const std::string& name : *names) {
    const std::string leftover = holder + name;
    if (!leftover.starts_with(path + ".") ||
        leftover.substr(std::min(leftover.find_first_not_of("0123456789", path.size() + 1),
                                 leftover.size())) != ".tmp") {
      continue;
    }
    const auto info = disk.stat(leftover, BH_STAT_NO_FOLLOW);
    if (info && info->modified_ns < wall_clock_ns() - leftover_age_ns) {
      remove_with_contents(disk, leftover);
    }
  }
}

// What cannot be removed does no harm, and the next writer tries again.
void remove_with_contents(JobFiles& disk, const std::string& path) {
  if (disk.remove(path).status() != BH_ERROR_EXISTS) {
    return;
  }
  if (const auto names = disk.names_in(path)) {
    for (const std::string& name : *names) {
      static_cast<void>(disk.remove(std::string(path).append("/").append(name)));
    }
  }
  static_cast<void>(disk.remove(path));
}

} // namespace bulkhead::sessions
