// Also libFuzzer's target. docs/internals/contributing.md says how to run it.
#include "sandbox/fuzz_parsers.hpp"

#include <array>
#include <cstdlib>

#include "os/posix/broker/call.hpp"
#include "os/posix/broker/control_messages.hpp"
#include "os/posix/broker/socket_address.hpp"
#include "sandbox/dns_message.hpp"
#include "sandbox/network_grant.hpp"
#include "sandbox/warden_note.hpp"

namespace bulkhead::test {
namespace {

void abort_unless(bool holds) {
  if (!holds) {
    std::abort();
  }
}

bool fuzz_query(std::string_view bytes) {
  const std::optional<DnsQuery> query = DnsQuery::parse(bytes);
  if (query) {
    const std::vector<IpAddress> addresses(64, IpAddress::loopback(bytes.size() % 2 == 0));
    const std::string answer = query->answer(DnsQuery::Code::ok, addresses);
    abort_unless(is_host_name(query->name()) && answer.size() <= 512 && !DnsQuery::parse(answer));
    abort_unless(
        query->adopt(std::string(bytes.substr(bytes.size() / 4))).starts_with(bytes.substr(0, 2)));
  }
  return query.has_value();
}

bool fuzz_address(std::string_view bytes) {
  const os::broker::SocketAddress address(bytes.substr(0, os::broker::SocketAddress::largest));
  const auto place = address.internet();
  const auto path = address.path();
  abort_unless(!place || (!path && IpAddress::parse(place->address.text()) == place->address));
  abort_unless(!path || address.is_abstract() || path->find('\0') == std::string::npos);
  return place || path;
}

// What has passed the check has only translated descriptors, and passes it again as it is.
bool fuzz_control_messages(std::string_view bytes) {
  constexpr int translated = 77;
  std::string checked;
  try {
    checked = os::broker::checked_control_messages(bytes, [](int) { return translated; });
  } catch (const os::broker::Failure&) {
    return false;
  }
  abort_unless(checked == os::broker::checked_control_messages(checked, [](int number) {
                 abort_unless(number == translated);
                 return number;
               }));
  return !checked.empty();
}

// How the bytes are cut into pieces changes nothing.
bool fuzz_notes(std::string_view bytes) {
  std::array<std::pair<std::vector<WardenNote>, std::string>, 2> results;
  for (std::size_t way = 0; way < results.size(); ++way) {
    auto& [notes, text] = results.at(way);
    const std::size_t piece = way == 0 ? bytes.size() : 3;
    NoteReader reader;
    for (std::size_t at = 0; at < bytes.size(); at += piece) {
      for (WardenNote& note : reader.read(bytes.substr(at, piece), text)) {
        notes.push_back(std::move(note));
      }
    }
    reader.finish(text);
  }
  abort_unless(results[0] == results[1] &&
               (!results[0].first.empty() || results[0].second == bytes));
  return !results[0].first.empty();
}

bool fuzz_grant(std::string_view bytes) {
  const Result<NetworkGrant> grant = NetworkGrant::parse(bytes);
  abort_unless(!grant || *NetworkGrant::parse(grant->text()) == *grant);
  return static_cast<bool>(grant);
}

} // namespace

int fuzz_broker_parsers(std::string_view bytes) {
  int takers = 0;
  for (const auto fuzz :
       {fuzz_query, fuzz_address, fuzz_control_messages, fuzz_notes, fuzz_grant}) {
    takers += fuzz(bytes) ? 1 : 0;
  }
  return takers;
}

} // namespace bulkhead::test

#ifdef BULKHEAD_FUZZER
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  bulkhead::test::fuzz_broker_parsers({reinterpret_cast<const char*>(data), size});
  return 0;
}
#endif
