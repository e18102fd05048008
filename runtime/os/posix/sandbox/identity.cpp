#include "os/posix/sandbox/identity.hpp"

#include <grp.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include <array>

#include "os/error.hpp"
#include "os/posix/kernel.hpp"

namespace bulkhead::os {

// Where root may not change its ids, as in some containers, it only loses its capabilities.
void become_owner_of(const std::string& home) {
  if (::geteuid() != 0) {
    return;
  }
  ::setgroups(0, nullptr);
  struct stat owner {};
  if (::stat(home.c_str(), &owner) != 0 || owner.st_uid == 0) {
    return;
  }
  [[maybe_unused]] const int given = ::fchown(STDERR_FILENO, owner.st_uid, owner.st_gid);
  ::prctl(PR_SET_KEEPCAPS, 1L);
  if (::setresgid(owner.st_gid, owner.st_gid, owner.st_gid) == 0 &&
      ::setresuid(owner.st_uid, owner.st_uid, owner.st_uid) == 0) {
    ::prctl(PR_SET_DUMPABLE, 1L); // or the broker could not read the plugin's arguments
  }
}

// With no_new_privs, which a sandbox sets, running a program brings none back.
Result<void> drop_capabilities(bool keeps_low_ports) {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> sets{};
  kernel(SYS_capget, &header, sets.data());
  const std::uint32_t kept = keeps_low_ports ? sets[0].permitted & 1U << CAP_NET_BIND_SERVICE : 0;
  sets = {{{kept, kept, 0}, {}}};
  return kernel(SYS_capset, &header, sets.data()) == 0
             ? Result<void>()
             : system_error(errno, "cannot give up capabilities");
}

} // namespace bulkhead::os
