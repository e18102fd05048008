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

std::pair<dev_t, ino_t> identity_at(const std::string& path) {
  struct stat status {};
  ::lstat(path.c_str(), &status);
  return {status.st_dev, status.st_ino};
}

} // namespace

Explainer::Explainer(const FilePolicy& files, const ReportDenial& report)
    : files_(files), report_(report) {
  for (const auto* const roots : {&files.readable, &files.writable}) {
    for (const std::string& root : *roots) {
      granted_files_.emplace(root, identity_at(root));
    }
  }
}

std::optional<Denial> Explainer::denial_of_lapsed_grant(PathAccess access,
                                                        const std::string& real) const {
  std::string lapsed;
  FilePolicy in_force = files_;
  for (auto* const roots : {&in_force.readable, &in_force.writable}) {
    std::erase_if(*roots, [&](const std::string& root) {
      const bool has_lapsed = is_within(std::span(&root, 1), real) && !root.starts_with("/proc/") &&
                              identity_at(root) != granted_files_.at(root);
      lapsed = has_lapsed ? root : lapsed;
      return has_lapsed;
    });
  }
  std::optional<Denial> denial = in_force.judge(access, real);
  if (denial) {
    denial->what +=
        fmt::format(" until it restarts, since {} was made or replaced after its start", lapsed);
    denial->item = parent_directory(lapsed);
  }
  return denial;
}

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
  const std::optional<Denial> ungranted = files_.judge(access, real);
  if (const auto denial = ungranted ? ungranted : denial_of_lapsed_grant(access, real)) {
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
