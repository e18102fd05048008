#include "os/posix/broker/broker.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>

#include <csignal>
#include <cstdlib>

#include "os/posix/broker/signal_calls.hpp"
#include "os/posix/kernel.hpp"
#include "os/posix/warden/process_tree.hpp"

namespace bulkhead::os::broker {
namespace {

constexpr int most_waiting_receivers = 4;

// From Linux 6.6 on, this has the caller and the broker take turns on one core.
constexpr unsigned long set_listener_flags = SECCOMP_IOW(4, std::uint64_t);
constexpr unsigned long wakes_on_same_core = 1;

bool is_plain_fork(long number) {
#ifdef SYS_fork
  return number == SYS_clone || number == SYS_fork;
#else
  return number == SYS_clone;
#endif
}

// As start_program does it, in a helper that has no child yet. The flags are no pointer, so they
// cannot change after this.
bool is_start_of_program(const Call& call, pid_t helper) {
  return call.number() == SYS_clone && call.argument(0) == (CLONE_VM | CLONE_VFORK | SIGCHLD) &&
         call.process() == helper && process_tree().size() == 1;
}

// With `explain` the others come too, only to be refused.
bool is_lock_command(int command) {
  return command == F_SETLK || command == F_SETLKW || command == F_OFD_SETLK ||
         command == F_OFD_SETLKW;
}

std::string what_socket_is_for(int family, int protocol) {
  if (family == AF_UNIX) {
    return "make a Unix datagram socket, which takes a path in `connect` or `listen`";
  }
  return family == AF_NETLINK && protocol == 0
             ? "list the network interfaces, which a look-up also tries and does without"
             : fmt::format("make a socket of family {} and protocol {}", family, protocol);
}

} // namespace

Broker::Broker(Setup setup)
    : setup_(std::move(setup)), network_(setup_.connect, setup_.listen),
      source_(setup_.allowed.broker == BrokerReach::fetches_descriptors
                  ? DescriptorSource::fetching()
                  : DescriptorSource::keeping(setup_.allowed.has_datagrams(), setup_.channel)),
      stand_ins_(network_, *source_, setup_.report),
      sockets_(network_, setup_.files, *source_, stand_ins_, setup_.report, setup_.allowed.udp),
      sends_(sockets_, *source_, stand_ins_), metadata_(setup_.files, setup_.report),
      opens_(setup_.files, setup_.places), descriptors_(setup_.files, *source_, setup_.report) {
  if (setup_.allowed.explain) {
    explainer_.emplace(setup_.files, setup_.report);
  }
  kernel(SYS_ioctl, setup_.listener.get(), set_listener_flags, wakes_on_same_core);
}

bool Broker::add_receiver() {
  ++waiting_;
  const bool has_started = receivers_.start([this] { receive(); });
  waiting_ -= has_started ? 0 : 1;
  return has_started;
}

void Broker::receive() {
  const int listener = setup_.listener.get();
  while (true) {
    seccomp_notif notice{};
    if (kernel_once(SYS_ioctl, listener, SECCOMP_IOCTL_NOTIF_RECV, &notice) != 0) {
      if (errno != EINTR && errno != ENOENT) {
        std::abort(); // with the warden gone, the calls fail and do not hang
      }
      if (pollfd source{listener, 0, 0}; ::poll(&source, 1, 0) > 0) {
        return; // all of the plugin's processes have ended
      }
      continue;
    }
    const bool has_relief = --waiting_ > 0 || add_receiver();
    Call call(listener, notice, has_relief, setup_.instances);
    const Answer answer = handle(call);
    const bool is_spare = waiting_ >= most_waiting_receivers;
    waiting_ += is_spare ? 0 : 1; // first, since the caller's next call may come at once
    call.send(answer);
    if (is_spare) {
      return;
    }
  }
}

Answer Broker::handle(Call& call) try {
  for (const auto part : {&Broker::handle_path, &Broker::handle_socket, &Broker::handle_metadata,
                          &Broker::handle_process}) {
    if (const std::optional<Answer> answer = (this->*part)(call)) {
      return *answer;
    }
  }
  if (explainer_) {
    explainer_->explain_refusal(call);
  }
  return Answer::error(EPERM);
} catch (const Failure& failure) {
  return Answer::error(failure.code);
} catch (const std::exception&) {
  return Answer::error(ENOMEM);
}

std::optional<Answer> Broker::handle_socket(Call& call) {
  switch (call.number()) {
  case SYS_socket:
  case SYS_socketpair:
    if (!setup_.allowed.allows_socket(call.integer(0), call.integer(1), call.integer(2))) {
      sockets_.deny({what_socket_is_for(call.integer(0), call.integer(2))});
    }
    return call.number() == SYS_socket ? sockets_.make(call) : sockets_.make_pair(call);
  case SYS_accept:
  case SYS_accept4: return sockets_.accept(call);
  case SYS_connect: return sockets_.connect(call);
  case SYS_bind: return sockets_.bind(call);
  case SYS_listen: return sockets_.listen(call);
  case SYS_sendto: return sends_.send_to(call);
  case SYS_sendmsg: return sends_.send_message(call);
  case SYS_sendmmsg: return sends_.send_messages(call);
  case SYS_setsockopt: return descriptors_.set_linger(call);
  case SYS_getsockname: return stand_ins_.get_own_address(call);
  case SYS_recvfrom: return stand_ins_.receive_from(call);
  case SYS_recvmsg: return stand_ins_.receive_message(call);
  default: return std::nullopt;
  }
}

std::optional<Answer> Broker::handle_metadata(Call& call) {
  const int start = call.integer(0);
  switch (call.number()) {
#ifdef SYS_chmod
  case SYS_chmod: return metadata_.change_mode(call, {AT_FDCWD, 0}, 1);
  case SYS_chown: return metadata_.change_owner(call, {AT_FDCWD, 0}, 1);
  case SYS_lchown: return metadata_.change_owner(call, {AT_FDCWD, 0, AT_SYMLINK_NOFOLLOW}, 1);
#endif
  case SYS_flock: return descriptors_.lock(call);
  case SYS_fcntl:
    return is_lock_command(call.integer(1)) ? std::optional(descriptors_.lock(call)) : std::nullopt;
  case SYS_fchmod: return metadata_.change_mode(call, {start}, 1);
  case SYS_fchmodat: return metadata_.change_mode(call, {start, 1}, 2);
  case SYS_fchown: return metadata_.change_owner(call, {start}, 1);
  case SYS_fchownat: return metadata_.change_owner(call, {start, 1, call.integer(4)}, 2);
  case SYS_utimensat:
    return metadata_.change_times(
        call, {start, call.argument(1) != 0 ? std::optional(1) : std::nullopt, call.integer(3)}, 2);
  default: return std::nullopt;
  }
}

std::optional<Answer> Broker::handle_path(Call& call) {
  const int start = call.integer(0);
  switch (call.number()) {
#ifdef SYS_open
  case SYS_open: return open(call, AT_FDCWD, 0);
  case SYS_link: return link(call, 0, AT_FDCWD, 1);
  case SYS_unlink:
  case SYS_rmdir: return remove(call, AT_FDCWD, 0);
  case SYS_rename: return rename(call, AT_FDCWD, 0, AT_FDCWD, 1);
  case SYS_mkdir: return explain(call, PathAccess::make_directory, AT_FDCWD, 0);
  case SYS_creat:
  case SYS_mknod: return explain(call, PathAccess::write_beside, AT_FDCWD, 0);
  case SYS_symlink: return explain(call, PathAccess::write_beside, AT_FDCWD, 1);
#endif
#ifdef SYS_renameat
  case SYS_renameat:
#endif
  case SYS_renameat2: return rename(call, start, 1, call.integer(2), 3);
  case SYS_openat: return open(call, start, 1);
  case SYS_linkat: return link(call, 1, call.integer(2), 3);
  case SYS_unlinkat: return remove(call, start, 1);
  case SYS_mkdirat: return explain(call, PathAccess::make_directory, start, 1);
  case SYS_mknodat: return explain(call, PathAccess::write_beside, start, 1);
  case SYS_symlinkat: return explain(call, PathAccess::write_beside, call.integer(1), 2);
  case SYS_truncate: return metadata_.truncate(call);
  default: return std::nullopt;
  }
}

std::optional<Answer> Broker::handle_process(Call& call) {
  switch (call.number()) {
  case SYS_kill:
  case SYS_tkill:
  case SYS_tgkill:
  case SYS_rt_sigqueueinfo:
  case SYS_rt_tgsigqueueinfo: return send_signal(call, setup_.report);
  case SYS_execve:
  case SYS_execveat: {
    const bool has_start = call.number() == SYS_execveat;
    if (setup_.allowed.executing) {
      return explain(call, PathAccess::spawn, has_start ? call.integer(0) : AT_FDCWD, has_start);
    }
    [[fallthrough]];
  }
#ifdef SYS_fork
  case SYS_fork:
  case SYS_vfork:
#endif
  case SYS_clone:
    if (setup_.allowed.spawning) {
      return std::nullopt; // it has asked for a namespace
    }
    if ((is_plain_fork(call.number()) && setup_.instances.allows_fork(call)) ||
        (setup_.allowed.executing &&
         is_start_of_program(call, setup_.instances.template_process))) {
      return Answer::proceed();
    }
    setup_.report({"start a process", "spawn"});
    return Answer::error(EPERM);
  default: return std::nullopt;
  }
}

Answer Broker::open(Call& call, int start, int path_at) {
  const std::string path = call.text(path_at);
  const int flags = call.integer(path_at + 1);
  const Answer answer = opens_.open(call, path, flags, call.integer(path_at + 2));
  if (explainer_ && answer.kind == Answer::Kind::proceed) {
    explainer_->explain_open(call, start, path, flags);
  }
  return answer;
}

Answer Broker::link(Call& call, int from_at, int start, int to_at) {
  const Answer answer = opens_.link(call, call.text(from_at), call.text(to_at));
  return answer.kind == Answer::Kind::proceed
             ? explain(call, PathAccess::write_beside, start, to_at)
             : answer;
}

Answer Broker::remove(Call& call, int start, int path_at) {
  const std::string path = call.text(path_at);
  const Answer answer = opens_.unlink(call, path);
  if (explainer_ && answer.kind == Answer::Kind::proceed) {
    explainer_->explain_removal(call, start, path);
  }
  return answer;
}

Answer Broker::rename(Call& call, int from_start, int from_at, int to_start, int to_at) {
  if (explainer_) {
    explainer_->explain_removal(call, from_start, call.text(from_at));
  }
  return explain(call, PathAccess::write_beside, to_start, to_at);
}

Answer Broker::explain(Call& call, PathAccess access, int start, int path_at) {
  if (explainer_) {
    explainer_->explain(call, access, start, call.text(path_at));
  }
  return Answer::proceed();
}

} // namespace bulkhead::os::broker
