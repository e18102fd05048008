// No grant covers the credentials, the runtime's files, a config or code, unless it names them.
#include <boost/test/unit_test.hpp>

#include <filesystem>

#include "os/sandbox.hpp"
#include "restrictions/layered_host.hpp"
#include "sandbox/preconditions.hpp"
#include "support/program.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(protected_places, *needs_landlock(1))

struct PlacesScene : LayerFiles {
  PlacesScene() : LayerFiles("", "") {
    write_file(home + "/.credentials.yaml", "KEY: secret\n");
    write_file(root / "lib/escaper.so", read_file(test_binary("escaper")));
    write_file(root / "other/drill.so", read_file(built_binary("plugins/drill")));
    write_file(root / "photos/a", "");
    std::filesystem::create_directory(root / "plugins");
  }

  void configure(const std::string& grants, const std::string& others = "") const {
    write_file(app, "plugin_folders: plugins\nplugins: [{id: other, use: other/drill.so}, " +
                        others + "{id: escaper, use: lib/escaper.so, sandbox: {" + grants + "}}]");
  }

  // Empty if it starts.
  [[nodiscard]] std::string refusal_of(const std::string& grants,
                                       const std::string& others = "") const {
    configure(grants, others);
    LayeredHost host(*this);
    host.read().check();
    return cause_of(host, "escaper");
  }

  static Result<Value> attempt(const TestHost& host, const char* route, const std::string& path) {
    return host.call("escaper", "try", bh::map({{"route", route}, {"path", path}}));
  }
};

BOOST_FIXTURE_TEST_CASE(a_grant_that_covers_one_is_refused, PlacesScene) {
  for (const auto& [grants, why] :
       {std::pair("read: $BULKHEAD_HOME", "read the credentials"),
        {"read: ./", "read the credentials"},
        {"read: /", "read the credentials"},
        {"read: [$BULKHEAD_HOME, $BULKHEAD_HOME/.credentials.yaml]",
         "read the runtime's own files"},
        {"write: $BULKHEAD_HOME, read: $BULKHEAD_HOME/.credentials.yaml", "change the credentials"},
        {"write: lib", "change code that"},
        {"listen: other/", "change code that"}}) {
    const std::string refusal = refusal_of(grants);
    CHECK_CONTAINS(refusal, "sandbox_failed: the grant of");
    CHECK_CONTAINS(refusal, why);
  }
}

BOOST_FIXTURE_TEST_CASE(one_that_names_it_is_not, PlacesScene) {
  for (const char* const grants :
       {"read: [lib, other, app.yaml], write: photos", "read: $BULKHEAD_HOME/.credentials.yaml",
        "write: [$BULKHEAD_HOME/.bulkhead/sessions/, $BULKHEAD_HOME/cache/]", "write: plugins",
        "write: [other, other/drill.so]",
        "read: [home, home/.credentials.yaml, home/.bulkhead, home/plugin-data]"}) {
    BOOST_CHECK_EQUAL(refusal_of(grants), "");
  }
}

BOOST_FIXTURE_TEST_CASE(they_are_protected_wherever_they_lie, PlacesScene) {
  CHECK_CONTAINS(
      refusal_of("read: photos", "{id: c, use: credentials, config: {file: ../photos/keys}}, "),
      "read the credentials");
  std::filesystem::create_symlink(home + "/.credentials.yaml", root / "innocent");
  CHECK_CONTAINS(refusal_of("read: innocent"), "read the credentials");
  remove_file(user);
  std::filesystem::create_symlink(root / "photos/a", user);
  CHECK_CONTAINS(refusal_of("write: photos"), "change the config");
  user = root / "later/user.yaml";
  CHECK_CONTAINS(refusal_of("write: later/"), "change the config");
}

BOOST_FIXTURE_TEST_CASE(the_credentials_are_while_a_slip_keeps_their_plugin_down, PlacesScene) {
  for (const std::string keys :
       {"config: {file: ../photos/keys}, requierd: true", "conifg: {file: ../photos/keys}",
        "config: {fiel: ../photos/keys}"}) {
    write_file(user, "plugins: [{id: c, " + keys + "}]");
    CHECK_CONTAINS(refusal_of("read: photos", "{id: c, use: credentials}, "),
                   "read the credentials");
  }
}

BOOST_FIXTURE_TEST_CASE(so_is_what_python_imports_from_a_plugin_in_another_language, PlacesScene) {
  write_file(root / "env/bin/python", "");
  write_file(root / "env/lib/python3.11/site-packages/app.pth",
             "import os\n" + root / "project" + "\n");
  write_file(root / "project/data/a", "");
  set_environment("BULKHEAD_PYTHON", root / "env/bin/python");
  const std::string python = "{id: tool, use: tool.py, disabled: true}, ";
  for (const char* const grants : {"write: project", "write: env/lib", "write: env/bin"}) {
    CHECK_CONTAINS(refusal_of(grants, python), "change code that Python runs");
  }
  BOOST_CHECK_EQUAL(refusal_of("write: project/data, read: project", python), "");
  BOOST_CHECK_EQUAL(refusal_of("write: project"), "");
  set_environment("BULKHEAD_PYTHON", "");
}

BOOST_FIXTURE_TEST_CASE(a_link_that_another_plugin_could_have_made_is_not_followed, PlacesScene) {
  write_file(root / "private/key", "");
  std::filesystem::create_directory_symlink(root / "private", root / "photos/new");
  BOOST_CHECK_EQUAL(refusal_of("read: photos/new"), "");
  CHECK_CONTAINS(refusal_of("read: photos/new", "{id: w, use: drill, sandbox: {write: photos}}, "),
                 "in a directory that a sandboxed plugin may change");
}

BOOST_FIXTURE_TEST_CASE(its_data_directory_may_be_a_link_of_the_user_s, PlacesScene) {
  std::filesystem::create_directory(home + "/plugin-data");
  std::filesystem::create_directory_symlink(root / "photos", home + "/plugin-data/escaper");
  BOOST_CHECK_EQUAL(refusal_of(""), "");
}

BOOST_FIXTURE_TEST_CASE(a_reload_that_puts_one_within_its_reach_stops_it, PlacesScene) {
  configure("read: photos");
  LayeredHost host(*this);
  host.read().check();
  BOOST_CHECK_EQUAL(host.state("escaper"), "active");
  write_file(user, "plugins: [{id: c, use: credentials, config: {file: ../photos/keys}}]");
  host.read().check();
  CHECK_CONTAINS(cause_of(host, "escaper"), "read the credentials");
}

BOOST_FIXTURE_TEST_CASE(no_fix_advises_such_a_grant, PlacesScene) {
  configure("");
  LayeredHost host(*this);
  host.read().check();
  for (const auto& [route, path] : {std::pair("fs.replace", home + "/state"),
                                    {"fs.list", root.path()},
                                    {"fs.replace", root / "other/notes"}}) {
    BOOST_CHECK_EQUAL(attempt(host, route, path).status(), BH_ERROR_DENIED);
  }
  const Value denials = host.plugin("escaper")["sandbox"]["denials"];
  BOOST_CHECK_EQUAL(denials.size(), 3U);
  for (const View denial : denials.items()) {
    BOOST_CHECK_EQUAL(denial["grant"].string(), "");
  }
  CHECK_CONTAINS(host.logged(), "a grant for that would also give it the credentials");
  BOOST_CHECK(!attempt(host, "fs.read", home + "/.credentials.yaml"));
  CHECK_CONTAINS(host.logged(), "only if it is meant to have the credentials, put `read: [");
}

BOOST_FIXTURE_TEST_CASE(of_a_directory_of_modules_it_gets_the_modules_alone, PlacesScene) {
  for (const char* const name : {"tool.py", "pkg/__init__.py", "pkg/data.txt", ".env", "keys.yaml",
                                 "home/__init__.py", "home/..credentials.yaml.tmp"}) {
    write_file(root / name, "");
  }
  std::filesystem::create_symlink(root / "keys.yaml", root / "link.py");
  configure("modules: ./");
  LayeredHost host(*this);
  host.read().check();
  for (const char* const name : {"", "tool.py", "pkg/data.txt", "home/__init__.py"}) {
    BOOST_CHECK_MESSAGE(attempt(host, "read", root / name), name);
  }
  for (const char* const name : {".env", "keys.yaml", "link.py", "photos/a",
                                 "home/.credentials.yaml", "home/..credentials.yaml.tmp"}) {
    BOOST_CHECK_MESSAGE(attempt(host, "read", root / name).status() == BH_ERROR_DENIED, name);
  }
}

BOOST_FIXTURE_TEST_CASE(validate_judges_them_too_and_lists_what_is_implied, PlacesScene) {
  configure("write: $BULKHEAD_HOME");
  const Ended refused = run_command({"validate", app});
  BOOST_CHECK_EQUAL(refused.status, 1);
  CHECK_CONTAINS(refused.out, "the grant of $BULKHEAD_HOME would let it change the credentials");
  configure("read: home");
  BOOST_CHECK_EQUAL(run_command({"validate", app, "--home", home}).status, 1);
  configure("read: photos");
  const Ended sound = run_command({"validate", app});
  BOOST_CHECK_EQUAL(sound.status, 0);
  CHECK_CONTAINS(sound.out, "  read      (implied) " + os::real_path(root / "lib/escaper.so"));
  CHECK_CONTAINS(sound.out, "/usr/share");
  CHECK_CONTAINS(sound.out, "  write     (implied) $BULKHEAD_HOME/plugin-data/escaper\n");
  BOOST_CHECK(!exists(home + "/.bulkhead"));
}

BOOST_AUTO_TEST_SUITE_END()
