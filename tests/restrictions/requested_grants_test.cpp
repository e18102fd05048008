// A manifest's `grants` are shown, are compared with the config, and grant nothing.
#include <boost/test/unit_test.hpp>

#include "restrictions/layered_host.hpp"
#include "sandbox/preconditions.hpp"
#include "support/program.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(requested_grants, *needs_landlock(1))

struct AskingScene : LayerFiles {
  AskingScene() : LayerFiles("", "") {
    write_file(root / "lib/shelf.so", read_file(test_binary("shelf")));
    write_file(root / "lib/covers/a", "");
    write_file(home + "/books/a", "");
  }

  [[nodiscard]] Value sandbox_with(const std::string& keys) const {
    write_file(app, "plugins: [{id: shelf, use: lib/shelf.so, " + keys + "}]");
    LayeredHost host(*this);
    host.read().check();
    return host.plugin("shelf")["sandbox"];
  }
};

BOOST_AUTO_TEST_CASE(describe_shows_them) {
  CHECK_CONTAINS(run_command({"describe", test_binary("shelf")}).out,
                 "in a sandbox it asks for\n  read      covers, $BULKHEAD_HOME/books\n"
                 "  connect   books.example:443\n  env       SHELF_KEY\n  spawn     yes\n");
}

BOOST_FIXTURE_TEST_CASE(asking_grants_nothing, AskingScene) {
  const Value sandbox = sandbox_with("sandbox: true");
  BOOST_CHECK_EQUAL(sandbox["lacking"].size(), 4);
  for (const bh_member& grant : sandbox["grants"].members()) {
    BOOST_CHECK(grant.value.size == 0 && !View(grant.value).bool_or(false));
  }
}

BOOST_FIXTURE_TEST_CASE(validate_names_what_the_config_lacks, AskingScene) {
  write_file(
      app, "plugins: [{id: shelf, use: lib/shelf.so, sandbox: {read: lib/covers, env: SHELF_*}}]");
  CHECK_CONTAINS(
      run_command({"validate", app}).out,
      "shelf asks for grants that its `sandbox` lacks:\n  read      $BULKHEAD_HOME/books\n"
      "  connect   books.example:443\n  spawn     yes\n");
}

BOOST_FIXTURE_TEST_CASE(a_wider_grant_or_another_spelling_covers_a_request, AskingScene) {
  BOOST_CHECK_EQUAL(
      sandbox_with(
          "env: {SHELF_KEY: x}, sandbox: {read: lib, write: home/books, connect: 443, spawn: true}")
          ["lacking"],
      bh::map());
}

BOOST_AUTO_TEST_CASE(a_wrong_request_fails_its_own_plugin) {
  for (const auto& [grants, complaint] :
       {std::pair("[]", "no JSON object"),
        {R"({"conect": 1})", "conect"},
        {R"({"connect": "https://a"})", "grants.connect"},
        {R"({"best_effort": true})", "only a config can choose"}}) {
    TestHost host;
    host.add({.id = "a", .grants = grants});
    host.boot_yaml("plugins: [{id: a, use: a}]");
    CHECK_CONTAINS(cause_of(host, "a"), complaint);
  }
}

BOOST_AUTO_TEST_SUITE_END()
