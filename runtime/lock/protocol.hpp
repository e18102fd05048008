// Taking and releasing a file's lock, as docs/reference/locks.md describes. Nothing here waits.
// [lifeboat]
#pragma once

#include <string>
#include <vector>

#include "lock/marker.hpp"

namespace bulkhead::lock {

// The lock of one name. Destroying it releases it.
class NameLock {
public:
  NameLock(os::raw::RawFile guard, Marker marker)
      : guard_(std::move(guard)), marker_(std::move(marker)) {}
  NameLock(NameLock&& other) noexcept
      : guard_(std::move(other.guard_)), marker_(std::exchange(other.marker_, std::nullopt)) {}
  ~NameLock();

  // Fails with BH_ERROR_CONFLICT if someone has removed or replaced the marker.
  Result<> verify() const;

private:
  os::raw::RawFile guard_; // first, so that it closes last
  std::optional<Marker> marker_;
};

// The lock of a file: that of its real name and, if it was reached by a link, of the link too.
struct Lock {
  std::string path;
  std::string target;
  std::vector<NameLock> names;

  // Fails with BH_ERROR_CONFLICT unless all is as it was when the lock was taken.
  Result<> verify() const;
};

// The files that a Lock keeps open for each name, and the most that one step opens besides.
inline constexpr std::size_t files_per_name = 2;
inline constexpr std::size_t files_per_step = 3;

struct Options {
  Duration grace = default_grace;
  bool durable = false;        // flush the marker before it appears
  bool tidy = false;           // remove what crashed writers left beside the file
  bool make_directory = false; // create the file's directory if it is missing
};

// The attempts of one `acquire` at one lock. It holds nothing between them, so a waiter that is
// stopped or slow keeps nobody out.
class Contender {
public:
  Contender(std::string path, const Options& options) : path_(std::move(path)), options_(options) {}

  // A retryable failure says who is in the way.
  Result<Lock> attempt();

  // What attempts have removed since the last call, each as a sentence for the report.
  std::vector<std::string> take_recoveries() { return std::exchange(recoveries_, {}); }

private:
  Result<NameLock> lock_name(const std::string& file);
  Result<> take_over(const std::string& file, const ExaminedMarker& examined);
  Result<Marker> claim(const std::string& file, const Marker& stale);
  Result<> require_stale(const ExaminedMarker& examined) const;
  Result<> evict(const ExaminedMarker& examined, const std::string& remark = {});
  void tidy(const std::string& file);

  std::string path_;
  Options options_;
  MarkerHistory history_;
  std::vector<std::string> recoveries_;
};

} // namespace bulkhead::lock
