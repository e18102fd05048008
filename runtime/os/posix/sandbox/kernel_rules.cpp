#include "os/posix/sandbox/kernel_rules.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace bulkhead::os {
namespace {

constexpr std::uint16_t name_server_port = 53;

bool has_port(const std::vector<Port>& ports, bool udp) {
  return std::ranges::count(ports, udp, &Port::udp) != 0;
}

// Landlock knows no hosts. A grant of one is never widened to its port.
std::vector<Port> ports_to_connect(const SandboxRules& rules, bool has_broker) {
  std::vector<Port> ports;
  for (const NetworkGrant& grant : rules.connect) {
    if (has_broker || grant.is_for_any_host()) {
      ports.push_back(grant.port);
    }
  }
  return ports;
}

void allow_files(landlock::Ruleset& ruleset, const SandboxRules& rules) {
  const landlock::Rights running = rules.may_execute() ? landlock::execute : 0;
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
  const std::vector<Port> ports = ports_to_connect(rules, false);
  for (const Port port : ports) {
    ruleset.allow_port(port.number, port.udp ? landlock::send_udp : landlock::connect_tcp);
  }
  if (!ports.empty()) {
    ruleset.allow_port(name_server_port, landlock::send_udp | landlock::connect_tcp);
    ruleset.allow_port(0, landlock::bind_udp); // a sender needs a port of its own
  }
  if (!ports.empty() || !rules.listen_ports.empty()) {
    allow_implied(ruleset, find_resolver_files());
  }
  for (const Port port : rules.listen_ports) {
    ruleset.allow_port(port.number, port.udp ? landlock::bind_udp : landlock::bind_tcp);
  }
}

// Only by connecting can it tell whether a socket that is in the way is stale.
void allow_unix_sockets(landlock::Ruleset& ruleset, const SandboxRules& rules) {
  for (const std::string& path : rules.connect_paths) {
    ruleset.allow_path(path, landlock::connect_unix_socket);
  }
  for (const std::string& path : rules.listen_paths) {
    ruleset.allow_path(path, landlock::make_socket | landlock::connect_unix_socket);
  }
}

} // namespace

AllowedCalls calls_for(const SandboxRules& rules, BrokerReach broker, int version) {
  AllowedCalls calls{.broker = broker};
  const std::vector<Port> ports = ports_to_connect(rules, calls.has_broker());
  calls.explain = rules.explain && calls.has_broker();
  calls.tcp = !ports.empty() || has_port(rules.listen_ports, false);
  calls.tcp_listening = has_port(rules.listen_ports, false) || !rules.listen_paths.empty();
  calls.udp = has_port(ports, true) || has_port(rules.listen_ports, true) ||
              (!ports.empty() && !calls.has_broker() && version >= landlock::version_with_udp);
  calls.unix_sockets = !rules.connect_paths.empty() || !rules.listen_paths.empty();
  calls.spawning = rules.spawn || (rules.runs_program && !calls.has_broker());
  calls.executing = rules.may_execute();
  calls.has_instances = rules.forks != 0 && calls.has_broker();
  calls.any_signal =
      version >= landlock::version_with_scopes || (calls.spawning && !calls.has_broker());
  calls.any_truncation = !calls.has_broker() && version >= landlock::version_with_truncation;
  return calls;
}

void allow_implied(landlock::Ruleset& ruleset, const std::vector<ImpliedPath>& implied) {
  for (const auto& [path, rights] : implied) {
    ruleset.allow_path(path == "/proc/self" ? real_path(path) : path, rights);
  }
}

// With a broker the plugin binds and connects nothing itself, so Landlock may as well refuse it
// all. Truncation is then the broker's too: for that right, Landlock walks up to the root at each
// open.
std::unique_ptr<landlock::Ruleset> ruleset_for(const SandboxRules& rules, bool has_broker) {
  // A server answers to whichever port a datagram came from.
  const landlock::Rights sending = has_port(rules.listen_ports, true) ? 0 : landlock::send_udp;
  auto ruleset = std::make_unique<landlock::Ruleset>(
      landlock::bind_tcp | landlock::connect_tcp | (has_broker ? 0 : landlock::bind_udp | sending),
      true, has_broker ? landlock::truncate_file : 0);
  allow_files(*ruleset, rules);
  allow_unix_sockets(*ruleset, rules);
  if (!has_broker) {
    allow_network(*ruleset, rules);
  }
  return ruleset;
}

SandboxGaps find_gaps(const SandboxRules& rules, const AllowedCalls& calls, int version,
                      const std::string& no_broker) {
  SandboxGaps gaps;
  if (version == 0) {
    // It can then read and write its host's memory in /proc.
    gaps.files = gaps.processes = gaps.env = gaps.services = gaps.topics =
        "the kernel has no Landlock, or it is off";
  }
  if (calls.has_broker()) {
    return gaps;
  }
  const auto need = [&](std::string& gap, bool needed, int least, const char* what) {
    if (needed && version < least && gap.empty()) {
      gap = fmt::format("{} needs version {} of Landlock or a broker, but the kernel has version "
                        "{}, and {}",
                        what, least, version, no_broker);
    }
  };
  if (calls.spawning && !rules.spawn) {
    gaps.spawn = "a program without the grant `spawn` needs a broker, but " + no_broker;
  }
  need(gaps.processes, calls.spawning, landlock::version_with_scopes, "`spawn`");
  // The control socket is one, and through it go calls of any service.
  for (std::string* const gap : {&gaps.network, &gaps.services, &gaps.topics}) {
    need(*gap, calls.unix_sockets, landlock::version_with_unix_sockets, "a grant of a Unix socket");
  }
  need(gaps.network, calls.udp, landlock::version_with_udp, "a grant of a UDP port");
  need(gaps.network, calls.tcp, landlock::version_with_tcp, "a grant of a port");
  if (!std::ranges::all_of(rules.connect, &NetworkGrant::is_for_any_host)) {
    gaps.withheld = "a grant of a host needs a broker, but " + no_broker;
  }
  return gaps;
}

} // namespace bulkhead::os
