// The broker's decisions, without a broker.
#include <boost/test/unit_test.hpp>

#include <algorithm>

#include "config/sandbox_grants.hpp"
#include "sandbox/file_policy.hpp"
#include "sandbox/network_policy.hpp"

using namespace bulkhead;

BOOST_AUTO_TEST_SUITE(sandbox_policy)

IpAddress ip(std::string_view text) {
  return IpAddress::parse(text).value(); // NOLINT(*-optional-access): a slip in a test throws
}

NetworkPolicy policy_with(const std::vector<std::string>& connect, std::vector<Port> listen = {}) {
  std::vector<NetworkGrant> grants(connect.size());
  std::ranges::transform(connect, grants.begin(),
                         [](const std::string& text) { return *NetworkGrant::parse(text); });
  return {std::move(grants), std::move(listen)};
}

constexpr Port https{443};

BOOST_AUTO_TEST_CASE(a_grant_has_one_spelling) {
  for (const auto& [written, kept] : {std::pair("443/tcp", "443"),
                                      {"API.Example.COM.:443", "api.example.com:443"},
                                      {"*.example.org:53/udp", "*.example.org:53/udp"},
                                      {"[2001:DB8:0::1]:80", "[2001:db8::1]:80"},
                                      {"[::ffff:192.0.2.1]:80", "192.0.2.1:80"}}) {
    BOOST_CHECK_EQUAL(NetworkGrant::parse(written)->text(), kept);
  }
}

BOOST_AUTO_TEST_CASE(a_slip_in_a_grant_is_refused_with_a_way_out) {
  for (const char* const slip :
       {"example.com", "example.com:", "example.com:0", "example.com:65536", ":443",
        "https://example.com", "example.com:443/api", "a*.example.com:443", "example.*:443",
        "a..b:443", "a b:443", "::1:80", "[::1%lo]:80", "192.0.2.0/24:443", "192.0.2.256:443",
        "192.0.2:443"}) {
    const Result<NetworkGrant> grant = NetworkGrant::parse(slip);
    BOOST_CHECK_MESSAGE(!grant && !grant.error().fix.empty(), slip);
  }
}

BOOST_AUTO_TEST_CASE(only_granted_names_are_looked_up) {
  const NetworkPolicy policy =
      policy_with({"api.example.com:443", "*.example.org:443", "192.0.2.5:80"});
  for (const char* const name : {"api.example.com", "a.example.org", "a.b.example.org"}) {
    BOOST_CHECK_MESSAGE(policy.may_look_up(name), name);
  }
  for (const char* const name : {"example.com", "x.api.example.com", "example.org",
                                 "badexample.org", "a.example.org.test"}) {
    BOOST_CHECK_MESSAGE(!policy.may_look_up(name), name);
  }
  BOOST_CHECK(policy_with({"443"}).may_look_up("example.com"));
}

BOOST_AUTO_TEST_CASE(a_name_opens_its_own_addresses_at_its_own_port) {
  NetworkPolicy policy = policy_with({"a.test:443", "b.test:80"});
  BOOST_CHECK(!policy.may_connect(ip("10.0.0.1"), https));
  policy.admit("a.test", {ip("10.0.0.1")});
  policy.admit("b.test", {ip("10.0.0.2")});
  BOOST_CHECK(policy.may_connect(ip("10.0.0.1"), https) &&
              policy.may_connect(ip("::ffff:10.0.0.1"), https));
  BOOST_CHECK(!policy.may_connect(ip("10.0.0.1"), {80}) &&
              !policy.may_connect(ip("10.0.0.1"), {443, true}));
  BOOST_CHECK(!policy.may_connect(ip("10.0.0.2"), https));
  BOOST_CHECK_EQUAL(policy.denial_of(ip("10.0.0.2"), https).item, "b.test:443");
}

BOOST_AUTO_TEST_CASE(a_wildcard_reaches_no_private_address) {
  NetworkPolicy policy = policy_with({"*.example.org:443", "own.example.org:80"});
  for (const char* const text :
       {"127.0.0.1", "0.0.0.0", "10.1.2.3", "100.64.0.1", "169.254.1.1", "172.31.0.1",
        "192.168.0.1", "224.0.0.1", "::", "::1", "fe80::1", "fd00::1", "ff02::1", "::ffff:10.0.0.1",
        "64:ff9b::10.0.0.1", "2002:7f00:1::"}) {
    BOOST_CHECK_MESSAGE(policy.admit("a.example.org", {ip(text)}).empty(), text);
    policy.admit("own.example.org", {ip(text)});
    BOOST_CHECK_MESSAGE(!policy.may_connect(ip(text), https) && policy.may_connect(ip(text), {80}),
                        text);
  }
  for (const char* const text : {"203.0.113.1", "2001:db8::1"}) {
    policy.admit("a.example.org", {ip(text)});
    BOOST_CHECK_MESSAGE(policy.may_connect(ip(text), https), text);
  }
}

BOOST_AUTO_TEST_CASE(what_it_remembers_is_bounded) {
  NetworkPolicy policy = policy_with({"*.example.org:443"});
  policy.admit("first.example.org", {ip("203.0.113.1")});
  for (std::size_t number = 0; number < NetworkPolicy::most_remembered; ++number) {
    BOOST_REQUIRE(policy.may_connect(ip("203.0.113.1"), https));
    policy.admit(std::to_string(number) + ".example.org", {ip("203.0.113.2")});
  }
  BOOST_CHECK(!policy.may_connect(ip("203.0.113.1"), https));
}

BOOST_AUTO_TEST_CASE(a_port_to_listen_at_is_none_to_connect_to) {
  const NetworkPolicy policy = policy_with({}, {{8080}, {5353, true}});
  BOOST_CHECK(policy.may_bind({8080}) && policy.may_listen({8080}) && policy.may_answer_from(5353));
  BOOST_CHECK(!policy.may_bind({0}) && !policy.may_bind({8080, true}) &&
              !policy.may_answer_from(8080));
  BOOST_CHECK(!policy.may_connect(ip("127.0.0.1"), {8080}) && !policy.may_look_up("example.com"));
}

BOOST_AUTO_TEST_CASE(a_denial_names_the_grant_that_is_missing) {
  const FilePolicy files{{"/r"}, {"/l"}, {"/w"}, {"/c/socket"}, {"/run"}, false};
  const auto missing = [&](PathAccess access, const std::string& path) {
    const Denial denial = files.judge(access, path).value_or(Denial{});
    return denial.key + " " + denial.item;
  };
  BOOST_CHECK_EQUAL(missing(PathAccess::read, "/w/a"), " ");
  BOOST_CHECK_EQUAL(missing(PathAccess::list, "/l"), " ");
  BOOST_CHECK_EQUAL(missing(PathAccess::connect, "/run/socket"), " ");
  BOOST_CHECK_EQUAL(missing(PathAccess::read, "/l/a"), "read /l/a");
  BOOST_CHECK_EQUAL(missing(PathAccess::read, "/rr"), "read /rr");
  BOOST_CHECK_EQUAL(missing(PathAccess::change, "/r/a"), "write /r/a");
  BOOST_CHECK_EQUAL(missing(PathAccess::write_beside, "/w"), "write /");
  BOOST_CHECK_EQUAL(missing(PathAccess::connect, "/w/socket"), "connect /w/socket");
  BOOST_CHECK_EQUAL(missing(PathAccess::listen, "/c/socket"), "listen /c/");
  BOOST_CHECK_EQUAL(missing(PathAccess::spawn, "/r/a"), "spawn ");
  for (const char* const path : {"/proc/12/maps", "/dev/ptmx"}) {
    BOOST_CHECK(files.judge(PathAccess::write, path) == Denial{std::string("write ") + path});
  }
}

BOOST_AUTO_TEST_CASE(a_fallback_keeps_the_narrower_of_two_grants) {
  SandboxGrants one;
  SandboxGrants other;
  one.connect = {"443", "*.example.org:80", "a.test:25"};
  other.connect = {"a.test:443", "*.eu.example.org:80", "own.example.org:80", "b.test:25"};
  BOOST_CHECK(common_grants(one, other).connect ==
              std::vector<std::string>({"a.test:443", "*.eu.example.org:80"}));
}

BOOST_AUTO_TEST_SUITE_END()
