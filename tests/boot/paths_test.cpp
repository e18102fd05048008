// What a path means does not depend on a shell, or on the working directory of a later moment.
#include <boost/test/unit_test.hpp>
#include <bulkhead/config.h>

#include <filesystem>

#include "boot/scripts.hpp"
#include "plugins/paths.hpp"
#include "support/platform.hpp"
#include "support/program.hpp"

using namespace bulkhead::test;

namespace {

struct InOwnDirectory {
  TemporaryDirectory directory;
  std::filesystem::path before = std::filesystem::current_path();

  InOwnDirectory() { std::filesystem::current_path(directory.path()); }
  ~InOwnDirectory() { std::filesystem::current_path(before); }

  void install_greeter(const std::string& folder) const {
    const std::string library = built_binary("examples/minimal-plugin/greeter");
    write_file(directory / (folder + library.substr(library.rfind('/'))), read_file(library));
  }
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(config_paths, InOwnDirectory)

BOOST_AUTO_TEST_CASE(a_reload_reads_the_same_files_after_the_working_directory_has_changed) {
  install_greeter("lib");
  write_file(directory / "app.yaml", "plugins: [{id: a, use: drill}, {id: off, use: drill}]");
  write_file(directory / "user.yaml", "plugins: [{id: off, disabled: true}]");
  write_file(directory / "elsewhere/app.yaml", "plugins: [{id: stranger, use: drill}]");
  constexpr std::uint32_t size = sizeof(bh_config_layer);
  const bh_config_layer app{size, 0, "app.yaml", nullptr, nullptr};
  const bh_config_layer user{size, BH_LAYER_OPTIONAL, "user.yaml", nullptr, nullptr};
  const bh_config_layer later{size, 0, nullptr, nullptr, "plugins.late.use=lib/greeter.so"};
  const bh_config_layer* layers[] = {&app, &user, nullptr, nullptr};

  TestHost host({.home = "home"});
  bh::Host::attempt(bh_runtime_configure_layers, host.raw(), layers).check();
  host.boot();
  std::filesystem::current_path("elsewhere");
  layers[2] = &later;
  bh::Host::attempt(bh_runtime_configure_layers, host.raw(), layers).check();
  host.run(BH_PHASE_SETTLED);
  BOOST_CHECK_EQUAL(host.state("a") + host.state("off") + host.state("late"),
                    "activedisabledactive");
  BOOST_CHECK(!exists(directory / "elsewhere/home"));
}

BOOST_AUTO_TEST_CASE(a_leading_tilde_is_the_users_home_wherever_a_path_is_taken) {
  install_greeter("user/plugins");
  write_file(directory / "user/keys.yaml", "KEY: one\n");
  write_file(directory / "user/records/a.json",
             R"({"version": 7, "record": {"identity": {"createdAt": 1}}})");
  write_file(directory / "user/more.yaml",
             "plugins: [{id: sessions, use: session-cache, config: {records: ~/records}}]");
  write_file(directory / "app.yaml",
             "plugin_folders: ~/plugins\n"
             "plugins: [{id: keys, use: credentials, config: {file: ~/keys.yaml}}]");
  const Launch launch{
      .input = "x",
      .environment = {"HOME=" + directory / "user", "USERPROFILE=" + directory / "user"}};
  const bh::Value report =
      run_command({"boot", "app.yaml", "--user=~/more.yaml", "--home=~/.app", "--once", "--json"},
                  launch)
          .json();
  BOOST_CHECK_EQUAL(plugin_entry(report, "greeter")["state"].string(), "active");
  BOOST_CHECK_EQUAL(plugin_entry(report, "keys")["details"]["entries"].integer_or(0), 1);
  BOOST_CHECK_EQUAL(plugin_entry(report, "sessions")["details"]["loaded"].integer_or(0), 1);
  BOOST_CHECK_EQUAL(run_command({"report", "--home=~/.app"}, launch).status, 0);
  BOOST_CHECK_EQUAL(run_command({"credentials", "set", "A", "--home=~/.app"}, launch).status, 0);
  BOOST_CHECK(exists(directory / "user/.app/.credentials.yaml") && !exists(directory / "~"));
}

BOOST_AUTO_TEST_CASE(a_relative_home_and_config_outlast_the_working_directory,
                     *posix_only("Windows does not remove a working directory")) {
  const TemporaryDirectory root;
  write_file(root / "home/.credentials.yaml", "KEY: stored-value\n");
  write_file(root / "app.yaml", "plugins: [{id: credentials, use: credentials}]");
  std::filesystem::create_directory(root / "work");
  std::filesystem::current_path(root / "work");
  const TestHost host({.home = "../home"});
  host.configure_file("../app.yaml");
  host.boot();
  std::filesystem::current_path(before);
  std::filesystem::remove(root / "work");
  host.configure_file("../app.yaml");
  BOOST_CHECK_EQUAL((*host.call("credentials", "get", yaml("name: KEY")))["value"].string(),
                    "stored-value");
}

BOOST_AUTO_TEST_SUITE_END()
