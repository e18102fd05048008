// The rules that all of the plugin's file work follows: modes, temporary names, durability, and
// which errors call for another attempt. For jobs.
#pragma once

#include <bulkhead/cpp/fs_job.hpp>

#include "session-cache/settings.hpp"

namespace bulkhead::sessions {

using bh::JobFiles;

inline constexpr std::uint32_t private_file = 0600;
inline constexpr std::uint32_t private_directory = 0700;

// Nanoseconds since 1970, like the times of files.
std::int64_t wall_clock_ns();

// Whether the error says nothing about the file: the same attempt must be made again later.
bool is_shortage(const Error& error);

// Makes a file, or the renames and removals in a directory, survive a power cut.
Result<> flush_path(JobFiles& disk, const std::string& path, std::uint32_t open_flags);

// A name beside `path` that no other process will choose: "<path>.<random>.tmp".
std::string temporary_name(const std::string& path);

// Removes what killed processes left of temporary_name(path): files, or directories of files.
void remove_leftovers(JobFiles& disk, const std::string& path);
void remove_with_contents(JobFiles& disk, const std::string& path);

} // namespace bulkhead::sessions
