#include "os/posix/broker/name_server.hpp"

#include <arpa/nameser.h>
#include <netdb.h>
#include <resolv.h>
#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "os/posix/broker/socket_address.hpp"

namespace bulkhead::os::broker {
namespace {

using Code = DnsQuery::Code;

constexpr std::size_t most_addresses_of_a_name = 64;
constexpr int largest_forwarded_answer = 4096;

bool is_own_host_name(const std::string& name) {
  std::array<char, 256> own{};
  return ::gethostname(own.data(), own.size() - 1) == 0 &&
         ::strcasecmp(own.data(), name.c_str()) == 0;
}

// For records other than addresses, such as SRV and TXT.
std::string forward_query(const DnsQuery& query) {
  std::string answer(largest_forwarded_answer, '\0');
  const int size =
      ::res_query(query.name().c_str(), ns_c_in, query.type(),
                  reinterpret_cast<unsigned char*>(answer.data()), largest_forwarded_answer);
  if (size < 0) {
    return query.answer(h_errno == HOST_NOT_FOUND ? Code::no_such_name
                        : h_errno == NO_DATA      ? Code::ok
                                                  : Code::server_failure);
  }
  return size <= largest_forwarded_answer ? query.adopt(answer.substr(0, size))
                                          : query.answer(Code::server_failure);
}

} // namespace

void NameServer::serve(std::string_view message, Reply reply) {
  const std::optional<DnsQuery> query = DnsQuery::parse(message);
  if (!query) {
    return;
  }
  if (!policy_.may_look_up(query->name())) {
    return reply(answer_ungranted(*query));
  }
  const bool has_begun = threads_.start([this, asked = *query, reply] {
    reply(asked.wants_addresses() ? answer_with(asked, resolve(asked.name()))
                                  : forward_query(asked));
  });
  if (!has_begun) {
    reply(query->answer(Code::server_failure));
  }
}

void NameServer::refresh(const std::string& name) {
  resolve(name);
}

// Libraries ask for the machine's own name, and for the name of an address, without being told to.
std::string NameServer::answer_ungranted(const DnsQuery& query) {
  if (query.name() == "localhost") {
    return answer_with(query, {Code::ok, {IpAddress::loopback(false), IpAddress::loopback(true)}});
  }
  if (is_own_host_name(query.name())) {
    return answer_with(query, {Code::ok, {IpAddress::loopback(false)}});
  }
  if (!query.name().ends_with(".arpa") || query.wants_addresses()) {
    report_(NetworkPolicy::denial_of_look_up(query.name()));
  }
  return query.answer(Code::no_such_name);
}

std::string NameServer::answer_with(const DnsQuery& query, const Found& found) {
  for (const IpAddress& address : found.addresses) {
    if (found.addresses.size() > 1 && query.wants(address)) {
      policy_.expect_probe(address);
    }
  }
  return query.answer(found.code, found.addresses);
}

NameServer::Found NameServer::resolve(const std::string& name) {
  std::promise<Found> promise;
  std::unique_lock lock(mutex_);
  const auto [place, is_first] = under_way_.try_emplace(name, promise.get_future());
  const std::shared_future<Found> outcome = place->second;
  lock.unlock();
  if (is_first) {
    promise.set_value(ask_system(name));
    lock.lock();
    under_way_.erase(name);
    lock.unlock();
  }
  return outcome.get();
}

NameServer::Found NameServer::ask_system(const std::string& name) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  if (const int failure = ::getaddrinfo(name.c_str(), nullptr, &hints, &first); failure != 0) {
    return {failure == EAI_NONAME ? Code::no_such_name
            : failure == EAI_AGAIN || failure == EAI_SYSTEM || failure == EAI_FAIL ||
                    failure == EAI_MEMORY
                ? Code::server_failure
                : Code::ok}; // it exists, and has no address
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, ::freeaddrinfo);
  std::vector<IpAddress> addresses;
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next) {
    const auto place =
        SocketAddress({reinterpret_cast<const char*>(each->ai_addr), each->ai_addrlen}).internet();
    if (place && addresses.size() < most_addresses_of_a_name &&
        std::ranges::count(addresses, place->address) == 0) {
      addresses.push_back(place->address);
    }
  }
  Found found{Code::ok, policy_.admit(name, std::move(addresses))};
  if (found.addresses.empty()) {
    report_(policy_.denial_of_private(name));
    found.code = Code::no_such_name;
  }
  return found;
}

} // namespace bulkhead::os::broker
