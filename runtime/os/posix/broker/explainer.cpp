#include "os/posix/broker/explainer.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>

#include "os/location.hpp"

namespace bulkhead::os::broker {
namespace {

// Those that ordinary programs try. Any other is named by its number.
constexpr std::array<std::pair<long, const char*>, 22> names_of_calls{{
    {SYS_bpf, "bpf"},
    {SYS_chroot, "chroot"},
    {SYS_clone, "clone"},
    {SYS_fcntl, "fcntl"},
    {SYS_io_setup, "io_setup"},
    {SYS_keyctl, "keyctl"},
    {SYS_mount, "mount"},
    {SYS_mq_open, "mq_open"},
    {SYS_msgget, "msgget"},
    {SYS_perf_event_open, "perf_event_open"},
    {SYS_personality, "personality"},
    {SYS_prlimit64, "prlimit"},
    {SYS_process_vm_readv, "process_vm_readv"},
    {SYS_ptrace, "ptrace"},
    {SYS_sched_setaffinity, "sched_setaffinity"},
    {SYS_sched_setscheduler, "sched_setscheduler"},
    {SYS_semget, "semget"},
    {SYS_setns, "setns"},
    {SYS_setpriority, "setpriority"},
    {SYS_shmget, "shmget"},
    {SYS_unshare, "unshare"},
    {SYS_userfaultfd, "userfaultfd"},
}};

bool is_there(const std::string& path) {
  struct stat status {};
  return ::lstat(path.c_str(), &status) == 0;
}

} // namespace

void Explainer::explain(const Call& call, PathAccess access, int start,
                        const std::string& path) const try {
  std::string own = call.own_path(start, path);
  own.erase(std::max<std::size_t>(own.find_last_not_of('/') + 1, 1));
  std::string real;
  if (access == PathAccess::write_beside || access == PathAccess::make_directory) {
    if (access == PathAccess::make_directory && is_there(own)) {
      return;
    }
    real = *absolute_path(file_name(own), HeldFile(parent_directory(own)).real_path());
  } else {
    const HeldFile file(own);
    real = file.real_path();
    access = access == PathAccess::read && S_ISDIR(file.type()) ? PathAccess::list : access;
  }
  // Landlock has no say over a pipe or a memfd. Python does as well without its cache.
  if (!real.starts_with('/') || real.starts_with("/memfd:") || real == "/dev/null" ||
      real.find("/__pycache__") != std::string::npos || path.starts_with("/dev/std")) {
    return;
  }
  if (const std::optional<Denial> denial = files_.judge(access, real)) {
    report_(*denial);
  }
} catch (const Failure&) {
  // It will fail in the same way for the caller.
}

void Explainer::explain_open(const Call& call, int start, const std::string& path,
                             int flags) const {
  const bool writes = (flags & (O_ACCMODE | O_TRUNC)) != O_RDONLY;
  const bool creates = (flags & O_CREAT) != 0 && !is_there(call.own_path(start, path));
  explain(call,
          creates  ? PathAccess::write_beside
          : writes ? PathAccess::write
                   : PathAccess::read,
          start, path);
}

void Explainer::explain_removal(const Call& call, int start, const std::string& path) const {
  if (is_there(call.own_path(start, path))) {
    explain(call, PathAccess::write_beside, start, path);
  }
}

void Explainer::explain_refusal(const Call& call) const {
  const auto* const known =
      std::ranges::find(names_of_calls, call.number(), &std::pair<long, const char*>::first);
  report_({known != names_of_calls.end()
               ? fmt::format("make the system call {}", known->second)
               : fmt::format("make the system call number {}", call.number())});
}

} // namespace bulkhead::os::broker
