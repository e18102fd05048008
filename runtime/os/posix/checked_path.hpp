// Keeps a user's symbolic link from steering a change that root makes.
//
// Root may follow a user's link only into a directory of that user's, where the user could have
// made the change as well. The user can swap any name in a directory of theirs at any moment. So
// from the first such directory on, the path is walked by descriptors, and the change starts at the
// last one. A path that only root can alter, and any path of another user, is used as it is.
// [any thread]
#pragma once

#include <string>
#include <utility>

#include "base/result.hpp"

namespace bulkhead::os {

class CheckedPath {
public:
  enum class LastLink { stays, is_followed };

  // `path` starts at `start`, as for openat(2). It takes up to two descriptors. After a failure,
  // errno has the cause too.
  static Result<CheckedPath> of(int start, const std::string& path, LastLink last);

  // As it is, for a call that changes nothing.
  CheckedPath(int start, std::string name) : start_(start), name_(std::move(name)) {}

  CheckedPath(CheckedPath&& other) noexcept
      : start_(other.start_), is_held_(std::exchange(other.is_held_, false)),
        name_(std::move(other.name_)), without_links_(std::move(other.without_links_)) {}
  ~CheckedPath();

  // For the call that makes the change. An open needs `open_flags` too.
  [[nodiscard]] int start() const { return start_; }
  [[nodiscard]] const char* name() const { return name_.c_str(); }
  [[nodiscard]] int open_flags() const;

  // Where the path led, from the original start. Empty if it is used as it is.
  [[nodiscard]] const std::string& without_links() const { return without_links_; }

private:
  class Walk;
  void hold(int directory);

  int start_;
  bool is_held_ = false; // `start_` is ours to close
  std::string name_;
  std::string without_links_;
};

} // namespace bulkhead::os
