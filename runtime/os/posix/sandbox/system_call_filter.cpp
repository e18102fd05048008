// Whatever is not listed fails with EPERM. So the list leaves out what neither Landlock nor the
// broker sees: other processes, System V objects and key rings, mounts and namespaces, io_uring,
// and other kinds of socket. Of a call's rules the first that matches counts, so the list comes
// last.
#include "os/posix/sandbox/system_call_filter.hpp"

#include <fcntl.h>
#include <link.h>
#include <linux/audit.h>
#include <linux/close_range.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>

#include "os/error.hpp"
#include "os/posix/kernel.hpp"
#include "os/posix/sandbox/bpf_program.hpp"
#include "os/posix/sandbox/landlock.hpp"

namespace bulkhead::os {
namespace {

using bpf::has_any_of;
using bpf::has_bits;
using bpf::is;

#if defined(BULKHEAD_WITHOUT_SANDBOX)
constexpr std::uint32_t own_architecture = 0;
#elif defined(__x86_64__)
constexpr std::uint32_t own_architecture = AUDIT_ARCH_X86_64;
#else
constexpr std::uint32_t own_architecture = AUDIT_ARCH_AARCH64;
#endif

constexpr std::uint32_t allow = SECCOMP_RET_ALLOW;
constexpr std::uint32_t ask_broker = SECCOMP_RET_USER_NOTIF;
constexpr std::uint32_t fail_with(int code) {
  return SECCOMP_RET_ERRNO | static_cast<std::uint32_t>(code);
}

// From here on, each call has the same number on x86 and Arm. A C library tries a recent call
// first, and takes the older one only after ENOSYS.
constexpr long first_recent_call = 424;
constexpr long call_epoll_pwait2 = 441;
constexpr long call_futex_waitv = 449;
constexpr long call_map_shadow_stack = 453;

// Without it, a signal would make the caller repeat what the broker has begun. It came in
// Linux 5.19.
constexpr unsigned waits_until_killed = 1U << 5U;

constexpr std::uint32_t namespace_flags = CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS |
                                          CLONE_NEWIPC | CLONE_NEWUSER | CLONE_NEWPID |
                                          CLONE_NEWNET;
constexpr std::uint32_t set_id_bits = S_ISUID | S_ISGID;
constexpr std::uint32_t nameless_file = O_TMPFILE & ~O_DIRECTORY;
constexpr std::uint32_t socket_type_mask = 0xF;
constexpr std::uint32_t get_terminal_settings_2 = 0x802C'542A; // TCGETS2

// Where this process has the C library and the loader.
std::vector<bpf::Range> ranges_of_c_library() {
  std::vector<bpf::Range> ranges;
  ::dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t, void* found) {
        const std::string_view path(object->dlpi_name);
        const std::string_view name = path.substr(path.rfind('/') + 1);
        if (name.starts_with("libc.so") || name.starts_with("libc-") || name.starts_with("ld-")) {
          std::uint64_t size = 0;
          for (const ElfW(Phdr) & part : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
            size = std::max<std::uint64_t>(size, part.p_vaddr + part.p_memsz);
          }
          static_cast<std::vector<bpf::Range>*>(found)->push_back(
              {object->dlpi_addr, object->dlpi_addr + size});
        }
        return 0;
      },
      &ranges);
  return ranges;
}

// A detour through the broker makes an open several times slower. So it gets only those that it may
// have to serve, as far as the filter can tell without the path. Whichever way a call goes, it
// gains nothing that the plugin was not meant to have.
void send_opens_to_broker(bpf::Program& filter, const AllowedCalls& allowed, long call, int path) {
  const int flags = path + 1;
  filter.add({call}, allow, {has_any_of(flags, O_PATH)});
  if (allowed.explain) {
    return filter.add({call}, ask_broker);
  }
  // As `tmpfile`, `sem_open` and `shm_open` make them.
  const std::uint32_t new_file = O_RDWR | O_CREAT | O_EXCL;
  filter.add({call}, ask_broker, {has_any_of(flags, nameless_file)});
  filter.add({call}, ask_broker, {has_bits(flags, O_ACCMODE | new_file | O_NOCTTY, new_file)});
  filter.add({call}, ask_broker,
             {has_bits(flags, O_NOFOLLOW | O_DIRECTORY | O_NOCTTY, O_NOFOLLOW),
              call == SYS_openat ? is(0, AT_FDCWD) : has_bits(0, 0, 0)});
  filter.add({call}, allow, {has_any_of(flags, O_ACCMODE)});
  filter.add({call}, ask_broker, {is(flags + 1, mode_that_asks_broker)});
  // The C library has the names of the system's files as constants.
  const std::vector<bpf::Range> c_library = ranges_of_c_library();
  for (const bpf::Tests& tests : bpf::points_into(path, c_library)) {
    filter.add({call}, ask_broker, tests);
  }
  // Another program has its code elsewhere, and needs the broker for its /proc/self.
  if (allowed.executing) {
    for (const bpf::Tests& tests : bpf::is_made_from(c_library)) {
      filter.add({call}, allow, tests);
    }
    filter.add({call}, ask_broker);
  }
}

void filter_opens(bpf::Program& filter, const AllowedCalls& allowed, long call, int path) {
  const int flags = path + 1;
  filter.add({call}, fail_with(EPERM),
             {has_any_of(flags, O_CREAT | nameless_file), has_any_of(flags + 1, set_id_bits)});
  if (!allowed.any_truncation) {
    // O_TRUNC empties a file even if it is not opened for writing.
    for (const std::uint32_t mode : {O_RDONLY, O_ACCMODE & 3}) {
      filter.add({call}, fail_with(EPERM), {has_bits(flags, O_TRUNC | 3, O_TRUNC | mode)});
    }
  }
  if (allowed.has_broker()) {
    send_opens_to_broker(filter, allowed, call, path);
  }
  filter.add({call}, allow);
}

void filter_paths(bpf::Program& filter, const AllowedCalls& allowed) {
  filter_opens(filter, allowed, SYS_openat, 1);
  filter.add({SYS_mknodat}, fail_with(EPERM), {has_any_of(2, set_id_bits)});
#ifdef __x86_64__
  filter_opens(filter, allowed, SYS_open, 0);
  filter.add({SYS_creat, SYS_mknod}, fail_with(EPERM), {has_any_of(1, set_id_bits)});
  if (allowed.has_broker()) {
    filter.add({SYS_chmod, SYS_chown, SYS_lchown, SYS_link, SYS_unlink}, ask_broker);
  }
  if (allowed.explain) {
    filter.add({SYS_creat, SYS_mknod, SYS_mkdir, SYS_rmdir, SYS_rename, SYS_symlink}, ask_broker);
  }
#endif
  if (allowed.explain) {
    filter.add({SYS_mknodat, SYS_mkdirat, SYS_renameat, SYS_renameat2, SYS_symlinkat, SYS_linkat,
                SYS_unlinkat},
               ask_broker);
  }
  if (allowed.any_truncation) {
    filter.add({SYS_truncate}, allow);
  }
  if (allowed.has_broker()) {
    filter.add({SYS_fchmod, SYS_fchmodat, SYS_fchown, SYS_fchownat, SYS_utimensat, SYS_truncate},
               ask_broker);
    filter.add({SYS_linkat, SYS_unlinkat}, ask_broker, {is(0, AT_FDCWD)});
  }
  // Programs do without these if the file system seems not to have them.
  filter.add({SYS_getxattr, SYS_lgetxattr, SYS_listxattr, SYS_llistxattr, SYS_setxattr,
              SYS_lsetxattr, SYS_fsetxattr, SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr},
             fail_with(EOPNOTSUPP));
}

void filter_descriptors(bpf::Program& filter, const AllowedCalls& allowed) {
  // A lock on a file that it was only lent would make others wait.
  if (allowed.has_broker()) {
    filter.add({SYS_flock}, allow, {is(1, LOCK_UN)});
    filter.add({SYS_flock}, ask_broker);
    for (const int command : {F_SETLK, F_SETLKW, F_OFD_SETLK, F_OFD_SETLKW}) {
      filter.add({SYS_fcntl}, ask_broker, {is(1, command)});
    }
  }
  // Not F_SETOWN, which aims a signal, nor a lease, which makes others wait.
  for (const int command : {F_DUPFD, F_DUPFD_CLOEXEC, F_GETFD, F_SETFD, F_GETFL, F_SETFL, F_GETLK,
                            F_SETLK, F_SETLKW, F_OFD_GETLK, F_OFD_SETLK, F_OFD_SETLKW, F_GETPIPE_SZ,
                            F_SETPIPE_SZ, F_ADD_SEALS, F_GET_SEALS}) {
    filter.add({SYS_fcntl}, allow, {is(1, command)});
  }
  for (const int request :
       {FIONREAD, FIONBIO, FIOCLEX, FIONCLEX, TCGETS, TIOCGWINSZ, TIOCGPGRP, TIOCOUTQ}) {
    filter.add({SYS_ioctl}, allow, {is(1, request)});
  }
  filter.add({SYS_ioctl}, allow, {is(1, get_terminal_settings_2)});
  filter.add({SYS_ioctl}, fail_with(ENOTTY));
}

void filter_new_sockets(bpf::Program& filter, const AllowedCalls& allowed) {
  const bool keeps = allowed.broker == BrokerReach::keeps_sockets;
  for (const int family : {AF_INET, AF_INET6, AF_UNIX}) {
    for (const int type : {SOCK_STREAM, SOCK_DGRAM, SOCK_SEQPACKET}) {
      const bpf::Tests kind{is(0, family), has_bits(1, socket_type_mask, type)};
      // One end of a pair of datagram sockets could send to any path.
      if (family == AF_UNIX && (type != SOCK_DGRAM || allowed.unix_sockets) &&
          !(keeps && allowed.has_datagrams())) {
        filter.add({SYS_socketpair}, allow, kind);
      }
      const bool is_made_by_broker = keeps || (allowed.has_broker() && type == SOCK_DGRAM &&
                                               family != AF_UNIX && !allowed.udp);
      for (const int protocol : {0, type == SOCK_DGRAM ? +IPPROTO_UDP : +IPPROTO_TCP}) {
        if (!is_made_by_broker && allowed.allows_socket(family, type, protocol)) {
          filter.add({SYS_socket}, allow, {kind[0], kind[1], is(2, protocol)});
        }
      }
    }
  }
  // glibc asks for the machine's addresses at each look-up, and does as well without them.
  filter.add({SYS_socket}, allowed.explain ? ask_broker : fail_with(EPERM), {is(0, AF_NETLINK)});
  if (allowed.has_broker()) {
    filter.add({SYS_socket, SYS_socketpair}, ask_broker);
  }
}

void filter_sockets(bpf::Program& filter, const AllowedCalls& allowed) {
  // Each of these would reach an address without `connect`.
  filter.add({SYS_sendto, SYS_sendmmsg}, fail_with(EPERM), {has_any_of(3, MSG_FASTOPEN)});
  filter.add({SYS_sendmsg}, fail_with(EPERM), {has_any_of(2, MSG_FASTOPEN)});
  for (const auto& [level, option] : {std::pair<int, int>(IPPROTO_IP, IP_OPTIONS),
                                      {IPPROTO_IPV6, IPV6_RTHDR},
                                      {IPPROTO_IPV6, IPV6_2292PKTOPTIONS},
                                      {IPPROTO_TCP, TCP_FASTOPEN_CONNECT}}) {
    filter.add({SYS_setsockopt}, fail_with(ENOPROTOOPT), {is(1, level), is(2, option)});
  }
  // Whoever closes a lingering socket last has to wait, and it could pass one to the host.
  filter.add({SYS_setsockopt}, allowed.has_broker() ? ask_broker : fail_with(0),
             {is(1, SOL_SOCKET), is(2, SO_LINGER)});
  if (!allowed.has_broker()) {
    // Without `bind`, this takes some free port, which Landlock does not see.
    return filter.add({SYS_listen}, allowed.tcp_listening ? allow : fail_with(EPERM));
  }
  filter.add({SYS_sendto}, allow, bpf::is_null(4));
  filter.add({SYS_connect, SYS_bind, SYS_listen, SYS_sendto}, ask_broker);
  if (allowed.has_datagrams()) {
    filter.add({SYS_sendmsg, SYS_sendmmsg}, ask_broker);
    // The broker reaches only the descriptors that a whole process shares.
    filter.add({SYS_close_range}, fail_with(ENOSYS), {has_any_of(2, CLOSE_RANGE_UNSHARE)});
  }
  if (allowed.has_datagrams() && allowed.broker == BrokerReach::keeps_sockets) {
    filter.add({SYS_accept, SYS_accept4}, ask_broker);
    filter.add({SYS_pidfd_open}, fail_with(ENOSYS)); // it could not pass one on
  }
  if (allowed.tcp) { // for resolvers, which check the addresses of their socket
    filter.add({SYS_recvfrom}, allow, bpf::is_null(4));
    filter.add({SYS_getsockname, SYS_recvfrom}, ask_broker);
#ifdef __GLIBC__ // only musl's resolver uses recvmsg
    for (const bpf::Tests& tests : bpf::is_made_from(ranges_of_c_library())) {
      filter.add({SYS_recvmsg}, allow, tests);
    }
#endif
    filter.add({SYS_recvmsg}, ask_broker, {is(2, 0)});
  }
}

void filter_processes(bpf::Program& filter, const AllowedCalls& allowed) {
  const std::uint32_t refuse = allowed.has_broker() ? ask_broker : fail_with(EPERM);
  const std::uint32_t thread = allowed.spawning ? 0 : CLONE_THREAD;
  filter.add({SYS_clone}, allow, {has_bits(0, namespace_flags | thread, thread)});
  filter.add({SYS_clone}, refuse);
  filter.add({SYS_execve, SYS_execveat}, allowed.executing && !allowed.explain ? allow : refuse);
#ifdef __x86_64__
  filter.add({SYS_fork, SYS_vfork}, allowed.spawning ? allow : refuse);
#endif
  if (allowed.executing) {
    filter.add({SYS_pidfd_open}, allow);
  }
  const bpf::Program::Calls signalling{SYS_kill, SYS_tgkill, SYS_rt_sigqueueinfo,
                                       SYS_rt_tgsigqueueinfo, SYS_tkill};
  if (allowed.any_signal) {
    filter.add(signalling, allow);
    filter.add({SYS_pidfd_send_signal}, allow);
  }
  if (!allowed.has_instances) {
    filter.add(signalling, allow, {is(0, ::getpid())});
  }
  filter.add(signalling, refuse);
  // Process 0 is the caller.
  filter.add({SYS_prlimit64, SYS_sched_setaffinity}, allow, {is(0, 0)});
  filter.add({SYS_setpriority}, allow, {is(0, 0), is(1, 0)});
  // A listener of its own would get the broker's calls, once the broker's has closed.
  filter.add({SYS_seccomp}, fail_with(EPERM), {has_any_of(1, SECCOMP_FILTER_FLAG_NEW_LISTENER)});
  filter.add({SYS_prctl}, fail_with(EPERM), {is(0, PR_SET_DUMPABLE), is(1, 0)});
}

void allow_input_and_output(bpf::Program& filter) {
  // Memory.
  filter.add({SYS_brk,           SYS_mmap,       SYS_munmap,       SYS_mremap,
              SYS_mprotect,      SYS_madvise,    SYS_msync,        SYS_mincore,
              SYS_mlock,         SYS_mlock2,     SYS_munlock,      SYS_mlockall,
              SYS_munlockall,    SYS_membarrier, SYS_memfd_create, SYS_get_mempolicy,
              SYS_set_mempolicy, SYS_mbind,      SYS_pkey_alloc,   SYS_pkey_free,
              SYS_pkey_mprotect},
             allow);
  // Descriptors.
  filter.add({SYS_read,        SYS_write,     SYS_readv,     SYS_writev,
              SYS_pread64,     SYS_pwrite64,  SYS_preadv,    SYS_pwritev,
              SYS_preadv2,     SYS_pwritev2,  SYS_lseek,     SYS_close,
              SYS_close_range, SYS_dup,       SYS_dup3,      SYS_pipe2,
              SYS_sendfile,    SYS_splice,    SYS_tee,       SYS_copy_file_range,
              SYS_flock,       SYS_fsync,     SYS_fdatasync, SYS_sync_file_range,
              SYS_fallocate,   SYS_ftruncate, SYS_fadvise64, SYS_readahead},
             allow);
  // Paths.
  filter.add({SYS_fstat,     SYS_newfstatat, SYS_statx,      SYS_statfs,     SYS_fstatfs,
              SYS_faccessat, SYS_faccessat2, SYS_readlinkat, SYS_getdents64, SYS_getcwd,
              SYS_chdir,     SYS_fchdir,     SYS_umask,      SYS_mkdirat,    SYS_mknodat,
              SYS_unlinkat,  SYS_renameat2,  SYS_linkat,     SYS_symlinkat,  SYS_fgetxattr,
              SYS_flistxattr},
             allow);
  // Waiting.
  filter.add({SYS_ppoll,
              SYS_pselect6,
              SYS_epoll_create1,
              SYS_epoll_ctl,
              SYS_epoll_pwait,
              SYS_eventfd2,
              SYS_timerfd_create,
              SYS_timerfd_settime,
              SYS_timerfd_gettime,
              SYS_signalfd4,
              SYS_inotify_init1,
              SYS_inotify_add_watch,
              SYS_inotify_rm_watch,
              SYS_futex,
              SYS_nanosleep,
              SYS_clock_nanosleep,
              SYS_sched_yield,
              SYS_wait4,
              SYS_waitid,
              SYS_restart_syscall},
             allow);
  // Sockets that it has.
  filter.add({SYS_bind, SYS_connect, SYS_accept, SYS_accept4, SYS_shutdown, SYS_sendto, SYS_sendmsg,
              SYS_sendmmsg, SYS_recvfrom, SYS_recvmsg, SYS_recvmmsg, SYS_getsockname,
              SYS_getpeername, SYS_getsockopt, SYS_setsockopt},
             allow);
}

void allow_calls_about_itself(bpf::Program& filter) {
  // Its own signals and timers.
  filter.add({SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_rt_sigpending,
              SYS_rt_sigsuspend, SYS_rt_sigtimedwait, SYS_sigaltstack, SYS_getitimer, SYS_setitimer,
              SYS_timer_create, SYS_timer_settime, SYS_timer_gettime, SYS_timer_getoverrun,
              SYS_timer_delete},
             allow);
  // Itself, and facts about the machine.
  filter.add({SYS_exit,
              SYS_exit_group,
              SYS_prctl,
              SYS_set_tid_address,
              SYS_set_robust_list,
              SYS_rseq,
              SYS_setsid,
              SYS_setpgid,
              SYS_getpid,
              SYS_getppid,
              SYS_gettid,
              SYS_getpgid,
              SYS_getsid,
              SYS_getuid,
              SYS_geteuid,
              SYS_getgid,
              SYS_getegid,
              SYS_getresuid,
              SYS_getresgid,
              SYS_getgroups,
              SYS_capget,
              SYS_getrlimit,
              SYS_setrlimit,
              SYS_getrusage,
              SYS_getpriority,
              SYS_times,
              SYS_gettimeofday,
              SYS_clock_gettime,
              SYS_clock_getres,
              SYS_uname,
              SYS_sysinfo,
              SYS_getcpu,
              SYS_getrandom,
              SYS_sched_getaffinity,
              SYS_sched_getparam,
              SYS_sched_getscheduler,
              SYS_sched_get_priority_max,
              SYS_sched_get_priority_min,
              SYS_sched_getattr,
              SYS_seccomp},
             allow);
  // Without a capability, these can only give something up.
  filter.add({SYS_setuid, SYS_setgid, SYS_setreuid, SYS_setregid, SYS_setresuid, SYS_setresgid,
              SYS_capset},
             allow);
}

// The newest calls, and old forms of those above.
void allow_other_forms(bpf::Program& filter) {
  filter.add({call_epoll_pwait2, call_futex_waitv, call_map_shadow_stack,
              landlock::call_create_ruleset, landlock::call_add_rule, landlock::call_restrict_self},
             allow);
#ifdef SYS_renameat
  filter.add({SYS_renameat}, allow);
#endif
#ifdef __x86_64__
  filter.add({SYS_dup2,     SYS_pipe,         SYS_creat,        SYS_stat,       SYS_lstat,
              SYS_access,   SYS_readlink,     SYS_getdents,     SYS_mkdir,      SYS_mknod,
              SYS_rmdir,    SYS_unlink,       SYS_rename,       SYS_link,       SYS_symlink,
              SYS_poll,     SYS_select,       SYS_epoll_create, SYS_epoll_wait, SYS_eventfd,
              SYS_signalfd, SYS_inotify_init, SYS_pause,        SYS_alarm,      SYS_arch_prctl,
              SYS_getpgrp,  SYS_time},
             allow);
#endif
}

} // namespace

int open_own_proc_file(const char* path, int flags) {
  const auto attempt = [&](std::uint32_t mode) {
    return static_cast<int>(kernel(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, mode));
  };
  const int file = attempt(0);
  return file < 0 && errno == EACCES ? attempt(mode_that_asks_broker) : file;
}

// By protocol too, since the rules for TCP do not hold for MPTCP or SCTP.
bool AllowedCalls::allows_socket(int family, int type, int protocol) const {
  const auto kind = static_cast<int>(type & socket_type_mask);
  if (family == AF_UNIX) {
    return protocol == 0 &&
           (unix_sockets || (has_broker() && (kind == SOCK_STREAM || kind == SOCK_SEQPACKET)));
  }
  const bool is_tcp = kind == SOCK_STREAM && (protocol == 0 || protocol == IPPROTO_TCP);
  const bool is_udp = kind == SOCK_DGRAM && (protocol == 0 || protocol == IPPROTO_UDP);
  return (family == AF_INET || family == AF_INET6) &&
         ((is_tcp && (tcp || has_broker())) || (is_udp && (udp || has_broker())));
}

Result<Descriptor> filter_system_calls(const AllowedCalls& allowed) {
  if (own_architecture == 0) {
    return Error{BH_ERROR_UNSUPPORTED, "this Bulkhead was built without its sandbox"};
  }
  bpf::Program filter(allowed.explain ? ask_broker : fail_with(EPERM), first_recent_call,
                      fail_with(ENOSYS));
  filter_paths(filter, allowed);
  filter_descriptors(filter, allowed);
  filter_new_sockets(filter, allowed);
  filter_sockets(filter, allowed);
  filter_processes(filter, allowed);
  allow_input_and_output(filter);
  allow_calls_about_itself(filter);
  allow_other_forms(filter);
  std::vector<sock_filter> code = filter.assemble(own_architecture);
  const sock_fprog program{static_cast<unsigned short>(code.size()), code.data()};
  const unsigned flags =
      allowed.has_broker() ? unsigned{SECCOMP_FILTER_FLAG_NEW_LISTENER} | waits_until_killed : 0;
  const long listener = ::prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0
                            ? kernel(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program)
                            : -1;
  if (listener >= 0) {
    return Descriptor(allowed.has_broker() ? static_cast<int>(listener) : -1);
  }
  if (allowed.has_broker() && (errno == EBUSY || errno == EINVAL)) {
    return Error{BH_ERROR_UNSUPPORTED,
                 errno == EBUSY ? "another program intercepts system calls here, as in LXD or WSL 2"
                                : "the kernel is older than Linux 5.19"};
  }
  return system_error(errno, "the kernel takes no seccomp filter");
}

} // namespace bulkhead::os
