#include "os/posix/checked_path.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <set>

#include "os/posix/file_path.hpp"
#include "os/posix/kernel.hpp"
#include "os/posix/spare_descriptors.hpp"

namespace bulkhead::os {

class CheckedPath::Walk {
public:
  Walk(int start, const std::string& path, LastLink last)
      : start_(start), path_(path), last_(last), rest_(path), place_(start, path) {}

  Result<CheckedPath> run() {
    if (!is_only_roots_to_alter() && !walk_by_descriptors()) {
      return failure();
    }
    if (std::ranges::any_of(link_owners_, [this](uid_t user) { return user != here_.st_uid; })) {
      Error error{BH_ERROR_DENIED,
                  fmt::format("root does not change {}: a link of user {} leads it into a "
                              "directory that is not that user's",
                              path_, *link_owners_.begin()),
                  "run as that user, or remove the link"};
      errno = EACCES;
      return error;
    }
    return std::move(place_);
  }

private:
  static constexpr int most_links = 40; // as in Linux

  [[nodiscard]] Error failure() const {
    const int code = errno;
    Error error = path_error("reach", path_);
    errno = code;
    return error;
  }

  void begin_again() {
    rest_ = path_;
    done_ = path_.starts_with('/') ? "/" : "./";
    links_ = 0;
  }

  std::string take_name() {
    rest_.erase(0, rest_.find_first_not_of('/'));
    std::string name = rest_.substr(0, rest_.find('/'));
    rest_.erase(0, rest_.find_first_not_of('/', name.size()));
    return name.empty() ? "." : name;
  }

  // What the link holds takes its place in what is still to be walked.
  bool splice_link(int start, const char* link) {
    std::array<char, PATH_MAX> target{};
    const long size = kernel(SYS_readlinkat, start, link, target.data(), target.size());
    if (size < 0 || ++links_ > most_links) {
      errno = size < 0 ? errno : ELOOP;
      return false;
    }
    rest_.insert(0, std::string(target.data(), size) + (rest_.empty() ? "" : "/"));
    done_ = rest_.starts_with('/') ? "/" : done_;
    return true;
  }

  // It takes no descriptor. A path that leads nowhere is left for the change to fail on.
  bool is_only_roots_to_alter() {
    begin_again();
    struct stat directory {};
    if (done_ != "/" && ::fstatat(start_, ".", &directory, 0) != 0) {
      return true;
    }
    while (!rest_.empty()) {
      const std::string entry = done_ + take_name();
      if (rest_.empty() && last_ == LastLink::stays) {
        return true;
      }
      struct stat found {};
      const bool exists = ::fstatat(start_, entry.c_str(), &found, AT_SYMLINK_NOFOLLOW) == 0;
      const bool is_shared = (directory.st_mode & (S_IWGRP | S_IWOTH)) != 0;
      const bool sticks = (directory.st_mode & S_ISVTX) != 0 && exists && found.st_uid == 0;
      if (directory.st_uid != 0 || (is_shared && !sticks) ||
          (S_ISLNK(found.st_mode) && found.st_uid != 0)) {
        return false;
      }
      if (!exists || (S_ISLNK(found.st_mode) && !splice_link(start_, entry.c_str()))) {
        return true;
      }
      if (!S_ISLNK(found.st_mode)) {
        directory = found;
        done_ = entry + "/";
      } else if (done_ == "/") {
        directory = {};
      }
    }
    return true;
  }

  bool enter(int start, const char* name) {
    const int directory = SpareDescriptors::open_at(start, name, O_PATH | O_DIRECTORY | O_NOFOLLOW);
    if (directory < 0) {
      return false;
    }
    place_.hold(directory);
    return kernel(SYS_newfstatat, directory, "", &here_, AT_EMPTY_PATH) == 0;
  }

  bool walk_by_descriptors() {
    begin_again();
    std::string name = ".";
    bool is_sound = enter(start_, done_.c_str());
    while (is_sound && !rest_.empty()) {
      name = take_name();
      if (rest_.empty() && last_ == LastLink::stays) {
        break;
      }
      // The owner and the target are read through one descriptor, so that they are of one link.
      CheckedPath entry(-1, "");
      entry.hold(SpareDescriptors::open_at(place_.start_, name.c_str(), O_PATH | O_NOFOLLOW));
      struct stat found {};
      if (entry.start_ < 0 || kernel(SYS_newfstatat, entry.start_, "", &found, AT_EMPTY_PATH) < 0) {
        is_sound = rest_.empty() && errno == ENOENT;
      } else if (S_ISLNK(found.st_mode)) {
        if (found.st_uid != 0) {
          link_owners_.insert(found.st_uid);
        }
        is_sound = splice_link(entry.start_, "");
        entry.hold(-1);
        is_sound = is_sound && (!rest_.starts_with('/') || enter(start_, "/"));
      } else if (S_ISDIR(found.st_mode) || !rest_.empty()) {
        entry.is_held_ = false;
        place_.hold(entry.start_);
        here_ = found;
        done_ += std::exchange(name, ".") + "/";
      }
    }
    place_.without_links_ = done_ + name;
    place_.name_ = std::move(name);
    return is_sound;
  }

  const int start_;
  const std::string& path_;
  const LastLink last_;
  std::string done_; // the directories so far, without links, and with a final slash
  std::string rest_;
  int links_ = 0;
  std::set<uid_t> link_owners_; // but for root
  struct stat here_ {};
  CheckedPath place_;
};

Result<CheckedPath> CheckedPath::of(int start, const std::string& path, LastLink last) {
  if (::geteuid() != 0 || path.empty()) {
    return CheckedPath(start, path);
  }
  return Walk(start, path, last).run();
}

CheckedPath::~CheckedPath() {
  hold(-1);
}

void CheckedPath::hold(int directory) {
  if (const int code = errno; is_held_) {
    SpareDescriptors::close(start_);
    errno = code;
  }
  start_ = directory;
  is_held_ = directory >= 0;
}

int CheckedPath::open_flags() const {
  return is_held_ ? O_NOFOLLOW : 0;
}

} // namespace bulkhead::os
