#include "os/posix/broker/instances.hpp"

#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>

#include "os/posix/kernel.hpp"
#include "os/posix/warden/process_tree.hpp"
#include "sandbox/file_policy.hpp"

namespace bulkhead::os::broker {
namespace {

// Large, since `ulimit` shows them, and a program may take them seriously.
constexpr rlim_t first_slot_mark = rlim_t{1} << 48U;

} // namespace

bool mark_as_instance(std::uint32_t slot) {
  const rlimit rising{first_slot_mark + slot, first_slot_mark + slot};
  const rlimit falling{first_slot_mark - slot, first_slot_mark - slot};
  return ::setrlimit(RLIMIT_LOCKS, &rising) == 0 && ::setrlimit(RLIMIT_RSS, &falling) == 0;
}

// The flags are no pointer, so they cannot change after this.
bool Instances::allows_fork(const Call& call) const {
  constexpr std::uint64_t harmless = CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID;
  if (most == 0 || call.thread() != template_process ||
      (call.number() == SYS_clone && (call.argument(0) & ~harmless) != SIGCHLD)) {
    return false;
  }
  const std::string own = std::to_string(template_process);
  return std::ranges::count(read_proc_file("/proc/" + own + "/task/" + own + "/children"), ' ') <
         most;
}

bool Instances::allows_process(const Call& call, pid_t other) const {
  if (most == 0) {
    return true;
  }
  const pid_t caller = call.process();
  return caller == template_process || other == caller ||
         ProcessStatus(other).number("Tgid") == static_cast<std::uint64_t>(caller);
}

void Instances::check_path(const Call& call, const std::string& real) const {
  if (most != 0 && !temporary_directory.empty() &&
      is_within(std::span(&temporary_directory, 1), real) &&
      !(real + "/").starts_with(temporary_directory + "/" + own_prefix(call))) {
    throw Failure{EACCES};
  }
}

std::string Instances::own_prefix(const Call& call) const {
  if (most == 0 || call.process() == template_process) {
    return {};
  }
  rlimit rising{};
  rlimit falling{};
  ::prlimit(call.thread(), RLIMIT_LOCKS, nullptr, &rising);
  ::prlimit(call.thread(), RLIMIT_RSS, nullptr, &falling);
  call.confirm();
  const rlim_t slot = rising.rlim_max - first_slot_mark;
  if (slot >= most || falling.rlim_max != first_slot_mark - slot) {
    throw Failure{EACCES};
  }
  return std::to_string(slot) + "/";
}

} // namespace bulkhead::os::broker
