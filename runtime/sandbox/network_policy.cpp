#include "sandbox/network_policy.hpp"

#include <algorithm>

namespace bulkhead {
namespace {

constexpr Port name_server{53, true};
constexpr Port usual_port{443, false};

// Many programs take these two for `localhost` without a look-up.
bool is_localhost(const IpAddress& address) {
  return address == IpAddress::loopback(!address.is_v4());
}

template <class Item> void push_bounded(std::deque<Item>& items, Item item) {
  items.push_back(std::move(item));
  if (items.size() > NetworkPolicy::most_remembered) {
    items.pop_front();
  }
}

} // namespace

bool NetworkPolicy::may_look_up(std::string_view name) const {
  return std::ranges::any_of(connect_, [&](const NetworkGrant& grant) {
    return grant.is_for_any_host() || grant.matches(name);
  });
}

std::vector<IpAddress> NetworkPolicy::admit(const std::string& name,
                                            std::vector<IpAddress> addresses) {
  std::erase_if(addresses, [&](const IpAddress& address) {
    return std::ranges::none_of(connect_, [&](const NetworkGrant& grant) {
      return grant.is_for_any_host() ||
             (grant.matches(name) && (!grant.has_wildcard() || address.is_public()));
    });
  });
  const std::lock_guard lock(mutex_);
  for (const IpAddress& address : addresses) {
    Resolved pair{address, name};
    std::erase(resolved_, pair);
    push_bounded(resolved_, std::move(pair));
  }
  return addresses;
}

bool NetworkPolicy::reaches(const NetworkGrant& grant, const IpAddress& address) const {
  if (grant.name.empty()) {
    return !grant.address || *grant.address == address;
  }
  if (grant.has_wildcard() && !address.is_public()) {
    return false;
  }
  const std::lock_guard lock(mutex_);
  return (grant.name == "localhost" && is_localhost(address)) ||
         std::ranges::any_of(resolved_, [&](const Resolved& pair) {
           return pair.address == address && grant.matches(pair.name);
         });
}

bool NetworkPolicy::may_connect(const IpAddress& address, Port port) const {
  return std::ranges::any_of(connect_, [&](const NetworkGrant& grant) {
    return grant.port == port && reaches(grant, address);
  });
}

std::vector<std::string> NetworkPolicy::names_with(Port port) const {
  std::vector<std::string> names;
  for (const NetworkGrant& grant : connect_) {
    if (grant.port == port && !grant.name.empty() && !grant.has_wildcard()) {
      names.push_back(grant.name);
    }
  }
  return names;
}

// Localhost is where a sandboxed resolver asks, so only a grant that names it reaches the real one.
bool NetworkPolicy::is_name_server(const IpAddress& address, Port port) const {
  return port == name_server && std::ranges::none_of(connect_, [&](const NetworkGrant& grant) {
           return grant.port == port && reaches(grant, address) &&
                  !(grant.is_for_any_host() && is_localhost(address));
         });
}

void NetworkPolicy::expect_probe(const IpAddress& address) {
  const std::lock_guard lock(mutex_);
  push_bounded(expected_probes_, address);
}

bool NetworkPolicy::take_probe(const IpAddress& address) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find(expected_probes_, address);
  if (found == expected_probes_.end()) {
    return false;
  }
  expected_probes_.erase(found);
  return true;
}

// A client needs a UDP port of its own for the answers.
bool NetworkPolicy::may_bind(Port port) const {
  return std::ranges::count(listen_, port) != 0 || (port == Port{0, true} && !connect_.empty());
}

bool NetworkPolicy::may_listen(Port port) const {
  return std::ranges::count(listen_, port) + std::ranges::count(listen_, Port{0, port.udp}) != 0;
}

bool NetworkPolicy::may_answer_from(std::uint16_t own_port) const {
  return own_port != 0 && may_listen({own_port, true});
}

Denial NetworkPolicy::denial_of(const IpAddress& address, Port port) const {
  NetworkGrant wanted{port, address};
  const std::lock_guard lock(mutex_);
  for (const Resolved& pair : resolved_) {
    if (pair.address == address) {
      wanted = {port, std::nullopt, pair.name};
    }
  }
  return {(port.udp ? "send to " : "connect to ") + wanted.text(), "connect", wanted.text()};
}

// A look-up does not say which port it is for.
Denial NetworkPolicy::denial_of_look_up(const std::string& name) {
  return {"look up " + name, "connect", NetworkGrant{usual_port, std::nullopt, name}.text()};
}

Denial NetworkPolicy::denial_of_private(const std::string& name) const {
  const auto wildcard = std::ranges::find_if(
      connect_, [&](const NetworkGrant& grant) { return grant.matches(name); });
  const Port port = wildcard != connect_.end() ? wildcard->port : usual_port;
  return {"reach the private address of " + name + " by a name with `*`", "connect",
          NetworkGrant{port, std::nullopt, name}.text()};
}

Denial NetworkPolicy::denial_of_listening(Port port) {
  return {"listen at port " + port.text(), "listen", port.text()};
}

} // namespace bulkhead
