// Bad configs: each is refused with its place and its cause.
#include <boost/test/unit_test.hpp>

#include "config/layers.hpp"
#include "support/files.hpp"
#include "support/host.hpp"
#include "yaml/yaml.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(configs)

Result<Config> read_config_file(const char* path, const std::string& directory) {
  const bh_config_layer layer{0, 0, path, nullptr, nullptr};
  return read_layers({&layer, 1}, directory, false);
}

Result<Config> read_text(std::string_view text) {
  const TemporaryDirectory directory;
  write_file(directory / "app.yaml", text);
  return read_config_file("app.yaml", directory.path());
}

void check_refused(std::string_view text, std::initializer_list<std::string_view> parts) {
  const Result<Config> config = read_text(text);
  BOOST_REQUIRE_MESSAGE(!config, "accepted: " << text.substr(0, 200));
  BOOST_CHECK_EQUAL(config.status(), BH_ERROR_CONFIG);
  const std::string said = config.error().reason + "\n" + config.error().fix;
  for (const std::string_view part : parts) {
    BOOST_CHECK_MESSAGE(contains(said, part), "no `" << part << "` in: " << said);
  }
}

BOOST_AUTO_TEST_CASE(every_key_is_read) {
  const Config config = *read_text(R"(version: 1
descriptors: {ceiling: 512, host_headroom: 32}
on_required_failure: continue
watchdog: 3s
plugins:
  - id: a
    use: lib/a.so
    required: true
    disabled: true
    needs: [b, c]
    isolation: process
    fds: {reserve: 2, limit: 9}
    start_timeout: 2m
    stop_timeout: 250ms
    restart: on-failure
    max_restarts: 7
    restart_delay: 1s
    heartbeat_timeout: 4s
    memory_limit: 2GiB
    max_jobs: 3
    max_children: 5
    config: {answer: no}
)");
  BOOST_CHECK(config.ceiling == 512U && config.host_headroom == 32U);
  BOOST_CHECK(config.continue_on_required_failure && config.watchdog_ms == 3000);
  const auto& [id, settings, policy] = config.plugins.at(0);
  BOOST_CHECK(id == "a" && settings.path.size() > settings.use.size() && settings.isolated());
  BOOST_CHECK(settings.needs == std::vector<std::string>({"b", "c"}));
  BOOST_CHECK(settings.reserve == 2U && settings.limit == 9U);
  BOOST_CHECK(settings.heartbeat_timeout_ms == 4000 && settings.memory_limit == 2ULL << 30U);
  BOOST_CHECK(settings.max_jobs == 3 && settings.max_children == 5);
  BOOST_CHECK_EQUAL(settings.config["answer"].string(), "no");
  BOOST_CHECK(policy.required && policy.disabled && policy.restart == Restart::on_failure);
  BOOST_CHECK(policy.start_timeout_ms == 120'000 && policy.stop_timeout_ms == 250);
  BOOST_CHECK(policy.restart_limit() == 7 && policy.restart_delay_ms == 1000);
  BOOST_CHECK_EQUAL(policy.place, "app.yaml:6");
}

BOOST_AUTO_TEST_CASE(it_takes_what_people_type) {
  const Config config = *read_text(R"(x-shared: &shared {isolation: process, memory_limit: 512M}
plugins:
  - {<<: *shared, id: a, use: drill, needs: b, start_timeout: 1m30s, restart: always, x-owner: us}
  - {<<: *shared, id: b, use: drill, memory_limit: 1.5GiB, restart: always, max_restarts: 2}
)");
  const auto& [id, settings, policy] = config.plugins.at(0);
  BOOST_CHECK(settings.isolated() && settings.memory_limit == 512U << 20U);
  BOOST_CHECK(settings.needs == std::vector<std::string>{"b"});
  BOOST_CHECK(policy.start_timeout_ms == 90'000 && policy.restart_limit() == UINT32_MAX);
  BOOST_CHECK_EQUAL(config.plugins.at(1).settings.memory_limit, 1536U << 20U);
  BOOST_CHECK_EQUAL(config.plugins.at(1).policy.restart_limit(), 2);
}

BOOST_AUTO_TEST_CASE(no_word_is_suggested_that_is_not_near) {
  for (const char* text :
       {"plugins: []\ncolour: red", "plugins: [{id: a, use: drill, isolation: thread}]",
        "plugins: [{id: a, use: drill}, {id: search}]"}) {
    const Error error = read_text(text).error();
    BOOST_CHECK_MESSAGE(!contains(error.reason + error.fix, "nearest"), error.reason << error.fix);
  }
}

BOOST_AUTO_TEST_CASE(an_unknown_key_is_named_with_the_nearest_valid_one) {
  check_refused("plugins:\n  - id: a\n    use: drill\n    requierd: true\n",
                {"app.yaml:4:5", "`requierd`", "plugins[0]", "nearest valid key is `required`"});
  check_refused("plugin: []\n", {"app.yaml:1:1", "`plugin`", "`plugins`"});
  check_refused("plugins: [{id: a, use: drill, fds: {limt: 3}}]", {"`limt`", "`limit`"});
  check_refused("plugins: []\ndescriptors: {celing: 3}", {"app.yaml:2:", "`ceiling`"});
}

BOOST_AUTO_TEST_CASE(a_bad_value_is_named_with_what_it_should_be) {
  const auto entry = [](const std::string& more) {
    return "plugins:\n  - id: a\n    use: drill\n    " + more + "\n";
  };
  check_refused(entry("required: yes"), {"app.yaml:4:", "plugins[0].required", "`true` or"});
  check_refused(entry("start_timeout: 5"), {"start_timeout", "with its unit"});
  check_refused(entry("isolation: proces"), {"isolation", "nearest is `process`"});
  check_refused(entry("needs: {b: 1}"), {"needs must be a list", "`- `"});
  check_refused(entry("restart: yes"), {"`never`, `on-failure` or `always`"});
  check_refused(entry("fds: 8"), {"fds must be a map", "reserve, limit"});
  check_refused(entry("max_jobs: '4'"), {"without quotes"});
  check_refused(entry("memory_limit: 536870912"), {"with its unit", "512MiB"});
  check_refused("watchdog: false\nplugins: []", {"`off`"});
  check_refused("plugin_folders: [~ada/plugins]", {"app.yaml:1:18", "`~ada` is not expanded"});
  check_refused(entry("config: [1]"), {"config must be a map"});
  check_refused(entry("fds: {reserve: 9, limit: 2}"), {"reserve is above the limit"});
  check_refused(entry("fds: {limit: -1}"), {"limit must be a whole number"});
  check_refused(entry("memory_limit: 64MiB\n    isolation: none"), {"memory_limit: off"});
  check_refused("plugins: [{id: 7, use: drill}]", {"id must be a string", "quotes"});
  check_refused("plugins: [{id: '@host', use: drill}]", {"no `@`"});
  check_refused("version: 2\nplugins: []", {"version must be 1"});
}

BOOST_AUTO_TEST_CASE(what_is_missing_or_repeated_is_named) {
  check_refused("", {"has no `plugins`"});
  check_refused("- a\n", {"must be a map"});
  check_refused("plugins: [{id: a}]", {"plugins[0] has no `use`"});
  check_refused("plugins: [{use: drill}]", {"plugins[0] has no `id`"});
  check_refused("plugins:\n- {id: a, use: drill}\n- {id: a, use: drill}", {":3:", "repeats `a`"});
  check_refused("plugins: [", {"app.yaml:1:"});
  BOOST_CHECK(contains(read_config_file("no/such.yaml", "").error().reason, "such.yaml"));
}

BOOST_AUTO_TEST_CASE(size_depth_and_aliases_have_limits) {
  check_refused("plugins: []\n#" + std::string(yaml_max_bytes, 'x'), {"MiB"});
  check_refused("plugins: " + std::string(100'000, '['), {"deep"});
  std::string laughs = "plugins: []\na0: &a0 [1, 1, 1, 1, 1, 1, 1, 1]\n";
  for (int level = 1; level < 30; ++level) {
    const std::string name = "a" + std::to_string(level);
    const std::string alias = "*a" + std::to_string(level - 1);
    laughs.append(name).append(": &").append(name).append(" [").append(alias);
    laughs.append(", ").append(alias).append(", ").append(alias).append("]\n");
  }
  check_refused(laughs, {"alias"});
}

BOOST_AUTO_TEST_CASE(the_report_exists_although_the_config_is_bad) {
  TestHost host;
  BOOST_CHECK_THROW(host.configure(yaml("plugins: [{id: a, usee: drill}]")), bh::Exception);
  BOOST_CHECK_THROW(host.start(), bh::Exception);
  const Value report = host.report();
  BOOST_CHECK_EQUAL(report["outcome"].string(), "failed");
  BOOST_CHECK_EQUAL(report["cause"]["code"].string(), "config_invalid");
  BOOST_CHECK(contains(host.report_text(), "nearest valid key is `use`"));
  BOOST_CHECK_EQUAL(host.boot_yaml("plugins: [{id: a, use: drill}]"), BH_OUTCOME_READY);
}

BOOST_AUTO_TEST_SUITE_END()
