#include "os/posix/warden/memory_gauge.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <ctime>
#include <map>

#include "os/posix/warden/cpu_throttle.hpp"

namespace bulkhead::os {
namespace {

// The channel to the host, of which only the pages in use count.
constexpr std::uint64_t channel_mapping_bytes = (std::uint64_t{4} << 20U) + (64U << 10U);

// The search for shared objects takes at most this part of the warden's time.
constexpr std::int64_t search_pause_factor = 30;

struct Pages {
  std::uint64_t own = 0;
  std::uint64_t shared = 0;
};

// A child of vfork has its parent's memory until it runs a program, and the parent waits for that.
bool borrows_memory(const TreeMember& member) {
  const std::string call =
      member.is_latest_child
          ? read_proc_file("/proc/" + std::to_string(member.parent_thread) + "/syscall")
          : "";
  long number = -1;
  unsigned long flags = 0;
  std::sscanf(call.c_str(), "%ld %lx", &number, &flags);
#ifdef SYS_vfork
  if (number == SYS_vfork) {
    return true;
  }
#endif
  constexpr long call_clone3 = 435; // posix_spawn uses it, though never in a sandbox
  constexpr unsigned long as_vfork = CLONE_VM | CLONE_VFORK;
  return number == call_clone3 || (number == SYS_clone && (flags & as_vfork) == as_vfork);
}

Pages resident_pages(const TreeMember& member) {
  const ProcessStatus status(member.proc() + "status");
  return {(status.number("RssAnon") + status.number("VmSwap") + status.number("VmPTE")) * 1024,
          status.number("RssShmem") * 1024};
}

// A page that several processes have is divided among them.
Pages proportional_pages(const TreeMember& member) {
  if (borrows_memory(member)) {
    return {};
  }
  const ProcessStatus sums(member.proc() + "smaps_rollup");
  return sums.text("Pss_Anon").empty()
             ? resident_pages(member)
             : Pages{(sums.number("Pss_Anon") + sums.number("SwapPss")) * 1024,
                     sums.number("Pss_Shmem") * 1024};
}

using SharedObjects = std::map<std::uint64_t, std::uint64_t>; // bytes by inode

// With a descriptor, the kernel tells how much of a memfd is filled.
void add_open_objects(const std::string& proc, SharedObjects& objects) {
  for (const int number : numbers_in(proc + "fd")) {
    const std::string path = proc + "fd/" + std::to_string(number);
    struct stat status {};
    struct statfs system {};
    if (::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink == 0 &&
        ::statfs(path.c_str(), &system) == 0 && system.f_type == TMPFS_MAGIC) {
      objects[status.st_ino] = static_cast<std::uint64_t>(status.st_blocks) * 512;
    }
  }
}

// Without one, only its size is known.
void add_mapped_objects(const std::string& proc, SharedObjects& objects) {
  const std::string maps = read_proc_file(proc + "maps");
  for (std::size_t end = 0; (end = maps.find(" (deleted)\n", end + 1)) != std::string::npos;) {
    const std::size_t start = maps.rfind('\n', end) + 1;
    const std::string line = maps.substr(start, end - start);
    std::uint64_t from = 0;
    std::uint64_t to = 0;
    std::uint64_t offset = 0;
    std::uint64_t inode = 0;
    char sharing = 0;
    int name_at = 0;
    if (std::sscanf(line.c_str(), "%" SCNx64 "-%" SCNx64 " %*3c%c %" SCNx64 " %*s %" SCNu64 " %n",
                    &from, &to, &sharing, &offset, &inode, &name_at) == 5 &&
        sharing == 's' &&
        (line.compare(name_at, 9, "/dev/zero") == 0 || line.compare(name_at, 7, "/memfd:") == 0)) {
      objects[inode] = std::max(objects[inode], offset + (to - from));
    }
  }
}

// Their pages stay in memory when no process has them mapped.
std::uint64_t shared_objects_bytes(const std::vector<TreeMember>& tree) {
  SharedObjects objects;
  for (const auto add : {add_mapped_objects, add_open_objects}) {
    for (const TreeMember& member : tree) {
      add(member.proc(), objects);
    }
  }
  std::uint64_t total = 0;
  for (const auto& [inode, bytes] : objects) {
    total += bytes;
  }
  return total - std::min(total, channel_mapping_bytes);
}

} // namespace

std::uint64_t MemoryGauge::bytes(const std::vector<TreeMember>& tree, std::uint64_t enough) {
  if (read_clock_ns(CLOCK_MONOTONIC) >= next_search_ns_) {
    const std::int64_t before_ns = read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    shared_objects_bytes_ = shared_objects_bytes(tree);
    next_search_ns_ = read_clock_ns(CLOCK_MONOTONIC) +
                      (read_clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns) * search_pause_factor;
  }
  const auto total_by = [&](Pages (*pages_of)(const TreeMember&)) {
    Pages all;
    for (const TreeMember& member : tree) {
      const Pages pages = pages_of(member);
      all = {all.own + pages.own, all.shared + pages.shared};
    }
    return all.own + std::max(all.shared, shared_objects_bytes_);
  };
  const std::uint64_t at_most = total_by(resident_pages);
  return at_most <= enough || tree.size() == 1 ? at_most : total_by(proportional_pages);
}

} // namespace bulkhead::os
