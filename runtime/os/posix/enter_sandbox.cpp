// Landlock confines files, ports and signals. Seccomp takes away whole kinds of socket, and all
// that Landlock does not see. So a sandbox needs a recent Landlock only for what it grants in part.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "os/error.hpp"
#include "os/location.hpp"
#include "os/posix/kernel.hpp"
#include "os/posix/landlock.hpp"
#include "os/posix/system_call_filter.hpp"
#include "os/raw_file.hpp"
#include "os/sandbox.hpp"

namespace bulkhead::os {
namespace {

constexpr std::uint16_t name_server_port = 53;

constexpr std::array system_libraries{"/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib"};

constexpr std::array system_facts{"/usr/share",
                                  "/etc/ld.so.cache",
                                  "/etc/localtime",
                                  "/etc/ssl/openssl.cnf",
                                  "/dev/zero",
                                  "/dev/random",
                                  "/dev/urandom",
                                  "/proc/self",
                                  "/proc/cpuinfo",
                                  "/proc/meminfo",
                                  "/proc/sys/kernel/random/boot_id",
                                  "/sys/devices/system/cpu"};

constexpr std::array system_programs{"/bin",      "/sbin",        "/usr/bin",
                                     "/usr/sbin", "/usr/libexec", "/usr/local/bin"};

// For looking up names, and for checking certificates.
constexpr std::array network_settings{"/etc/resolv.conf",
                                      "/etc/hosts",
                                      "/etc/host.conf",
                                      "/etc/nsswitch.conf",
                                      "/etc/gai.conf",
                                      "/etc/services",
                                      "/etc/ssl/certs",
                                      "/etc/ssl/cert.pem",
                                      "/etc/pki/tls/certs",
                                      "/etc/pki/ca-trust",
                                      "/usr/local/share/ca-certificates"};

bool has_port(const std::vector<Port>& ports, bool udp) {
  return std::ranges::count(ports, udp, &Port::udp) != 0;
}

struct ImpliedPath {
  std::string path;
  landlock::Rights rights;
};

std::vector<ImpliedPath> find_implied(const SandboxRules& rules) {
  const landlock::Rights running = rules.spawn ? landlock::execute : 0;
  std::vector<ImpliedPath> implied;
  const auto add_system = [&](std::span<const char* const> paths, landlock::Rights rights) {
    for (const char* const path : paths) {
      implied.push_back({real_path(path), rights});
    }
  };
  for (const std::string& path : libraries_brought_by(rules.libraries)) {
    implied.push_back({path, landlock::read_file});
  }
  for (const std::string& path : rules.implied) {
    implied.push_back({path, landlock::reading | running});
  }
  add_system(system_libraries, landlock::reading | running);
  add_system(system_facts, landlock::reading);
  if (rules.spawn) {
    add_system(system_programs, landlock::reading | running);
  }
  if (!rules.connect_ports.empty() || !rules.listen_ports.empty()) {
    add_system(network_settings, landlock::reading);
  }
  return implied;
}

// Landlock knows no exceptions. So a directory that holds a secret is allowed name by name.
void allow_around_secrets(landlock::Ruleset& ruleset, const ImpliedPath& implied,
                          const std::vector<std::string>& secrets) {
  const auto is_below = [&](const std::string& secret) {
    return is_within(std::span(&implied.path, 1), secret);
  };
  if (std::ranges::count(secrets, implied.path) != 0) {
    return;
  }
  if (std::ranges::none_of(secrets, is_below)) {
    return ruleset.allow_path(implied.path, implied.rights);
  }
  ruleset.allow_path(implied.path, landlock::read_directory);
  const Result<std::vector<std::string>> names = raw::list(implied.path, "");
  for (const std::string& name : names ? *names : std::vector<std::string>()) {
    // A secret's own temporary files and backups lie beside it.
    const auto is_its_copy = [&](const std::string& secret) {
      return parent_directory(secret) == implied.path &&
             name.find(file_name(secret)) != std::string::npos;
    };
    if (name != "." && name != ".." && std::ranges::none_of(secrets, is_its_copy)) {
      allow_around_secrets(ruleset, {*absolute_path(name, implied.path), implied.rights}, secrets);
    }
  }
}

void allow_files(landlock::Ruleset& ruleset, const SandboxRules& rules) {
  const landlock::Rights running = rules.spawn ? landlock::execute : 0;
  for (const ImpliedPath& implied : find_implied(rules)) {
    allow_around_secrets(ruleset, implied, rules.secrets);
  }
  ruleset.allow_path("/dev/null", landlock::writing);
  for (const std::string& path : rules.listable) {
    ruleset.allow_path(path, landlock::read_directory);
  }
  for (const std::string& path : rules.files.read) {
    ruleset.allow_path(path, landlock::reading | running);
  }
  for (const std::string& path : rules.files.write) {
    ruleset.allow_path(path, landlock::writing | running);
  }
}

void allow_network(landlock::Ruleset& ruleset, const SandboxRules& rules) {
  for (const Port port : rules.connect_ports) {
    ruleset.allow_port(port.number, port.udp ? landlock::send_udp : landlock::connect_tcp);
  }
  if (!rules.connect_ports.empty()) {
    ruleset.allow_port(name_server_port, landlock::send_udp | landlock::connect_tcp);
    ruleset.allow_port(0, landlock::bind_udp); // a sender needs a port of its own
  }
  for (const Port port : rules.listen_ports) {
    ruleset.allow_port(port.number, port.udp ? landlock::bind_udp : landlock::bind_tcp);
  }
  for (const std::string& path : rules.connect_paths) {
    ruleset.allow_path(path, landlock::connect_unix_socket);
  }
  // Only by connecting can it tell whether a socket that is in the way is stale.
  for (const std::string& path : rules.listen_paths) {
    ruleset.allow_path(path, landlock::make_socket | landlock::connect_unix_socket);
  }
}

Result<void> apply_landlock(const SandboxRules& rules) {
  // A server answers to whichever port a datagram came from.
  const landlock::Rights sending = has_port(rules.listen_ports, true) ? 0 : landlock::send_udp;
  landlock::Ruleset ruleset(
      landlock::bind_tcp | landlock::connect_tcp | landlock::bind_udp | sending, true);
  allow_files(ruleset, rules);
  allow_network(ruleset, rules);
  return ruleset.enforce();
}

// Root keeps what it needs to work in a user's home, and to listen at a low port.
Result<void> drop_capabilities() {
  constexpr std::uint32_t version_3 = 0x2008'0522;
  constexpr std::uint32_t chown = 1U << 0U;
  constexpr std::uint32_t override_modes = 1U << 1U;
  constexpr std::uint32_t act_as_owner = 1U << 3U;
  constexpr std::uint32_t bind_low_ports = 1U << 10U;
  std::array<std::uint32_t, 2> header{version_3, 0};
  std::array<std::uint32_t, 6> sets{}; // effective, permitted, inheritable; the low halves first
  kernel(SYS_capget, header.data(), sets.data());
  for (std::size_t index = 0; index < sets.size(); ++index) {
    sets[index] &= index < 3 ? chown | override_modes | act_as_owner | bind_low_ports : 0;
  }
  return kernel(SYS_capset, header.data(), sets.data()) == 0
             ? Result<void>()
             : system_error(errno, "cannot give up capabilities");
}

AllowedCalls calls_for(const SandboxRules& rules, int version) {
  const bool looks_up_names = !rules.connect_ports.empty();
  AllowedCalls calls;
  calls.tcp = looks_up_names || has_port(rules.listen_ports, false);
  calls.tcp_listening = has_port(rules.listen_ports, false) || !rules.listen_paths.empty();
  calls.udp = has_port(rules.connect_ports, true) || has_port(rules.listen_ports, true) ||
              (looks_up_names && version >= landlock::version_with_udp);
  calls.unix_sockets = !rules.connect_paths.empty() || !rules.listen_paths.empty();
  calls.spawning = rules.spawn;
  calls.any_signal = rules.spawn || version >= landlock::version_with_scopes;
  calls.any_truncation = version >= landlock::version_with_truncation;
  return calls;
}

SandboxGaps find_gaps(const AllowedCalls& calls, int version, const Result<void>& filtered) {
  if (!filtered) {
    const std::string& reason = filtered.error().reason;
    return {reason, reason, reason, reason};
  }
  SandboxGaps gaps;
  const auto need = [&](std::string& gap, bool needed, int least, const char* what) {
    if (needed && version < least) {
      gap = version == 0 ? "the kernel has no Landlock, or it is off"
                         : fmt::format("{} needs version {} of Landlock, and the kernel has {}",
                                       what, least, version);
    }
  };
  need(gaps.files, true, 1, "");
  need(gaps.processes, true, 1, "");
  need(gaps.processes, calls.spawning, landlock::version_with_scopes, "`spawn`");
  need(gaps.network, calls.tcp, landlock::version_with_tcp, "a grant of a port");
  need(gaps.network, calls.unix_sockets, landlock::version_with_unix_sockets,
       "a grant of a Unix socket");
  need(gaps.network, calls.udp, landlock::version_with_udp, "a grant of a UDP port");
  return gaps;
}

} // namespace

std::vector<std::string> implied_paths(const SandboxRules& rules) {
  std::vector<std::string> paths;
  for (ImpliedPath& implied : find_implied(rules)) {
    const auto facts = raw::facts_of(implied.path);
    if (facts && *facts && !is_within(paths, implied.path)) {
      paths.push_back(implied.path == real_path("/proc/self") ? "/proc/self"
                                                              : std::move(implied.path));
    }
  }
  return paths;
}

Result<SandboxGaps> enter_sandbox(const SandboxRules& rules) {
  const int version = landlock::version();
  if (const Result<void> applied = version != 0 ? apply_landlock(rules) : Result<void>();
      !applied) {
    return applied.error();
  }
  if (const Result<void> dropped = drop_capabilities(); !dropped) {
    return dropped.error();
  }
  const AllowedCalls calls = calls_for(rules, version);
  if (calls.tcp && !calls.udp) {
    ::setenv("RES_OPTIONS", "use-vc", 0); // glibc then looks up names over TCP
  }
  return find_gaps(calls, version, filter_system_calls(calls));
}

} // namespace bulkhead::os
