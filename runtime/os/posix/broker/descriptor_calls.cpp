#include "os/posix/broker/descriptor_calls.hpp"

#include <sys/socket.h>

#include <array>
#include <climits>

namespace bulkhead::os::broker {

void DescriptorCalls::check_lockable(const std::string& path_of_descriptor) const {
  std::array<char, PATH_MAX> text; // NOLINT(*-member-init)
  const ssize_t size = ::readlink(path_of_descriptor.c_str(), text.data(), text.size());
  if (size < 0) {
    throw Failure{errno == ENOENT ? EBADF : ENOLCK};
  }
  const std::string real(text.data(), size);
  if (real.starts_with('/') && !real.starts_with("/memfd:") && real != "/dev/null" &&
      files_.judge(PathAccess::list, real.substr(0, real.rfind(" (deleted)")))) {
    report_({"lock " + real, "read", real});
    throw Failure{EPERM};
  }
}

// A record lock belongs to the process that takes it, so the broker cannot take it in its stead.
// Another thread can therefore swap the descriptor after the check.
Answer DescriptorCalls::lock(Call& call) const {
  check_lockable(call.proc() + "fd/" + std::to_string(call.integer(0)));
  return Answer::proceed();
}

Answer DescriptorCalls::set_linger(Call& call) const {
  if (static_cast<socklen_t>(call.integer(4)) < sizeof(linger)) {
    return Answer::error(EINVAL);
  }
  auto wanted = call.read_as<linger>(call.argument(3));
  wanted.l_onoff = wanted.l_linger == 0 ? wanted.l_onoff : 0;
  const Descriptor socket = source_.copy(call, call.integer(0));
  return socket
             ? Answer::of(::setsockopt(socket.get(), SOL_SOCKET, SO_LINGER, &wanted, sizeof wanted))
             : Answer{};
}

} // namespace bulkhead::os::broker
