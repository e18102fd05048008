// The table of config keys, and all that it drives.
#include <boost/test/unit_test.hpp>

#include <filesystem>

#include "config/keys.hpp"
#include "config/layers.hpp"
#include "os/library.hpp"
#include "plugins/paths.hpp"
#include "support/files.hpp"
#include "support/host.hpp"
#include "value/json.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(config_keys)

PluginConfig entry_from(bh::View value) {
  PluginConfig plugin;
  entry_keys().read({value, nullptr, {}}, {}, plugin);
  return plugin;
}

// A value that the key's schema allows and that is not its default. It is made from the schema, so
// that a new key is covered without a change here.
bh::Value unusual_value(bh::View key) {
  const std::string_view type =
      key["type"].is(BH_LIST) ? key["type"].at(0).string() : key["type"].string();
  if (key["examples"].is(BH_LIST)) {
    return key["examples"].at(0);
  }
  if (key["enum"].is(BH_LIST)) {
    return key["enum"].at(key["enum"].at(0) == key["default"] ? 1 : 0);
  }
  if (type == "object") {
    bh::Value map = key["properties"].is_null() ? bh::map({{"own", "one"}}) : bh::map();
    for (const auto& [name, child] : key["properties"].members()) {
      map.add(bh::View(name).string(), unusual_value(child));
    }
    return map;
  }
  if (type == "boolean") {
    return !key["default"].bool_or(false);
  }
  if (type == "integer") {
    return key["default"].integer_or(key["minimum"].integer_or(0)) + 1;
  }
  if (type == "array") {
    return bh::list({"one"});
  }
  if (contains(key["pattern"].string(), "{64}")) {
    return std::string(64, 'a');
  }
  return contains(key["pattern"].string(), "ytes") ? "2097153B" : "1234ms";
}

BOOST_AUTO_TEST_CASE(a_helper_gets_every_key_as_the_host_read_it) {
  bh::Value library = unusual_value(entry_keys().schema());
  bh::Value program = library;
  library.set("run", nullptr);
  program.set("use", nullptr).set("run", bh::list({"one", "two"}));
  for (const bh::Value& given : {library, program}) {
    const PluginConfig in_host = entry_from(given);
    BOOST_CHECK_EQUAL(entry_keys().write(in_host), given);
    BOOST_CHECK(entry_from(entry_keys().write(in_host)).settings == in_host.settings);
  }
}

BOOST_AUTO_TEST_CASE(a_helper_gets_the_defaults_too) {
  const PluginConfig in_host = entry_from(yaml("{id: a, use: drill}"));
  BOOST_CHECK(entry_from(entry_keys().write(in_host)).settings == in_host.settings);
}

Result<Config> config_from(const std::string& directory, std::initializer_list<const char*> texts) {
  std::deque<bh::Value> values;
  std::vector<bh_config_layer> layers;
  for (const char* const text : texts) {
    layers.emplace_back().value = values.emplace_back(yaml(text)).raw();
  }
  return read_layers(layers, directory, false);
}

BOOST_AUTO_TEST_CASE(a_folder_gives_defaults_to_its_own_plugins) {
  const TemporaryDirectory root;
  for (const char* const name : {"one/a", "one/b", "two/c"}) {
    std::filesystem::create_directories(root / std::string(name, 3));
    write_file(root / (name + std::string(os::library_suffix)),
               read_file(test_binary("responder")));
  }
  const Config config =
      *config_from(root.path(), {"{plugin_folders: [{path: one, max_jobs: 7, config: {x: 1}}, two],"
                                 " plugins: [{id: b, max_jobs: 9}]}",
                                 "plugin_folders: {path: one/, config: {y: 2}}"});
  std::string seen;
  for (const PluginConfig& plugin : config.plugins) {
    seen += plugin.id + std::to_string(plugin.settings.max_jobs) +
            std::to_string(plugin.settings.config.size()) + " ";
  }
  BOOST_CHECK_EQUAL(seen, "a72 b92 c40 ");
}

BOOST_AUTO_TEST_CASE(a_mistake_in_the_defaults_shows_even_without_the_folder) {
  const TemporaryDirectory root;
  for (const auto& [text, complaint] :
       {std::pair("plugin_folders: [{path: x, use: y}]", "unknown key `use` in plugin_folders[0]"),
        {"plugin_folders: [{max_jobs: 1}]", "plugin_folders[0] has no `path`"},
        {"plugin_folders: [{path: x, max_jobs: 0}]", "plugin_folders[0].max_jobs must be"}}) {
    BOOST_CHECK(contains(config_from(root.path(), {text}).error().reason, complaint));
  }
}

BOOST_AUTO_TEST_CASE(the_published_schema_is_the_one_that_the_table_makes) {
  const std::string published = source("schemas/config.schema.json");
  if (*parse_json(read_file(published)) != config_schema()) {
    const std::string made = built("config.schema.json");
    write_file(made, write_json(config_schema(), true) + "\n");
    BOOST_FAIL("the table of keys has changed. Run: cp " << made << " " << published);
  }
  BOOST_CHECK_EQUAL(config_schema()["properties"]["watchdog"]["default"].string(), "2s");
}

BOOST_AUTO_TEST_SUITE_END()
