// The schemas of the bundled plugins, against the plugins themselves.
#include <boost/test/unit_test.hpp>

#include <set>

#include "boot/scripts.hpp"
#include "support/files.hpp"

#include "../../abi/edge.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(bundled_descriptions)

// Asks a plugin's own `create`, which the runtime would not reach with a config that its schema
// refuses.
class BundledPlugin {
public:
  explicit BundledPlugin(const std::string& name)
      : schema((*bh::Host::describe_plugin(name))["config"]),
        manifest_(**host_.raw()->catalog().find(name)) {}

  [[nodiscard]] bh::Result<> create(bh::View config) const {
    void* self = nullptr;
    bh_error error;
    if (manifest_.create(host_.context().raw(), config.raw(), &self, &error) != BH_OK) {
      return bh::Error::from(error);
    }
    manifest_.destroy(self);
    return {};
  }

  const bh::Value schema;

private:
  TemporaryDirectory home_;
  TestHost host_{{.home = home_.path(), .flags = BH_HOST_NO_STORED_REPORT}};
  bulkhead::Manifest manifest_;
};

constexpr const char* bundled_names[] = {"credentials", "drill", "metrics", "sentinel",
                                         "session-cache"};

// Values of every kind that some setting takes, and those at the edges of this one.
bh::Value candidates_for(bh::View property) {
  bh::Value values = yaml(R"([null, true, false, -1, 0, 1, 7, 1.5, 4294967295, '', x, /a/b, first,
    ok, fail, hang, block, crash, exit, leak, [], [1], [title], {}, {a: /b}, {a: b}, {id: /b},
    {a: {}}, {a: {read: [A_*, '*'], write: []}}, {a: {read: [a*b]}}, {a: {run: []}}])");
  for (const char* const edge : {"minimum", "maximum"}) {
    for (const int step : {-1, 0, 1}) {
      values.push(property[edge].integer_or(0) + step);
    }
  }
  return values;
}

BOOST_AUTO_TEST_CASE(a_schema_and_its_plugin_agree_on_each_setting) {
  for (const char* const name : bundled_names) {
    const BundledPlugin plugin(name);
    for (const auto& [key, property] : plugin.schema["properties"].members()) {
      const std::string_view setting = bh::View(key).string();
      if (const bh_value* const usual = bh::View(property).find("default")) {
        BOOST_CHECK_MESSAGE(plugin.create(bh::map({{setting, bh::View(usual)}})), setting);
      }
      for (const bh::View value : candidates_for(property).items()) {
        const bh::Value config = bh::map({{setting, value}});
        const bool allowed = static_cast<bool>(bh::Host::check_schema(plugin.schema, config));
        BOOST_CHECK_MESSAGE(allowed == static_cast<bool>(plugin.create(config)),
                            name << " " << config << (allowed ? " passes" : " fails")
                                 << " the schema, and not the plugin");
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(each_refuses_an_unknown_key) {
  for (const std::string name : bundled_names) {
    TestHost host;
    host.boot_yaml("plugins: [{id: a, use: " + name + ", config: {unknown: 1}}]");
    CHECK_CONTAINS(cause_of(host, "a"), "config_invalid");
    CHECK_CONTAINS(cause_of(host, "a"), "unknown");
  }
}

BOOST_AUTO_TEST_CASE(each_method_succeeds_and_keeps_to_its_schemas) {
  const TemporaryDirectory home;
  TestHost host({.home = home.path(), .flags = BH_HOST_NO_STORED_REPORT});
  host.boot_yaml(
      "plugins: [{id: credentials, use: credentials}, {id: sessions, use: session-cache}]");
  for (const auto& [service, script] :
       {std::pair("credentials", R"([set, {name: A_KEY, value: secret}, flatten, {},
          get, {name: A_KEY}, create, {name: a/b, value: {kind: api-key, key: secret}}, list, {},
          get, {name: a/b}, compare_and_set, {name: A_KEY, expected: secret, value: null},
          unset, {name: a/b}, begin_update, {name: A_KEY}, commit_update, {update: 1, value: other},
          begin_update, {name: A_KEY}, cancel_update, {update: 1}])"),
        {"sessions", R"([put, {id: a, record: {version: 7, record: {identity: {createdAt: 1}}}},
          get, {id: a}, list, {all: true, wait: true}, stats, {}, prune, {damaged: true},
          restore, {}, delete, {id: a}])"}}) {
    const bh::Value methods = host.describe(service)["provides"].at(0)["methods"];
    const bh::Value steps = yaml(script);
    std::set<std::string> called;
    bh::Value reply;
    for (std::size_t step = 0; step < steps.size(); step += 2) {
      const std::string name(steps.at(step).string());
      const auto method = std::ranges::find(methods.items(), name,
                                            [](bh::View each) { return each["name"].string(); });
      BOOST_REQUIRE(method != methods.items().end());
      const bh::View described = *method;
      BOOST_TEST_CONTEXT(service << "." << name) {
        BOOST_CHECK(described["summary"].size() != 0 && !described["arguments"].is_null() &&
                    !described["reply"].is_null());
        bh::Value arguments = steps.at(step + 1);
        if (!arguments["update"].is_null()) {
          arguments.set("update", reply["update"]); // the one that has just been begun
        }
        bh::Host::check_schema(described["arguments"], arguments).check();
        reply = *host.call(service, name, arguments);
        bh::Host::check_schema(described["reply"], reply).check();
      }
      called.insert(name);
    }
    BOOST_CHECK_EQUAL(called.size(), methods.size());
  }
}

BOOST_AUTO_TEST_CASE(each_method_takes_all_that_its_page_allows) {
  const TemporaryDirectory home;
  TestHost host({.home = home.path(), .flags = BH_HOST_NO_STORED_REPORT});
  host.boot_yaml(
      "plugins: [{id: credentials, use: credentials}, {id: sessions, use: session-cache}]");
  for (const auto& [service, script] :
       {std::pair("credentials", R"([list, null, flatten, null,
          compare_and_set, {name: a/b, expected: null, value: {kind: grant, payload: [1.5, null]}},
          begin_update, {name: A_KEY, hold_ms: null}])"),
        {"sessions",
         R"([list, null, list, {cursor: null, limit: null, all: null, wait: null}, stats, null,
          list, {limit: 1000, cursor: '', wait: false},
          prune, {dry_run: true, force: true, damaged: false}, restore, null,
          restore, {ids: null}, restore, {ids: [a]}])"}}) {
    const bh::Value steps = yaml(script);
    for (std::size_t step = 0; step < steps.size(); step += 2) {
      const std::string method(steps.at(step).string());
      BOOST_CHECK_MESSAGE(host.call(service, method, steps.at(step + 1)).status() !=
                              BH_ERROR_ARGUMENT,
                          method << " " << steps.at(step + 1));
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
