#include "os/census.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <mutex>

#include "os/location.hpp"
#include "os/posix/descriptor.hpp"
#include "os/posix/kernel.hpp"
#include "os/posix/sandbox/system_call_filter.hpp"

namespace bulkhead::os {

std::uint32_t process_id() {
  return static_cast<std::uint32_t>(::getpid());
}

std::string machine_run() {
  const Result<std::string> id = read_input("/proc/sys/kernel/random/boot_id", 64);
  return id ? id->substr(0, id->find('\n')) : "";
}

std::uint32_t descriptor_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<std::uint32_t>(std::min<rlim_t>(limit.rlim_cur, INT32_MAX));
}

struct Census::State {
  Descriptor directory{::open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  std::mutex position;

  // Since Linux 6.2 the directory's size is the count. Before, it is 0.
  [[nodiscard]] std::uint32_t size() const {
    struct stat status {};
    return ::fstat(directory.get(), &status) == 0 ? static_cast<std::uint32_t>(status.st_size) : 0;
  }

  std::vector<int> numbers() { return directory ? read_directory() : probe(); }

  std::vector<int> read_directory() {
    const std::lock_guard lock(position);
    std::vector<int> found;
    alignas(dirent64) std::array<char, 16384> buffer{};
    ::lseek(directory.get(), 0, SEEK_SET);
    for (ssize_t size = 0;
         (size = kernel(SYS_getdents64, directory.get(), &buffer, buffer.size())) > 0;) {
      for (ssize_t at = 0; at < size;) {
        const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + at);
        if (entry->d_name[0] != '.') {
          found.push_back(std::atoi(entry->d_name));
        }
        at += entry->d_reclen;
      }
    }
    return found;
  }

  // Without /proc. The kernel hands out the lowest free number, so a long gap is the end.
  static std::vector<int> probe() {
    std::vector<int> found;
    for (int number = 0; number < (found.empty() ? 0 : found.back()) + 1024; ++number) {
      if (::fcntl(number, F_GETFD) >= 0) {
        found.push_back(number);
      }
    }
    return found;
  }
};

Census::Census() : state_(std::make_unique<State>()) {}
Census::~Census() = default;

void Census::continue_after_fork() {
  state_->directory = {};
  state_->directory = Descriptor(open_own_proc_file("/proc/self/fd", O_RDONLY | O_DIRECTORY));
}

std::uint32_t Census::count() const {
  const std::uint32_t size = state_->size();
  return size != 0 ? size : static_cast<std::uint32_t>(state_->numbers().size());
}

bool Census::counts_cheaply() const {
  return state_->size() != 0;
}

std::vector<OpenDescriptor> Census::list() const {
  std::vector<OpenDescriptor> open;
  std::array<char, 4096> buffer{};
  for (const int number : state_->numbers()) {
    const int flags = ::fcntl(number, F_GETFD);
    if (flags < 0) {
      continue; // closed meanwhile
    }
    const ssize_t size = ::readlinkat(state_->directory.get(), std::to_string(number).c_str(),
                                      buffer.data(), buffer.size());
    std::string target(buffer.data(), std::max<ssize_t>(size, 0));
    const char* const kind = target.starts_with('/')         ? "file"
                             : target.starts_with("socket:") ? "socket"
                             : target.starts_with("pipe:")   ? "pipe"
                                                             : "other";
    open.push_back({number, kind, std::move(target), (flags & FD_CLOEXEC) == 0});
  }
  return open;
}

} // namespace bulkhead::os
