// No plugin can make itself the provider of another's service.
#include <boost/test/unit_test.hpp>

#include <deque>

#include "os/library.hpp"
#include "services/counter_host.hpp"
#include "supervisor/plan/service_owners.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(service_owners)

struct Contest {
  Candidate& add(const char* id, const char* service = nullptr, std::uint32_t flags = 0) {
    Candidate& candidate = candidates.emplace_back();
    candidate.id = id;
    if (service != nullptr) {
      candidate.manifest = &manifests.emplace_back();
      manifests.back().provides.push_back({.name = service, .flags = flags});
    }
    return candidate;
  }

  // The ids of those that may provide their service.
  [[nodiscard]] std::string winners() const {
    std::string ids;
    const std::vector<Ownership> owned = assign_services(candidates, host_services);
    for (std::size_t index = 0; index < owned.size(); ++index) {
      BOOST_CHECK_EQUAL(owned[index].refusal.has_value(),
                        candidates[index].manifest != nullptr && owned[index].claims.empty());
      if (!owned[index].claims.empty()) {
        ids.append(ids.empty() ? "" : " ").append(candidates[index].id);
      }
    }
    return ids;
  }

  [[nodiscard]] Error refusal_of(std::size_t index) const {
    return assign_services(candidates, host_services).at(index).refusal.copy().value().error;
  }

  std::deque<Manifest> manifests;
  std::vector<Candidate> candidates;
  std::vector<Provided> host_services;
  const std::vector<std::string> store{"store"};
  const std::vector<ServiceClaim> had_store{{"store"}};
};

BOOST_FIXTURE_TEST_CASE(sharing_needs_the_agreement_of_all, Contest) {
  add("first", "store");
  add("second", "store", BH_SERVICE_SHARED);
  BOOST_CHECK_EQUAL(winners(), "first");
  candidates[0].shared = store;
  BOOST_CHECK_EQUAL(winners(), "first second");
  add("third", "store");
  BOOST_CHECK_EQUAL(winners(), "first second");
  host_services.push_back({.name = "store"});
  BOOST_CHECK_EQUAL(winners(), "");
}

BOOST_FIXTURE_TEST_CASE(who_has_had_a_service_keeps_it, Contest) {
  add("early", "store").running = true;
  add("owner", "store").claims = had_store;
  BOOST_CHECK_EQUAL(winners(), "owner");
  candidates[1].manifest = nullptr;
  BOOST_CHECK_EQUAL(winners(), "");
  CHECK_CONTAINS(refusal_of(0).reason, "is kept for owner until that has loaded");
}

BOOST_FIXTURE_TEST_CASE(one_that_has_never_loaded_keeps_what_is_named_like_it, Contest) {
  add("store");
  add("main").library = "/opt/vault.so.1";
  for (const char* const service : {"store", "vault", "theme"}) {
    add(service[0] == 't' ? "honest" : "stranger", service, BH_SERVICE_SHARED).standing =
        Standing::from_folder;
  }
  BOOST_CHECK_EQUAL(winners(), "honest");
}

BOOST_FIXTURE_TEST_CASE(a_disabled_plugin_is_replaced_only_by_an_entry, Contest) {
  add("old", "store").standing = Standing::listed_but_disabled;
  add("new", "store").standing = Standing::from_folder;
  BOOST_CHECK_EQUAL(winners(), "old");
  candidates[1].standing = Standing::from_folder_with_entry;
  BOOST_CHECK_EQUAL(winners(), "new");
}

BOOST_FIXTURE_TEST_CASE(in_a_folder_a_service_goes_to_the_plugin_of_its_name, Contest) {
  add("aaa", "store").standing = Standing::from_folder;
  add("store", "store").standing = Standing::from_folder;
  BOOST_CHECK_EQUAL(winners(), "store");
}

BOOST_FIXTURE_TEST_CASE(a_service_cannot_be_named_like_an_address, Contest) {
  add("main", "store");
  add("stranger", "store@main");
  add("mail", "me@example");
  BOOST_CHECK_EQUAL(winners(), "main mail");
}

BOOST_FIXTURE_TEST_CASE(a_sandboxed_plugin_provides_only_what_its_entry_says, Contest) {
  SandboxGrants grants;
  add("tool", "store", BH_SERVICE_SHARED).sandbox = &grants;
  BOOST_CHECK_EQUAL(winners(), "");
  CHECK_CONTAINS(refusal_of(0).fix, R"(`provides: ["store"]`)");
  candidates[0].shared = store;
  BOOST_CHECK_EQUAL(winners(), "tool");
  candidates[0].shared = {};
  grants.provides = {"sto*"};
  BOOST_CHECK_EQUAL(winners(), "tool");
  grants.provides = {};
  candidates[0].id = "store";
  BOOST_CHECK_EQUAL(winners(), "store");
}

BOOST_FIXTURE_TEST_CASE(no_fix_advises_a_grant_of_what_is_another_s, Contest) {
  const SandboxGrants grants;
  add("tool", "store").sandbox = &grants;
  add("owner", "store");
  BOOST_CHECK_EQUAL(winners(), "owner");
  BOOST_CHECK(!contains(refusal_of(0).fix, "provides"));
}

// The stranger's file is named like the service, and the listed plugin is not.
struct StrangerInFolder {
  StrangerInFolder() {
    write_file(root / ("plugins/counter" + std::string(os::library_suffix)), binary);
    write_file(library, binary);
  }

  [[nodiscard]] std::string config(const std::string& keys = "rank: 0") const {
    return fmt::format("{{plugin_folders: '{}', plugins: [{{id: main, use: '{}', {}}}]}}",
                       root / "plugins", library, keys);
  }

  static std::string who(const TestHost& host) {
    const bh::Result<bh::Value> reply = host.call("counter", "who");
    return reply ? std::string(reply->string()) : bh_status_name(reply.status());
  }

  TemporaryDirectory root;
  std::string binary = read_file(test_binary("counter"));
  std::string library = root / ("vault" + std::string(os::library_suffix));
  bh::HostOptions options{.home = root / "home", .flags = BH_HOST_NO_STORED_REPORT};
};

BOOST_FIXTURE_TEST_CASE(a_stranger_gets_no_call_while_the_owner_is_down, StrangerInFolder) {
  TestHost host(options);
  host.boot_yaml(config("isolation: process"));
  BOOST_CHECK_EQUAL(who(host), "main");
  for (const char* const keys : {"isolation: process, config: {fail: true}", "disabled: true"}) {
    host.configure(yaml(config(keys)));
    host.run(BH_PHASE_SETTLED);
    BOOST_CHECK_EQUAL(who(host), "unavailable");
  }
  host.configure(yaml(config("isolation: process")));
  host.run(BH_PHASE_SETTLED);
  BOOST_CHECK_EQUAL(who(host), "main");
  BOOST_CHECK(host.plugin("counter")["start_at_ms"].is_null());
}

BOOST_FIXTURE_TEST_CASE(nor_at_a_later_boot_without_the_owner_s_library, StrangerInFolder) {
  TestHost(options).boot_yaml(config("isolation: process"));
  rename_file(library, root / "aside");
  {
    TestHost host(options);
    host.boot_yaml(config());
    BOOST_CHECK_EQUAL(who(host), "unavailable");
    CHECK_CONTAINS(cause_of(host, "counter"), "is kept for main");
  }
  rename_file(root / "aside", library);
  const std::string file = root / "home/.bulkhead/services";
  const std::string whole = read_file(file);
  for (const std::string& damaged :
       {whole.substr(0, 9), std::string(9, '\0'), std::string("[1]")}) {
    write_file(file, damaged);
    TestHost(options).boot_yaml(config("isolation: process"));
    BOOST_CHECK_EQUAL(read_file(file), whole);
  }
}

BOOST_AUTO_TEST_SUITE_END()
