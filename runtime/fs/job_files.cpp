#include "fs/job_files.hpp"

#include <fmt/format.h>

#include "fs/blocking.hpp"

namespace bulkhead {
namespace {

// A handle is a generation, and an index whose top bit keeps it apart from the loop's handles.
constexpr std::uint32_t job_file_mark = 0x8000'0000;

std::uint32_t job_file_index(bh_handle handle) {
  return static_cast<std::uint32_t>(handle) ^ job_file_mark;
}

} // namespace

JobFiles::ScopedSlot::ScopedSlot(JobFiles& files) : files_(files) {
  if (files.in_use_ == files.slots_) {
    throw bh::Exception(BH_ERROR_QUOTA,
                        fmt::format("the job uses all {} of its descriptors", files.slots_),
                        "close a file first, or run the job with more `descriptors`");
  }
  ++files.in_use_;
}

// Generations start far apart, so that another job's handle does not fit.
JobFiles::JobFiles(const Job& job, std::uint32_t slots)
    : job_(job), slots_(slots),
      generation_(static_cast<std::uint32_t>(job.handle() * 0x9E37'79B9'7F4A'7C15 >> 32U)) {}

Result<bh_handle> JobFiles::open(bh_handle directory, const char* path, std::uint32_t flags,
                                 std::uint32_t mode) {
  if (const Result<> valid = check_open_flags(flags); !valid) {
    return valid.error();
  }
  const ScopedSlot slot(*this);
  if (free_.empty()) {
    entries_.emplace_back();
    free_.reserve(entries_.capacity()); // so that `close` cannot fail
    free_.push_back(static_cast<std::uint32_t>(entries_.size() - 1));
  }
  const os::FilePath where = this->path(directory, path);
  auto opened =
      retry_for_descriptors(job_, [&] { return os::SystemFile::open(where, flags, mode); });
  if (!opened) {
    return opened.error();
  }
  Entry& entry = entries_[free_.back()];
  entry.handle = bh_handle{++generation_} << 32U | job_file_mark | free_.back();
  entry.file = std::move(*opened);
  free_.pop_back();
  ++in_use_;
  return entry.handle;
}

bool JobFiles::close(bh_handle handle) {
  if (!is_open(handle)) {
    return false;
  }
  entries_[job_file_index(handle)] = {};
  free_.push_back(job_file_index(handle));
  --in_use_;
  return true;
}

bool JobFiles::is_open(bh_handle handle) const {
  const std::uint32_t index = job_file_index(handle);
  return index < entries_.size() && entries_[index].handle == handle;
}

const os::SystemFile& JobFiles::file(bh_handle handle) const {
  if (!is_open(handle)) {
    throw bh::Exception(BH_ERROR_STALE, "the handle is not of a file that this job has open");
  }
  return entries_[job_file_index(handle)].file;
}

os::FilePath JobFiles::path(bh_handle directory, const char* path) const {
  return {directory == BH_NO_HANDLE ? nullptr : &file(directory), path, home_of(job_)};
}

} // namespace bulkhead
