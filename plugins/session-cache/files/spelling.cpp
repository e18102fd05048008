#include "session-cache/files/spelling.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace bulkhead::sessions {
namespace {

// Ids are ASCII.
char in_other_case(char letter) {
  const bool has_case = static_cast<unsigned char>((letter | 0x20) - 'a') < 26;
  return static_cast<char>(has_case ? letter ^ 0x20 : letter);
}

bool same_but_for_case(std::string_view left, std::string_view right) {
  return std::ranges::equal(
      left, right, [](char one, char two) { return one == two || one == in_other_case(two); });
}

} // namespace

Result<> check_spelling(JobFiles& disk, Cache& cache, const std::string& directory,
                        std::string_view id) {
  const auto file = disk.stat(record_path(directory, id), BH_STAT_NO_FOLLOW);
  if (!file) {
    return file.status() == BH_ERROR_ARGUMENT ? file.error() : Result<>();
  }
  std::string inverted(id);
  std::ranges::transform(inverted, inverted.begin(), in_other_case);
  if (inverted == id || !disk.stat(record_path(directory, inverted), BH_STAT_NO_FOLLOW)) {
    return {};
  }
  // Only a listing shows how a name is spelt. The inventory has that from the last one.
  VersionCheck check{id, FileVersion::of(*file)};
  if (directory == cache.settings.records) {
    cache.inventory.confirm(cache.inventory.ticket(), {&check, 1});
  }
  if (check.confirmed) {
    return {};
  }
  const std::string wanted = std::string(id).append(record_suffix);
  std::string found = wanted;
  Result<> listed = disk.list(directory, [&](const bh_directory_entry& entry) {
    if (!same_but_for_case(entry.name, wanted)) {
      return true;
    }
    found = entry.name;
    return found != wanted;
  });
  if (!listed || found == wanted) {
    return listed;
  }
  return Error{BH_ERROR_CONFLICT,
               fmt::format("{} differs only in case from {}/{}, and this file system cannot tell "
                           "them apart",
                           id, directory, found),
               "use the id as it is spelt there, or move that file away"};
}

} // namespace bulkhead::sessions
