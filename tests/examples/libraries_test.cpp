// The examples whose libraries open descriptors of their own.
#include <boost/test/unit_test.hpp>
#include <bulkhead/ext/net.h>
#include <bulkhead/ext/quota.h>

#include <cstdlib>

#include "boot/scripts.hpp"
#include "sandbox/preconditions.hpp"
#include "support/files.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(example_libraries)

std::int64_t unaccounted(const TestHost& host) {
  const auto& quota = host.context().extension<bh_quota_ext>(BH_EXT_QUOTA);
  return (*host.await<bh::Value>(host.context(), quota.survey))["unaccounted"].integer_or(-1);
}

BOOST_AUTO_TEST_CASE(sqlite_keeps_within_its_lease) {
  const TemporaryDirectory home;
  for (const char* const note : {"first", "second"}) {
    TestHost host({.home = home.path(), .flags = BH_HOST_NO_STORED_REPORT});
    host.configure_file(built("examples/notes/bulkhead.yaml"));
    BOOST_REQUIRE_EQUAL(host.boot(), BH_OUTCOME_READY);
    host.call("notes", "add", bh::map({{"text", note}})).check();
    BOOST_CHECK_EQUAL(host.call("notes", "list")->at(0).string(), "first");
    BOOST_CHECK_EQUAL(host.plugin("notes")["fds"]["in_use"].integer_or(0), 4);
    BOOST_CHECK_EQUAL(unaccounted(host), 0);
  }
}

BOOST_AUTO_TEST_CASE(libcurl_fetches_more_pages_at_once_than_it_has_slots) {
  ::setenv("no_proxy", "*", 1);
  TestHost host;
  host.configure_file(built("examples/fetcher/bulkhead.yaml"));
  BOOST_REQUIRE_EQUAL(host.boot(), BH_OUTCOME_READY);
  const bh::Context server = host.context();
  const auto& net = server.extension<bh_net_ext>(BH_EXT_NET);
  const auto& stream = server.extension<bh_stream_ext>(BH_EXT_STREAM);
  const bh::Resource listener = *host.await<bh::Resource>(server, net.listen, "127.0.0.1", 0U, 0U);
  bh_address address{};
  net.local_address(server.raw(), listener.handle(), &address);

  constexpr int pages = 30;
  int fetched = 0;
  for (int page = 0; page < pages; ++page) {
    const std::string url = "http://127.0.0.1:" + std::to_string(address.port) + "/";
    server.call("fetcher", "get", bh::map({{"url", url}}), [&](const bh::Result<bh::View>& reply) {
      BOOST_CHECK_MESSAGE(reply && (*reply)["body"].string() == "hello", host.report_text());
      ++fetched;
    });
  }
  const std::string response =
      "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 5\r\n\r\nhello";
  for (int page = 0; page < pages; ++page) {
    const bh::Resource client = *host.await<bh::Resource>(server, net.accept, listener.handle());
    host.await<bh::Value>(server, stream.read, client.handle(), 4096U).check();
    BOOST_CHECK_EQUAL(host.plugin("fetcher")["fds"]["likely_raw"].integer_or(-1), 0);
    host.await<void>(server, stream.write, client.handle(), response.data(),
                     static_cast<std::uint32_t>(response.size()))
        .check();
  }
  host.wait_for([&] { return fetched == pages; });
  BOOST_CHECK_GT(host.plugin("fetcher")["fds"]["peak"].integer_or(0), 2);
  BOOST_CHECK_EQUAL(unaccounted(host), 0);
}

std::string sandboxed(const std::string& example, const std::string& grants) {
  return "{id: " + example.substr(0, example.find('/')) + ", use: '" +
         built_binary("examples/" + example) + "', sandbox: " + grants + "}";
}

BOOST_AUTO_TEST_CASE(sqlite_runs_in_a_sandbox_that_grants_nothing, *needs_landlock(1)) {
  const TemporaryDirectory home;
  TestHost host({.home = home.path(), .flags = BH_HOST_NO_STORED_REPORT});
  host.boot_yaml("plugins: [" + sandboxed("notes/notes", "true") + "]");
  host.call("notes", "add", yaml("text: milk")).check();
  BOOST_CHECK_EQUAL(host.call("notes", "list")->at(0).string(), "milk");
  BOOST_CHECK(exists(home / "plugin-data/notes/notes.db"));
}

BOOST_AUTO_TEST_CASE(libcurl_runs_in_a_sandbox_and_reaches_only_its_port, *needs_broker()) {
  TestHost server;
  server.boot_yaml("plugins: [{id: m, use: metrics, config: {port: 0}}]");
  const std::string url(server.plugin("m")["details"]["url"].string());
  const int port = std::stoi(url.substr(url.rfind(':') + 1));
  for (const int granted : {port, port - 1}) {
    TestHost host;
    host.boot_yaml("plugins: [" +
                   sandboxed("fetcher/fetcher", "{connect: " + std::to_string(granted) + "}") +
                   "]");
    std::optional<bool> fetched;
    host.context().call("fetcher", "get", bh::map({{"url", url}}), [&](const auto& reply) {
      fetched = reply && contains((*reply)["body"].string(), "bulkhead_build_info");
    });
    while (!fetched) {
      host.step(1);
      server.step(1);
    }
    BOOST_CHECK_EQUAL(fetched.value_or(false), granted == port);
  }
}

BOOST_AUTO_TEST_SUITE_END()
