#include "os/posix/broker/substitute_files.hpp"

#include <fmt/format.h>
#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <array>
#include <set>
#include <vector>

namespace bulkhead::os::broker {
namespace {

constexpr std::size_t largest_account_entry = std::size_t{64} * 1024;

// Git stops at a system-wide file that it cannot read, and the real one may have a token.
constexpr std::array<std::pair<std::string_view, std::string_view>, 5> fixed_substitutes{{
    {"/etc/resolv.conf", "nameserver 127.0.0.1\nsearch .\noptions timeout:30 attempts:1\n"},
    {"/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: dns\n"},
    {"/etc/hosts", ""},
    {"/etc/gitconfig", ""},
    {"/etc/gitattributes", ""},
}};

// The system's own look-up also knows a user of LDAP or of systemd's DynamicUser.
std::string list_of_users(const std::string& home) {
  std::string lines;
  std::vector<char> buffer(largest_account_entry);
  for (const uid_t id : std::set<uid_t>{0, ::getuid()}) {
    passwd entry{};
    passwd* found = nullptr;
    if (::getpwuid_r(id, &entry, buffer.data(), buffer.size(), &found) == 0 && found != nullptr) {
      const bool is_own = id == ::getuid() && home.find_first_of(":\n") == std::string::npos;
      lines += fmt::format("{}:x:{}:{}:{}:{}:{}\n", entry.pw_name, id, entry.pw_gid, entry.pw_gecos,
                           is_own ? home : "/", entry.pw_shell);
    }
  }
  return lines;
}

std::string list_of_groups() {
  std::vector<gid_t> own(std::max(::getgroups(0, nullptr), 0));
  ::getgroups(static_cast<int>(own.size()), own.data());
  own.insert(own.end(), {0, ::getgid()});
  std::string lines;
  std::vector<char> buffer(largest_account_entry);
  for (const gid_t id : std::set(own.begin(), own.end())) {
    group entry{};
    group* found = nullptr;
    if (::getgrgid_r(id, &entry, buffer.data(), buffer.size(), &found) == 0 && found != nullptr) {
      lines += fmt::format("{}:x:{}:\n", entry.gr_name, id);
    }
  }
  return lines;
}

} // namespace

std::optional<std::string> substitute_for(std::string_view path, const std::string& home) {
  for (const auto& [name, content] : fixed_substitutes) {
    if (path == name) {
      return std::string(content);
    }
  }
  if (path == "/etc/passwd") {
    return list_of_users(home);
  }
  return path == "/etc/group" ? std::optional(list_of_groups()) : std::nullopt;
}

} // namespace bulkhead::os::broker
