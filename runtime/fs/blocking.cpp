#include "fs/blocking.hpp"

#include <fmt/format.h>

namespace bulkhead {

const char* home_of(const Job& job) {
  return job.owner().context()->home;
}

Result<> check_open_flags(std::uint32_t flags) {
  const auto has = [flags](std::uint32_t some) { return (flags & some) != 0; };
  const bool valid = has(BH_OPEN_DIRECTORY)
                         ? flags == BH_OPEN_DIRECTORY
                         : flags < BH_OPEN_DIRECTORY && has(BH_OPEN_READ | BH_OPEN_WRITE) &&
                               (!has(BH_OPEN_EXCLUSIVE) || has(BH_OPEN_CREATE)) &&
                               (!has(BH_OPEN_TRUNCATE | BH_OPEN_APPEND) || has(BH_OPEN_WRITE));
  if (!valid) {
    return Error{BH_ERROR_ARGUMENT, fmt::format("{} is not a valid set of BH_OPEN flags", flags)};
  }
  return {};
}

Result<> read_whole_file(const Job& job, os::FilePath where, std::size_t capacity,
                         const std::function<std::span<char>(std::size_t)>& buffer_for,
                         bh_file_info& info) {
  const auto failure = [&](bh_status status, std::string_view cause) {
    return Error{status, fmt::format("cannot read {}: {}", where.path, cause)};
  };
  const auto file =
      retry_for_descriptors(job, [&] { return os::SystemFile::open(where, BH_OPEN_READ); });
  const auto found = file ? file->stat() : file.error();
  if (!found) {
    return found.error();
  }
  info = *found;
  if (info.type != BH_FILE_REGULAR) {
    return failure(BH_ERROR_IO, "it is not a regular file");
  }
  // The size is a hint: the file may be growing, and those of /proc claim to be empty.
  while (info.bytes <= capacity) {
    const std::span<char> buffer = buffer_for(std::min<std::size_t>(info.bytes + 1, capacity));
    auto count = file->read(0, buffer, found->bytes);
    if (count && *count == buffer.size()) {
      char beyond = 0;
      const auto more = file->read(*count, {&beyond, 1});
      count = more ? Result<std::size_t>(*count + *more) : more;
    }
    if (!count) {
      return failure(count.status(), count.error().reason);
    }
    if (*count <= buffer.size()) {
      info.bytes = *count;
      return {};
    }
    info.bytes = buffer.size() < capacity ? std::min(*count * 2, capacity) : *count * 2;
  }
  return failure(BH_ERROR_TOO_LARGE, fmt::format("it has more than {} bytes", capacity));
}

} // namespace bulkhead
