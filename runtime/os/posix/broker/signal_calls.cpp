#include "os/posix/broker/signal_calls.hpp"

#include <algorithm>
#include <climits>
#include <csignal>

#include "os/posix/broker/instances.hpp"
#include "os/posix/kernel.hpp"
#include "os/posix/warden/process_tree.hpp"

namespace bulkhead::os::broker {
namespace {

// By a descriptor, so that the process which was checked is the one that gets it.
Answer signal_process(pid_t process, int signal, const siginfo_t* info) {
  const Descriptor handle(static_cast<int>(kernel(SYS_pidfd_open, process, 0)));
  if (!handle || !is_in_tree(process)) {
    return Answer::error(handle ? EPERM : ESRCH);
  }
  return Answer::of(kernel(SYS_pidfd_send_signal, handle.get(), signal, info, 0));
}

// The warden shares the plugin's group, and the plugin can join the host's. So the kernel must not
// be left to find the members. `group` is 1 for all but the caller.
Answer signal_group(pid_t caller, pid_t group, int signal) {
  Answer answer = Answer::error(ESRCH);
  for (const TreeMember& member : process_tree()) {
    if (group == 1 ? member.process != caller : ::getpgid(member.process) == group) {
      const Answer own = signal_process(member.process, signal, nullptr);
      answer = answer.result == 0 ? answer : own;
    }
  }
  return answer;
}

Answer signal_other(Call& call, pid_t caller, pid_t process) {
  switch (call.number()) {
  case SYS_kill:
    return process > 0
               ? signal_process(process, call.integer(1), nullptr)
               : signal_group(caller,
                              process == 0 ? ::getpgid(caller) : -std::max(process, -INT_MAX),
                              call.integer(1));
  case SYS_rt_sigqueueinfo: {
    const auto info = call.read_as<siginfo_t>(call.argument(2));
    return signal_process(process, call.integer(1), &info);
  }
  default: break;
  }
  if (const Answer found = signal_process(process, 0, nullptr); found.result != 0) {
    return found;
  }
  const int thread_at = call.number() == SYS_tkill ? 0 : 1;
  return Answer::of(
      kernel(SYS_tgkill, process, call.integer(thread_at), call.integer(thread_at + 1)));
}

} // namespace

Answer send_signal(Call& call, const ReportDenial& report) {
  const pid_t caller = call.process();
  call.confirm();
  // Its own ids cannot pass to another process meanwhile.
  if (call.integer(0) == (call.number() == SYS_tkill ? call.thread() : caller)) {
    return Answer::proceed();
  }
  const pid_t process = call.number() == SYS_tkill
                            ? static_cast<pid_t>(ProcessStatus(call.integer(0)).number("Tgid"))
                            : call.integer(0);
  // An instance has no children, so any group of its own is only itself.
  const bool is_apart = call.instances().most != 0 && caller != call.instances().template_process;
  const Answer answer = !is_apart ? signal_other(call, caller, process)
                        : call.number() == SYS_kill && (process == 0 || process == -caller)
                            ? signal_process(caller, call.integer(1), nullptr)
                        : process == caller ? signal_other(call, caller, process)
                                            : Answer::error(EPERM);
  // Signal 0 only asks whether a process exists, and EPERM answers that.
  if (answer.result == -EPERM && !(call.number() == SYS_kill && call.integer(1) == 0)) {
    report({"signal a process that it has not started"});
  }
  return answer;
}

} // namespace bulkhead::os::broker
