// A mistake in a config keeps plugins off, and takes no restriction away.
#include <boost/test/unit_test.hpp>

#include <array>
#include <filesystem>

#include "config/layers.hpp"
#include "os/library.hpp"
#include "restrictions/layered_host.hpp"
#include "support/platform.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(slips)

constexpr const char* three_drills =
    "plugins: [{id: reader, use: drill}, {id: mailer, use: drill}, {id: other, use: drill}]";

std::string running_with(const std::string& user) {
  const LayerFiles files(three_drills, user);
  LayeredHost host(files);
  host.read().check();
  BOOST_CHECK_EQUAL(host.outcome(), BH_OUTCOME_DEGRADED);
  return host.running();
}

BOOST_AUTO_TEST_CASE(a_bad_entry_keeps_its_own_plugin_off_and_the_others_apply) {
  const LayerFiles files(three_drills, "plugins:\n"
                                       "  - {id: reader, fds: {limit: 7}}\n"
                                       "  - {id: other, disabeld: true}\n"
                                       "  - {id: new, use: drill, max_jobs: none}\n");
  LayeredHost host(files);
  host.read().check();
  BOOST_CHECK_EQUAL(host.running(), "reader mailer");
  BOOST_CHECK_EQUAL(host.plugin("reader")["fds"]["limit"].integer_or(0), 7);
  CHECK_CONTAINS(cause_of(host, "other"), "config_invalid: it was not started");
  CHECK_CONTAINS(cause_of(host, "other"), "user.yaml:3:17: unknown key `disabeld`");
  CHECK_CONTAINS(cause_of(host, "new"), "max_jobs must be a whole number");

  BOOST_CHECK(change(host, bh_runtime_restart, "other"));
  BOOST_CHECK_EQUAL(host.state("other"), "failed");
  BOOST_CHECK_EQUAL(host.read().status(), BH_ERROR_CONFIG);
  write_file(files.user, "");
  host.read().check();
  BOOST_CHECK_EQUAL(host.running(), "reader mailer other");
}

BOOST_AUTO_TEST_CASE(a_layer_that_cannot_be_read_keeps_all_off) {
  for (const char* const user :
       {"plugins: [", "plugin: [{id: reader, disabled: true}]", "plugins: {id: reader}",
        "plugins: [{di: reader, disabled: true}]", "- id: reader\n",
        // These may have been cut, and have lost entries.
        "plugins:\n  - id: reader\n    disabled: tr", "plugins:\n  - id: reader\n    disabled:\n",
        "plugins:\n  - id: rea"}) {
    BOOST_CHECK_MESSAGE(running_with(user).empty(), user);
  }
  BOOST_CHECK_EQUAL(running_with("plugins:\n  - id: reader\n    disabled: tr\n"), "mailer other");
  BOOST_CHECK_EQUAL(running_with("plugins:\n  - id: reader\n    disabeld: true"), "mailer other");
}

BOOST_AUTO_TEST_CASE(so_does_one_that_cannot_be_opened,
                     *skipped_if(!has_links, "it needs a link")) {
  const LayerFiles files(three_drills, "");
  remove_file(files.user);
  std::filesystem::create_symlink(files.root / "unmounted/user.yaml", files.user);
  LayeredHost host(files);
  host.read().check();
  BOOST_CHECK_EQUAL(host.running(), "");
  CHECK_CONTAINS(cause_of(host, "reader"), "a layer that may restrict it cannot be read");
}

BOOST_AUTO_TEST_CASE(a_mistyped_id_keeps_off_the_plugin_that_it_may_mean) {
  for (const std::string id : {"raeder", "Reader", "reade", "reader.so"}) {
    BOOST_CHECK_EQUAL(running_with("plugins: [{id: " + id + ", disabled: true}]"), "mailer other");
  }
  BOOST_CHECK_EQUAL(running_with("plugins: [{id: uninstalled, disabled: true}]"),
                    "reader mailer other");
  BOOST_CHECK_EQUAL(running_with("plugins: [{id: raeder, log_level: debug}]"),
                    "reader mailer other");
  BOOST_CHECK_EQUAL(running_with("plugins: [{id: reader2, disabled: true}, {id: reader}]"),
                    "reader mailer other");
  BOOST_CHECK_EQUAL(running_with("plugins: [{id: other}, {id: other, disabled: true}]"),
                    "reader mailer");
}

BOOST_AUTO_TEST_CASE(so_does_a_mistyped_id_among_access_rules) {
  BOOST_CHECK_EQUAL(running_with("plugins: [{id: keys, use: credentials, config: {access:"
                                 " {mialer: {read: [MAIL]}, '*': {read: ['*']}}}}]"),
                    "reader other keys");
}

BOOST_AUTO_TEST_CASE(a_plugin_that_cannot_be_isolated_does_not_run_in_the_host) {
  const LayerFiles files("plugins: [{id: a, use: linked}, {id: b, use: linked}]",
                         "plugins: [{id: a, sandbox: true}, {id: b, disabled: true}]");
  LayeredHost host(files);
  host.add({.id = "linked"});
  host.read().check();
  BOOST_CHECK_EQUAL(take_trace(host), "");
  CHECK_CONTAINS(cause_of(host, "a"), "is linked into the host");
}

BOOST_AUTO_TEST_CASE(a_reload_does_not_go_on_without_a_layer_that_has_gone) {
  const LayerFiles files(three_drills, "plugins: [{id: reader, disabled: true}]");
  LayeredHost host(files);
  host.read().check();
  remove_file(files.user);
  CHECK_CONTAINS(host.read().error().reason, "user.yaml has gone");
  BOOST_CHECK_EQUAL(host.running(), "mailer other");
  write_file(files.user, "plugins: [{id: reader, log_level: debug}]");
  host.read().check();
  remove_file(files.user);
  BOOST_CHECK(host.read());
}

Result<Config> config_of(const LayerFiles& files) {
  const std::array<bh_config_layer, 2> layers{
      {{0, 0, files.app.c_str(), nullptr, nullptr}, {0, 0, files.user.c_str(), nullptr, nullptr}}};
  return read_layers(layers, files.root.path(), false);
}

PluginSettings settings_of(const std::string& earlier_keys, const std::string& later_keys) {
  const LayerFiles files("plugins: [{id: a, use: drill, " + earlier_keys + "}]",
                         "plugins: [{id: a, " + later_keys + "}]");
  return config_of(files)->plugins.at(0).settings;
}

BOOST_AUTO_TEST_CASE(a_key_that_grants_and_is_empty_grants_nothing) {
  const std::string wide = "sandbox: {read: /srv, spawn: true}";
  for (const char* const keys : {"sandbox: ", "sandbox: {}", "sandbox: {read: , spawn: }"}) {
    BOOST_CHECK_MESSAGE(settings_of("rank: 0", keys).sandbox == SandboxGrants{}, keys);
    BOOST_CHECK_MESSAGE(settings_of(wide, keys).sandbox == SandboxGrants{}, keys);
  }
  const std::string rules = "config: {access: {p: {read: [A]}}}";
  for (const std::string later : {"{access: }", "{access: {}}", "{access: {p: }}"}) {
    BOOST_CHECK_EQUAL(settings_of(rules, "config: " + later).config, yaml(later));
  }
}

BOOST_AUTO_TEST_CASE(a_limit_that_is_empty_is_refused) {
  for (const std::string keys : {"disabled: ", "isolation: ", "memory_limit: ", "cpu_limit: ",
                                 "fds: {limit: }", "max_jobs: ", "max_children: "}) {
    const LayerFiles files("plugins: [{id: a, use: drill, " + keys + "}]", "");
    CHECK_CONTAINS(config_of(files).error().reason, "has no value");
  }
}

BOOST_AUTO_TEST_CASE(a_sandbox_or_a_limit_implies_a_helper_and_is_never_lifted_by_the_way) {
  for (const std::string keys : {"sandbox: true", "memory_limit: 1GiB", "cpu_limit: 50%"}) {
    BOOST_CHECK(settings_of("isolation: none", keys).isolated());
    const LayerFiles files("plugins: [{id: a, use: drill, " + keys + "}]",
                           "plugins: [{id: a, isolation: none}]");
    CHECK_CONTAINS(config_of(files).error().reason, "only be enforced in a process of its own");
  }
}

struct FolderScene : LayerFiles {
  FolderScene() : LayerFiles("", "") { write_file(library, read_file(test_binary("responder"))); }

  // The ids of the plugins that have the folder's sandbox and limit, and with a `!` of the others.
  [[nodiscard]] std::string confined(std::string_view app_text, std::string_view user_text) const {
    write_file(app, app_text);
    write_file(user, user_text);
    std::string ids;
    const Config config = *config_of(*this);
    for (const auto& [id, settings, policy] : config.plugins) {
      const bool is = settings.sandbox && settings.isolated() && settings.memory_limit != 0;
      ids.append(ids.empty() ? "" : " ").append(is ? "" : "!").append(id);
    }
    return ids;
  }

  std::string library = root / ("plugins/p" + std::string(os::library_suffix));
  std::string folder = "plugin_folders: {path: plugins, sandbox: true, memory_limit: 1GiB}";
};

BOOST_FIXTURE_TEST_CASE(a_folder_confines_its_library_under_any_entry, FolderScene) {
  const std::string entry = "plugins: [{id: q, use: plugins/p.so}]";
  BOOST_CHECK_EQUAL(confined(folder, entry), "q");
  BOOST_CHECK_EQUAL(confined(entry, folder), "q");
  BOOST_CHECK_EQUAL(confined(folder, "plugins: [{id: p, use: plugins/../plugins/p.so}]"), "p");
  BOOST_CHECK_EQUAL(confined(folder, "plugins: [{id: q, use: plugins/p.so, sandbox: false}]"),
                    "!q");
  BOOST_CHECK_EQUAL(confined(folder + "\nplugins: [{id: q, use: other.so, sandbox: false}]", entry),
                    "q");
  BOOST_CHECK_EQUAL(confined(folder, "plugins: [{id: q, use: other.so}]"), "!q p");
  BOOST_CHECK_EQUAL(confined(folder, "plugins: [{id: q, use: plugins/below/q.so}]"), "q p");
}

BOOST_FIXTURE_TEST_CASE(and_a_new_build_that_a_later_layer_gives_its_plugin, FolderScene) {
  const std::string entry = "plugins: [{id: p, use: new.so}]";
  BOOST_CHECK_EQUAL(confined(folder, entry), "p");
  BOOST_CHECK_EQUAL(confined(folder + "\n" + entry, ""), "!p");
  write_file(app, "plugin_folders: plugins");
  write_file(user, entry);
  BOOST_CHECK(!config_of(*this)->plugins.at(0).settings.isolated());
}

BOOST_FIXTURE_TEST_CASE(and_by_any_name, FolderScene, *skipped_if(!has_links, "it needs links")) {
  std::filesystem::create_directory_symlink(root / "plugins", root / "alias");
  std::filesystem::create_directory(root / "more");
  std::filesystem::create_symlink(library, root / "more/soft.so");
  std::filesystem::create_hard_link(library, root / "hard.so");
  BOOST_CHECK_EQUAL(confined(folder, "plugins: [{id: q, use: alias/p.so}]"), "q");
  BOOST_CHECK_EQUAL(confined(folder, "plugins: [{id: q, use: hard.so}]"), "q p");
  BOOST_CHECK_EQUAL(confined("plugin_folders: more", folder), "soft p");
  BOOST_CHECK_EQUAL(confined("plugin_folders: alias", folder), "p");
}

BOOST_FIXTURE_TEST_CASE(a_mistyped_folder_is_refused_if_it_restricts, FolderScene) {
  write_file(app, "plugin_folders: plugins");
  write_file(user, "plugin_folders: {path: plugnis, sandbox: true}");
  CHECK_CONTAINS(config_of(*this).error().reason, "does not exist, and may be meant to be");
  BOOST_CHECK_EQUAL(confined("plugin_folders: {path: plugin, sandbox: true, memory_limit: 1GiB}",
                             "plugins: [{id: q, use: plugins/p.so}]"),
                    "q");
  user = root / "elsewhere/user.yaml";
  write_file(app, "plugin_folders: plugins");
  write_file(user, "plugin_folders: {path: ./plugins/, sandbox: true}");
  CHECK_CONTAINS(config_of(*this).error().reason, "does not exist, and may be meant to be");
  write_file(user, "plugin_folders: {path: downloads, sandbox: true}");
  BOOST_CHECK(config_of(*this));
}

BOOST_AUTO_TEST_SUITE_END()
