// The parsers of what a plugin hands the broker.
#include <boost/test/unit_test.hpp>
#include <netinet/in.h>

#include <random>

#include "os/posix/broker/call.hpp"
#include "os/posix/broker/control_messages.hpp"
#include "os/posix/broker/socket_address.hpp"
#include "sandbox/dns_message.hpp"
#include "sandbox/fuzz_parsers.hpp"
#include "sandbox/warden_note.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(sandbox_parsers)

using namespace std::string_literals;

const std::string query_header = "\x12\x34\1\0\0\1\0\0\0\0\0\0"s;
const std::string question = "\3WwW\4test\0\0\1\0\1"s;

template <class Plain> std::string plain_bytes(const Plain& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string control_message(int level, int type) {
  cmsghdr header{};
  header.cmsg_len = CMSG_LEN(8);
  header.cmsg_level = level;
  header.cmsg_type = type;
  return plain_bytes(header) + "\1\0\0\0\2\0\0\0"s;
}

BOOST_AUTO_TEST_CASE(an_answer_repeats_the_question_and_has_the_addresses_of_its_type) {
  const DnsQuery query = DnsQuery::parse(query_header + question + "more").value_or(DnsQuery());
  BOOST_REQUIRE_EQUAL(query.name(), "www.test");
  const std::vector addresses{IpAddress::loopback(true), IpAddress::loopback(false)};
  BOOST_CHECK(query.answer(DnsQuery::Code::ok, addresses) ==
              "\x12\x34\x81\x80\0\1\0\1\0\0\0\0"s + question +
                  "\xC0\x0C\0\1\0\1\0\0\0\0\0\4\x7F\0\0\1"s);
}

BOOST_AUTO_TEST_CASE(a_name_cannot_pass_for_another) {
  for (const std::string& name : {"\10www.test"s, "\5www\0x\4test"s, "\3www\xC0\x0C"s, ""s}) {
    BOOST_CHECK(!DnsQuery::parse(std::string(query_header).append(name).append("\0\0\1\0\1"s)));
  }
}

BOOST_AUTO_TEST_CASE(a_source_route_is_refused) {
  const auto check = [](int level, int type) {
    return os::broker::checked_control_messages(control_message(level, type),
                                                [](int number) { return number; });
  };
  BOOST_CHECK(check(SOL_SOCKET, SCM_RIGHTS) == control_message(SOL_SOCKET, SCM_RIGHTS));
  BOOST_CHECK_THROW(check(IPPROTO_IP, IP_RETOPTS), os::broker::Failure);
  BOOST_CHECK_THROW(check(IPPROTO_IPV6, IPV6_RTHDR), os::broker::Failure);
}

BOOST_AUTO_TEST_CASE(a_note_comes_whole_out_of_the_middle_of_a_line) {
  const WardenNote note{WardenNote::Kind::denial, {"read a\nb%41\x1e", "read", "\x1f"}};
  std::string text;
  BOOST_CHECK(NoteReader().read("one \x1e" + note.line() + "line\n", text) == std::vector{note});
  BOOST_CHECK_EQUAL(text, "one \x1eline\n");
}

BOOST_AUTO_TEST_CASE(damaged_input_is_refused_or_gives_something_sound) {
  std::mt19937 random(23);
  for (const std::string& sound :
       {query_header + question, plain_bytes(sockaddr_in6{AF_INET6, 80, 0, in6addr_loopback, 0}),
        std::string(os::broker::SocketAddress::of_path("/run/a").bytes()),
        control_message(SOL_SOCKET, SCM_RIGHTS) + control_message(IPPROTO_IP, IP_TOS),
        WardenNote{WardenNote::Kind::denial, {"a\n", "b", "c"}}.line() + "text",
        "*.example.org:53/udp"s, "[::ffff:1.2.3.4]:80"s}) {
    int taken = 0;
    constexpr int rounds = 2000;
    for (int round = 0; round < rounds; ++round) {
      std::string bytes = sound;
      for (int hit = round % 3; hit >= 0; --hit) {
        bytes[random() % bytes.size()] = static_cast<char>(random() % (round % 2 == 0 ? 64 : 256));
      }
      bytes.resize(round % 5 == 0 ? random() % (bytes.size() + 8) : bytes.size());
      taken += fuzz_broker_parsers(bytes) != 0 ? 1 : 0;
    }
    BOOST_CHECK(taken > 0 && taken < rounds);
  }
}

BOOST_AUTO_TEST_SUITE_END()
