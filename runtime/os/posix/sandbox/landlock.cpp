#include "os/posix/sandbox/landlock.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include <algorithm>

#include "os/error.hpp"
#include "os/posix/kernel.hpp"
#include "os/posix/open_how.hpp"

namespace bulkhead::os::landlock {
namespace {

constexpr unsigned ask_for_version = 1;
constexpr int rule_for_path = 1;
constexpr int rule_for_port = 2;
constexpr std::uint64_t scope_sockets_and_signals = 3;

constexpr Rights rights_of_a_file =
    execute | write_file | read_file | truncate_file | connect_unix_socket;

Rights since(int needed, Rights rights) {
  return version() >= needed ? rights : 0;
}

} // namespace

int version() {
  return static_cast<int>(std::max(kernel(call_create_ruleset, 0, 0, ask_for_version), 0L));
}

Ruleset::Ruleset(Rights port_rights, bool scoped, Rights left_alone)
    : file_rights_(~left_alone & ((move_between_directories - 1) |
                                  since(version_with_moves, move_between_directories) |
                                  since(version_with_truncation, truncate_file) |
                                  since(version_with_unix_sockets, connect_unix_socket))),
      port_rights_(port_rights & (since(version_with_tcp, bind_tcp | connect_tcp) |
                                  since(version_with_udp, bind_udp | send_udp))) {
  const std::uint64_t handled[]{file_rights_, port_rights_,
                                scoped ? since(version_with_scopes, scope_sockets_and_signals) : 0};
  descriptor_ = kernel(call_create_ruleset, &handled[0], sizeof handled, 0);
  note(descriptor_);
}

Ruleset::~Ruleset() {
  if (descriptor_ >= 0) {
    kernel_once(SYS_close, descriptor_);
  }
}

void Ruleset::note(long result) {
  failure_ = result < 0 && failure_ == 0 ? errno : failure_;
}

void Ruleset::allow_path(const std::string& path, Rights rights) {
  const long file = open_without_links(path, O_PATH);
  if (file < 0) {
    return note(errno == ENOENT || errno == ENOTDIR || errno == ELOOP || errno == EACCES ? 0 : -1);
  }
  allow_open_file(file, rights);
  kernel_once(SYS_close, file);
}

void Ruleset::allow_open_file(long file, Rights rights) {
  struct stat status {};
  note(kernel(SYS_newfstatat, file, "", &status, AT_EMPTY_PATH));
  rights &= file_rights_ & (S_ISDIR(status.st_mode) ? rights : rights_of_a_file);
  const struct [[gnu::packed]] {
    Rights rights;
    std::int32_t file;
  } rule{rights, static_cast<std::int32_t>(file)};
  if (rights != 0) {
    note(kernel(call_add_rule, descriptor_, rule_for_path, &rule, 0));
  }
}

void Ruleset::allow_port(std::uint16_t port, Rights rights) {
  const std::uint64_t rule[]{rights & port_rights_, port};
  if (rule[0] != 0) {
    note(kernel(call_add_rule, descriptor_, rule_for_port, &rule[0], 0));
  }
}

Result<void> Ruleset::enforce() const {
  if (failure_ != 0 || ::prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) != 0 ||
      kernel(call_restrict_self, descriptor_, 0) != 0) {
    return system_error(failure_ != 0 ? failure_ : errno, "cannot apply the rules of Landlock");
  }
  return {};
}

Result<void> allow_only_sockets_in(std::span<const std::string> directories) {
  Ruleset rules(0, false);
  for (const std::string& directory : directories) {
    rules.allow_path(directory, make_socket);
  }
  return rules.enforce();
}

} // namespace bulkhead::os::landlock
