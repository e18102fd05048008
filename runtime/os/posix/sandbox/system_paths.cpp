#include "os/posix/sandbox/system_paths.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "os/location.hpp"
#include "os/posix/descriptor.hpp"
#include "os/posix/directory_stream.hpp"
#include "os/posix/open_how.hpp"
#include "os/raw_file.hpp"

namespace bulkhead::os {
namespace {

constexpr std::array system_libraries{"/lib",       "/lib64",         "/usr/lib",
                                      "/usr/lib64", "/usr/local/lib", "/usr/local/lib64"};

constexpr std::array system_programs{"/bin",         "/sbin",          "/usr/bin",    "/usr/sbin",
                                     "/usr/libexec", "/usr/local/bin", "/usr/include"};

// A directory is better than a file in it, since a rule for a file lapses when that is replaced.
constexpr std::array system_facts{
    "/usr/share", "/etc/ld.so.cache", "/etc/os-release", "/etc/debian_version",
    // Time and text.
    "/etc/localtime", "/etc/timezone", "/etc/locale.alias", "/etc/papersize", "/etc/terminfo",
    "/etc/fonts", "/usr/local/share/fonts", "/var/cache/fontconfig",
    // Formats.
    "/etc/mime.types", "/etc/httpd/conf/mime.types", "/etc/apache2/mime.types", "/etc/magic",
    "/etc/xml", "/etc/ImageMagick-6", "/etc/ImageMagick-7", "/etc/perl",
    // The network's vocabulary, and whom to trust there.
    "/etc/services", "/etc/protocols", "/etc/host.conf", "/etc/gai.conf", "/etc/ssl/openssl.cnf",
    "/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/ca-bundle.pem", "/etc/pki/tls/certs",
    "/etc/pki/tls/openssl.cnf", "/etc/pki/ca-trust", "/etc/ca-certificates",
    "/var/lib/ca-certificates", "/usr/local/share/ca-certificates", "/etc/crypto-policies",
    "/etc/gnutls/config"};

// No link leads to these.
constexpr std::array machine_facts{"/dev/zero",
                                   "/dev/random",
                                   "/dev/urandom",
                                   "/proc/self",
                                   "/proc/cpuinfo",
                                   "/proc/meminfo",
                                   "/proc/stat",
                                   "/proc/loadavg",
                                   "/proc/uptime",
                                   "/proc/version",
                                   "/proc/filesystems",
                                   "/proc/sys/crypto",
                                   "/proc/sys/kernel/random",
                                   "/proc/sys/kernel/ngroups_max",
                                   "/proc/sys/net/core/somaxconn",
                                   "/proc/sys/vm/overcommit_memory",
                                   "/sys/devices/system/cpu",
                                   "/sys/devices/system/node",
                                   "/sys/kernel/mm/transparent_hugepage"};

constexpr std::array certificate_directories{"/etc/ssl/certs", "/etc/pki/tls/certs"};
constexpr std::array resolver_files{"/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf"};

void add_existing(std::vector<ImpliedPath>& implied, std::span<const char* const> paths,
                  landlock::Rights rights) {
  for (const char* const path : paths) {
    // One call tells that most are missing, or have no link in them.
    if (Descriptor(static_cast<int>(open_without_links(path, O_PATH)))) {
      implied.push_back({path, rights});
    } else if (errno != ENOENT && ::access(path, F_OK) == 0) {
      implied.push_back({real_path(path), rights});
    }
  }
}

// Most lead to a neighbour, or into /usr/share.
void add_linked_certificates(std::vector<ImpliedPath>& implied, const std::string& directory) {
  DirectoryStream names(directory.c_str());
  std::array<char, PATH_MAX> buffer{};
  while (const dirent* const entry = names.next()) {
    const ssize_t size = ::readlinkat(names.descriptor(), entry->d_name, buffer.data(), PATH_MAX);
    const std::string_view target(buffer.data(), std::max<ssize_t>(size, 0));
    if (target.find('/') == std::string_view::npos || target.starts_with("/usr/share/")) {
      continue;
    }
    if (const std::string path = directory + "/" + entry->d_name; is_public_file(path)) {
      implied.push_back({real_path(path), landlock::read_file});
    }
  }
}

// Landlock knows no exceptions. So a directory that holds a secret is allowed name by name.
void add_around_secrets(std::vector<ImpliedPath>& safe, const ImpliedPath& implied,
                        const std::vector<std::string>& secrets) {
  const auto is_below = [&](const std::string& secret) {
    return is_within(std::span(&implied.path, 1), secret);
  };
  if (std::ranges::count(secrets, implied.path) != 0) {
    return;
  }
  if (std::ranges::none_of(secrets, is_below)) {
    return safe.push_back(implied);
  }
  safe.push_back({implied.path, landlock::read_directory});
  const Result<std::vector<std::string>> names = raw::list(implied.path, "");
  for (const std::string& name : names ? *names : std::vector<std::string>()) {
    // A secret's own temporary files and backups lie beside it.
    const auto is_its_copy = [&](const std::string& secret) {
      return parent_directory(secret) == implied.path &&
             name.find(file_name(secret)) != std::string::npos;
    };
    if (name != "." && name != ".." && std::ranges::none_of(secrets, is_its_copy)) {
      add_around_secrets(safe, {*absolute_path(name, implied.path), implied.rights}, secrets);
    }
  }
}

std::vector<ImpliedPath> without_secrets(const std::vector<ImpliedPath>& implied,
                                         const std::vector<std::string>& secrets) {
  std::vector<ImpliedPath> safe;
  for (const ImpliedPath& each : implied) {
    add_around_secrets(safe, each, secrets);
  }
  return safe;
}

} // namespace

std::vector<ImpliedPath> find_implied_paths(const SandboxRules& rules) {
  const landlock::Rights using_code =
      landlock::reading | (rules.may_execute() ? landlock::execute : 0);
  std::vector<ImpliedPath> implied;
  for (const std::string& path : libraries_brought_by(rules.libraries)) {
    implied.push_back({path, landlock::read_file});
  }
  for (const std::string& path : rules.implied) {
    implied.push_back({path, using_code});
  }
  add_existing(implied, system_libraries, using_code);
  if (rules.may_execute()) {
    add_existing(implied, system_programs, using_code);
  }
  add_existing(implied, system_facts, landlock::reading);
  for (const char* const path : machine_facts) {
    implied.push_back({path, landlock::reading});
  }
  return without_secrets(implied, rules.secrets);
}

std::vector<ImpliedPath> find_linked_certificates(const SandboxRules& rules) {
  std::vector<ImpliedPath> implied;
  if (!rules.connect.empty() || !rules.listen_ports.empty()) {
    for (const char* const directory : certificate_directories) {
      add_linked_certificates(implied, directory);
    }
  }
  return without_secrets(implied, rules.secrets);
}

std::vector<ImpliedPath> find_resolver_files() {
  std::vector<ImpliedPath> implied;
  add_existing(implied, resolver_files, landlock::read_file);
  return implied;
}

bool is_system_fact(const std::string& path) {
  return path.find("/..") == std::string::npos &&
         std::ranges::any_of(system_facts, [&](std::string_view fact) {
           return path.starts_with(fact) &&
                  (path.size() == fact.size() || path[fact.size()] == '/');
         });
}

bool is_public_file(const std::string& path) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         (status.st_mode & S_IROTH) != 0;
}

} // namespace bulkhead::os
