// Config in layers, plugin folders, and `validate`.
#include <boost/test/unit_test.hpp>

#include "boot/scripts.hpp"
#include "plugins/paths.hpp"
#include "support/program.hpp"

using namespace bulkhead::test;

namespace {

struct Layered {
  TemporaryDirectory home;

  Layered() {
    write_file(home / "app/app.yaml", R"(plugin_folders: [plugins]
plugins:
  - {id: core, use: drill, required: true, needs: [base], fds: {reserve: 3}, config: {hold_fds: 1}}
  - {id: base, use: drill}
)");
  }

  [[nodiscard]] Ended command(std::vector<std::string> words, std::string_view user = "") const {
    write_file(home / "user.yaml", user);
    words.insert(words.begin() + 1, {home / "app/app.yaml", "--user", home / "user.yaml"});
    if (words[0] != "validate") {
      words.insert(words.end(), {"--home", home.path()});
    }
    return run_command(words);
  }

  [[nodiscard]] bh::Value boot(std::string_view user = "") const {
    return command({"boot", "--once", "--json"}, user).json();
  }

  void install(const std::string& name, const std::string& library) const {
    write_file(home / ("app/plugins/" + name + library.substr(library.rfind('.'))),
               read_file(library));
  }
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(layers, Layered)

BOOST_AUTO_TEST_CASE(later_layers_are_merged_in_by_id) {
  write_file(home / "app/app.yaml",
             "plugins: [{id: my.probe, use: " + quoted_binary("probe") +
                 ", config: {kept: 1, gone: 2, deep: {a: 1, b: 2}, list: [1, 2]}}]");
  const Ended ended =
      command({"call", "probe", "describe", "--set", "plugins.my.probe.config.deep.b=[x, y]",
               "--set", "my.probe.config.set=no"},
              "plugins: [{id: my.probe, config: {gone: null, deep: {b: 3, c: 4}, list: [3]}}]");
  BOOST_CHECK_EQUAL(ended.json()["config"],
                    yaml("{kept: 1, deep: {a: 1, b: [x, y], c: 4}, list: [3], set: 'no'}"));
}

BOOST_AUTO_TEST_CASE(a_layer_changes_only_what_it_names) {
  const bh::Value report =
      command({"boot", "--once", "--json", "--set", "descriptors.ceiling=99"},
              "plugins: [{id: core, fds: {limit: 7}}, {id: extra, use: drill}]")
          .json();
  const bh::Value core = plugin_entry(report, "core");
  BOOST_CHECK(core["required"].bool_or(false) && core["needs"] == yaml("[base]"));
  BOOST_CHECK(core["fds"]["reserve"].integer_or(0) == 3 && core["fds"]["limit"].integer_or(0) == 7);
  BOOST_CHECK_EQUAL(plugin_entry(report, "extra")["state"].string(), "active");
  BOOST_CHECK_EQUAL(report["descriptors"]["ceiling"].integer_or(0), 99);
  BOOST_CHECK_EQUAL(report["outcome"].string(), "ready");
}

BOOST_AUTO_TEST_CASE(a_layer_can_un_isolate_a_plugin_if_it_lifts_its_memory_limit_too) {
  write_file(home / "app/app.yaml",
             "plugins: [{id: a, use: drill, isolation: process, memory_limit: 1GiB}]");
  const bh::Value report = boot("plugins: [{id: a, isolation: none, memory_limit: off}]");
  BOOST_CHECK_EQUAL(report["outcome"].string(), "ready");
  BOOST_CHECK_EQUAL(plugin_entry(report, "a")["isolation"].string(), "none");
  CHECK_CONTAINS(cause_of(boot("plugins: [{id: a, isolation: none}]"), "a"),
                 "has a `memory_limit`");
}

BOOST_AUTO_TEST_CASE(a_folder_or_layer_that_is_missing_is_said_and_degrades_nothing) {
  for (const Ended& ended : {command({"boot", "--once", "--user", home / "absent.yaml"}),
                             command({"validate", "--user", home / "absent.yaml"})}) {
    BOOST_CHECK_EQUAL(ended.status, 0);
    CHECK_CONTAINS(ended.out, "absent.yaml does not exist");
    CHECK_CONTAINS(ended.out, "plugins does not exist");
  }
}

BOOST_AUTO_TEST_CASE(a_library_in_a_folder_that_is_no_plugin_is_skipped_unless_it_is_asked_for) {
  install("libhelper", test_binary("no-entry"));
  write_file(home / "app/plugins/README.txt", "");
  const bh::Value report = boot();
  BOOST_CHECK(report["outcome"].string() == "ready" && report["plugins"].size() == 2);
  const bh::Value skipped = events_of(report, "files_skipped").at(0);
  CHECK_CONTAINS(skipped["message"].string(), "README.txt (not a *");
  CHECK_CONTAINS(skipped["message"].string(), "(no plugin: it does not export bh_plugin_entry)");
  const bh::Value asked = boot("plugins: [{id: libhelper}]");
  CHECK_CONTAINS(plugin_entry(asked, "libhelper")["cause"]["message"].string(),
                 "is not a Bulkhead plugin");
}

BOOST_AUTO_TEST_CASE(a_user_layer_that_breaks_a_required_plugin_degrades_the_boot) {
  for (const auto& [user, why] :
       {std::pair("plugins: [{id: core, use: gone.so}]", "gone.so"),
        {"plugins: [{id: core, config: {hold_fds: many}}]", "whole number"},
        {"plugins: [{id: new, use: drill, required: true, config: {start: fail}}]",
         "the drill failed"}}) {
    const bh::Value report = boot(user);
    BOOST_CHECK_EQUAL(report["outcome"].string(), "degraded");
    BOOST_CHECK_EQUAL(plugin_entry(report, "core")["state"].string(), "active");
    BOOST_CHECK_EQUAL(plugin_entry(report, "core")["fds"]["limit"].integer_or(0), 64);
    BOOST_CHECK_EQUAL(report["config_warnings"].at(0)["code"].string(), "layer_ignored");
    CHECK_CONTAINS(report["config_warnings"].at(0)["message"].string(), why);
  }
  CHECK_CONTAINS(command({"boot", "--once"}, "plugins: [{id: core, use: gone.so}]").out,
                 "\n\n  part of the config was left out\n");
}

BOOST_AUTO_TEST_CASE(a_missing_user_layer_is_none_and_a_bad_setting_is_bad_usage) {
  BOOST_CHECK_EQUAL(command({"boot", "--once", "--user", home / "absent.yaml"}).status, 0);
  for (const auto& [setting, why] : {std::pair("core", "KEY=VALUE"),
                                     {"core.requird=true", "`required`"},
                                     {"plugins.cor.disabled=true", "the nearest is `core`"},
                                     {"core=1", "none of its keys"},
                                     {"core.config.a=[", "its value:1:"}}) {
    const Ended ended = command({"boot", "--once", "--set", setting});
    BOOST_CHECK_EQUAL(ended.status, 2);
    CHECK_CONTAINS(ended.err, why);
  }
}

BOOST_AUTO_TEST_CASE(a_failure_that_the_user_did_not_cause_still_fails) {
  const Ended ended = command({"boot", "--once", "--json", "--set", "core.config.start=fail"},
                              "plugins: [{id: extra, use: drill}]");
  BOOST_CHECK(ended.status == 1 && ended.json()["config_warnings"].size() == 0);
}

BOOST_AUTO_TEST_CASE(a_folder_brings_optional_isolated_plugins_whose_faults_are_their_own) {
  install("greeter", built_binary("examples/minimal-plugin/greeter"));
  install("mine", test_binary("crash-on-load"));
  install("core", test_binary("probe"));
  write_file(home / "app/plugins/README.txt", "");
  const bh::Value report =
      boot("plugins: [{id: uninstalled, disabled: true}, {id: core, fds: {limit: 7}}]");
  BOOST_CHECK(report["outcome"].string() == "degraded" && report["plugins"].size() == 4);
  const bh::Value greeter = plugin_entry(report, "greeter");
  BOOST_CHECK(greeter["state"].string() == "active" && greeter["isolation"].string() == "process");
  BOOST_CHECK_EQUAL(greeter["manifest"]["provides"],
                    yaml("[{service: greeter, version: 1, shared: false, takes_items: false, "
                         "takes_files: false}]"));
  BOOST_CHECK_EQUAL(plugin_entry(report, "mine")["cause"]["phase"].string(), "load");
  BOOST_CHECK_EQUAL(plugin_entry(report, "core")["library"].string(), "drill");
  BOOST_CHECK_EQUAL(plugin_entry(report, "core")["fds"]["limit"].integer_or(0), 7);
  BOOST_CHECK_EQUAL(report["config_warnings"].at(0)["code"].string(), "plugin_shadowed");
  BOOST_CHECK_EQUAL(report["config_warnings"].at(1)["code"].string(), "entry_ignored");

  const bh::Value tamed =
      boot("plugins: [{id: mine, disabled: true}, {id: greeter, isolation: none}]");
  BOOST_CHECK_EQUAL(plugin_entry(tamed, "mine")["state"].string(), "disabled");
  BOOST_CHECK_EQUAL(plugin_entry(tamed, "greeter")["isolation"].string(), "none");
}

BOOST_AUTO_TEST_CASE(validate_shows_order_and_quotas_and_runs_nothing) {
  const Ended sound = command({"validate", "--set", "base.config.start=crash", "--set",
                               "descriptors={ceiling: 100, host_headroom: 10}"});
  BOOST_CHECK_EQUAL(sound.status, 0);
  CHECK_CONTAINS(sound.out, "    1  base          0     64  required\n"
                            "    2  core          3     64  required, after base\n");
  CHECK_CONTAINS(sound.out, "(a ceiling of 100 - 10 for the host - ");
  CHECK_CONTAINS(sound.out, "reserved: 3; ");
  BOOST_CHECK(!exists(home / ".bulkhead"));

  const Ended faulty =
      command({"validate"}, "plugins: [{id: mine, use: " + quoted_binary("crash-on-load") +
                                "}, {id: greedy, use: drill, fds: {reserve: 2000000000}}]");
  BOOST_CHECK_EQUAL(faulty.status, 1);
  CHECK_CONTAINS(faulty.out, "\nmine: it ");
  CHECK_CONTAINS(faulty.out, "\ngreedy: its reserve of 2000000000 descriptors does not fit");
  BOOST_CHECK_EQUAL(command({"validate", "--set", "plugin=1"}).status, 2);
}

BOOST_AUTO_TEST_SUITE_END()
