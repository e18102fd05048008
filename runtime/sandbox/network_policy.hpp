// Decides which names a sandboxed plugin may look up, and which addresses it may reach.
//
// The kernel sees only addresses. So a grant of a name holds for the addresses that the name has
// resolved to, and this class remembers those. It does no look-up itself. [any thread]
#pragma once

#include <cstddef>
#include <deque>
#include <mutex>
#include <string>
#include <vector>

#include "sandbox/denial.hpp"
#include "sandbox/network_grant.hpp"

namespace bulkhead {

class NetworkPolicy {
public:
  // Pairs of a name and an address. The one that was resolved longest ago is forgotten first.
  static constexpr std::size_t most_remembered = 4096;

  NetworkPolicy(std::vector<NetworkGrant> connect, std::vector<Port> listen)
      : connect_(std::move(connect)), listen_(std::move(listen)) {}

  [[nodiscard]] bool may_look_up(std::string_view name) const;

  // Remembers what `name` has resolved to. Gives those of the addresses that the plugin may learn.
  std::vector<IpAddress> admit(const std::string& name, std::vector<IpAddress> addresses);

  [[nodiscard]] bool may_connect(const IpAddress& address, Port port) const;

  // The plain names that are granted with this port. A plugin may have one of their addresses from
  // elsewhere, so they are looked up before a connection is refused.
  [[nodiscard]] std::vector<std::string> names_with(Port port) const;

  // Whether the broker answers datagrams to there itself, as DNS queries.
  [[nodiscard]] bool is_name_server(const IpAddress& address, Port port) const;

  // A resolver sorts the addresses of a name by connecting a UDP socket to each, and sends nothing.
  // Each `expect_probe` makes `take_probe` true once, so that this is no denial.
  void expect_probe(const IpAddress& address);
  bool take_probe(const IpAddress& address);

  [[nodiscard]] bool may_bind(Port port) const;
  [[nodiscard]] bool may_listen(Port port) const;

  // Whether a UDP socket at this port of its own serves others, and so may answer any address.
  [[nodiscard]] bool may_answer_from(std::uint16_t own_port) const;

  [[nodiscard]] Denial denial_of(const IpAddress& address, Port port) const;
  [[nodiscard]] static Denial denial_of_look_up(const std::string& name);
  [[nodiscard]] Denial denial_of_private(const std::string& name) const;
  [[nodiscard]] static Denial denial_of_listening(Port port);

private:
  struct Resolved {
    IpAddress address;
    std::string name;
    bool operator==(const Resolved&) const = default;
  };

  [[nodiscard]] bool reaches(const NetworkGrant& grant, const IpAddress& address) const;

  const std::vector<NetworkGrant> connect_;
  const std::vector<Port> listen_;

  mutable std::mutex mutex_;
  std::deque<Resolved> resolved_;         // guarded by mutex_
  std::deque<IpAddress> expected_probes_; // guarded by mutex_
};

} // namespace bulkhead
