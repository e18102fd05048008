// The part of scene.hpp that needs fork and descriptors.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "lock/protocol.hpp"
#include "os/posix/descriptor.hpp"
#include "support/files.hpp"
#include "support/host.hpp"
#include "support/process_table.hpp"

namespace bulkhead::test {

// A forked copy of the test, which must have no other thread at that moment.
class Fork : Pinned {
public:
  explicit Fork(const std::function<int()>& body) {
    std::fflush(nullptr); // under a sanitizer, the copy would print it all again
    pid_ = ::fork();
    if (pid_ < 0) {
      throw std::runtime_error("cannot fork");
    }
    if (pid_ == 0) {
      try {
        ::_exit(body());
      } catch (...) {
        ::_exit(99);
      }
    }
  }
  ~Fork() { kill(); }

  [[nodiscard]] pid_t pid() const { return pid_; }

  // The exit status, or the negated signal.
  int wait() {
    int status = 0;
    if (!ended_ && ::waitpid(pid_, &status, 0) == pid_) {
      ended_ = true;
      outcome_ = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
    }
    return outcome_;
  }

  // Waits until it has stopped itself. False if it ended instead.
  [[nodiscard]] bool stopped() const {
    siginfo_t info{};
    ::waitid(P_PID, pid_, &info, WSTOPPED | WEXITED | WNOWAIT);
    return info.si_code == CLD_STOPPED;
  }

  int kill() {
    if (!ended_) {
      ::kill(pid_, SIGKILL);
    }
    return wait();
  }

private:
  pid_t pid_ = -1;
  bool ended_ = false;
  int outcome_ = 0;
};

// What a marker holds whose process has ended.
inline std::string dead_pid_line() {
  Fork child([] { return 0; });
  child.wait();
  return std::to_string(child.pid()) + "\n";
}

// Leaves what a holder of the file's lock leaves when it is killed.
inline bool die_holding(const std::string& file) {
  return Fork([&] {
           return lock::Contender(file, {}).attempt() && ::raise(SIGKILL) == 0;
         }).wait() == -SIGKILL;
}

inline struct stat status_of(const std::string& path) {
  struct stat status {};
  ::lstat(path.c_str(), &status);
  return status;
}

// Leaves the process without one free descriptor.
class CrowdedTable : Pinned {
public:
  CrowdedTable() { top_up(); }

  // Takes what has become free, and says how much that was.
  std::size_t top_up() {
    const std::size_t had = held_.size();
    while (os::Descriptor one{::open("/dev/null", O_RDONLY | O_CLOEXEC)}) {
      held_.push_back(std::move(one));
    }
    return held_.size() - had;
  }

private:
  LoweredLimit limit_{256};
  std::vector<os::Descriptor> held_;
};

} // namespace bulkhead::test
