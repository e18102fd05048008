// A method gets only the arguments and items that fit what it has declared.
#include <boost/test/unit_test.hpp>
#include <bulkhead/cpp/items.hpp>
#include <fmt/format.h>

#include <tuple>

#include "boot/scripts.hpp"
#include "plugins/paths.hpp"
#include "support/allocations.hpp"
#include "support/echo.hpp"
#include "support/program.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(enforced_schemas)

constexpr const char* ways_to_run[] = {"isolation: none", "isolation: process",
                                       "isolation: process, start: on-demand"};

std::string strict_config(std::string_view keys) {
  return fmt::format("plugins: [{{id: strict, use: '{}', {}}}]", test_binary("strict"), keys);
}

struct StrictHost : TestHost {
  explicit StrictHost(std::string_view keys) {
    BOOST_REQUIRE_EQUAL(boot_yaml(strict_config(keys)), BH_OUTCOME_READY);
  }

  // The reply as JSON, or the error.
  static std::string outcome_of(const bh::Result<bh::Value>& reply) {
    return reply ? to_json(*reply)
                 : fmt::format("{}: {}", bh_status_name(reply.status()), reply.error().reason);
  }
  [[nodiscard]] std::string ask(const std::string& method, std::string_view arguments) const {
    return outcome_of(call("strict", method, yaml(arguments)));
  }
};

bh::Task<> send_each(const bh::ItemCall& stream, bh::View items) {
  for (const bh::View item : items.items()) {
    static_cast<void>(co_await stream.send(item));
  }
  stream.finish();
}

BOOST_AUTO_TEST_CASE(a_misfit_fails_its_call_and_never_reaches_the_method) {
  for (const char* const keys : ways_to_run) {
    BOOST_TEST_CONTEXT(keys) {
      const StrictHost host(keys);
      BOOST_CHECK_EQUAL(host.ask("purge", "dry_run: 'true'"),
                        "argument: arguments.dry_run must be `true` or `false`, and is a string");
      BOOST_CHECK_EQUAL(
          host.ask("purge", "dryrun: true"),
          "argument: arguments.dryrun is an unknown key; the nearest valid key is `dry_run`");
      BOOST_CHECK_EQUAL(host.ask("purge", "null"), "argument: arguments has no `dry_run`");
      BOOST_CHECK_EQUAL(host.outcome_of(host.call(
                            "strict", "purge", bh::map({{"dry_run", true}, {"dry_run", false}}))),
                        "argument: arguments.dry_run is given twice");
      BOOST_CHECK_EQUAL(host.ask("calls", "null"), "0");
      BOOST_CHECK_EQUAL(host.ask("purge", "dry_run: true"), R"({"dry_run":true})");
      BOOST_CHECK_EQUAL(host.ask("calls", "anything"), "1");
      BOOST_CHECK_EQUAL(host.state("strict"), "active");
    }
  }
}

BOOST_AUTO_TEST_CASE(a_plugins_call_to_itself_is_checked_too) {
  for (const char* const keys : ways_to_run) {
    CHECK_CONTAINS(StrictHost(keys).ask("forward", "dry_run: 1"),
                   "argument: arguments.dry_run must");
  }
}

BOOST_AUTO_TEST_CASE(a_call_that_was_held_over_a_restart_is_checked) {
  for (const char* const keys :
       {"hold_calls: 1m, isolation: none", "hold_calls: 1m, isolation: process"}) {
    const StrictHost host(keys);
    BOOST_CHECK_EQUAL(host.ask("purge", "dry_run: true"), R"({"dry_run":true})");
    host.restart("strict");
    CHECK_CONTAINS(host.ask("purge", "dry_run: 1"), "argument: arguments.dry_run must");
    BOOST_CHECK_EQUAL(host.ask("calls", "null"), "0");
  }
}

BOOST_AUTO_TEST_CASE(no_arguments_are_an_empty_map_unless_the_schema_names_null) {
  const StrictHost host("isolation: none");
  BOOST_CHECK_EQUAL(host.ask("optional", "null"), "null");
  BOOST_CHECK_EQUAL(host.ask("optional", "{}"), "argument: arguments has no `name`");
  BOOST_CHECK_EQUAL(host.ask("numbers", "null"), "null");
}

BOOST_AUTO_TEST_CASE(a_whole_double_arrives_as_the_integer_that_was_declared) {
  for (const char* const keys : ways_to_run) {
    const StrictHost host(keys);
    BOOST_CHECK_EQUAL(host.ask("numbers", "{limit: 5.0, level: 2.0, ratio: 5.0}"),
                      R"({"limit":5,"level":2,"ratio":5.0})");
    BOOST_CHECK_EQUAL(StrictHost(std::string(keys) + ", config: {calls: 7.0}").ask("calls", "null"),
                      "7");
    BOOST_CHECK_EQUAL(host.ask("numbers", "either: 5.0"), R"({"either":5.0})");
    CHECK_CONTAINS(host.ask("numbers", "limit: 1e19"), "arguments.limit must be a whole number");
  }
}

BOOST_AUTO_TEST_CASE(an_item_that_does_not_fit_ends_the_call_before_its_items_are_finished) {
  for (const char* const keys : ways_to_run) {
    BOOST_TEST_CONTEXT(keys) {
      const StrictHost host(keys);
      const auto send = [&](std::string_view items) {
        const bh::Value list = yaml(items);
        const bh::ItemCall stream(host.context(), "strict", "add", {}, BH_REQUEST_SENDS_ITEMS);
        static_cast<void>(host.wait(send_each(stream, list)));
        return host.outcome_of(host.wait(stream.reply()));
      };
      BOOST_CHECK_EQUAL(send("[1, 2.0]"), "3");
      BOOST_CHECK_EQUAL(send("[10, secret, 100]"),
                        "argument: item must be a whole number, and is a string");
      host.wait_for([&] { return host.ask("abandoned", "null") == "1"; });
      BOOST_CHECK_EQUAL(send("[]"), "13");
    }
  }
}

BOOST_AUTO_TEST_CASE(a_check_that_takes_too_long_fails_only_its_call) {
  for (const char* const keys : ways_to_run) {
    const StrictHost host(keys);
    CHECK_CONTAINS(host.ask("endless", "1"), "too_large: the arguments cannot be checked");
    BOOST_CHECK_EQUAL(host.ask("calls", "null"), "0");
  }
}

BOOST_AUTO_TEST_CASE(the_commands_calls_are_checked_and_change_no_value) {
  const TemporaryDirectory home;
  const std::string config = home / "config.yaml";
  write_file(config, strict_config("isolation: none"));
  const auto try_each = [&](const std::string& first, const std::string& second) {
    for (const auto& [method, json, complaint] :
         {std::tuple("purge", R"({"dry_run": "true"})", "arguments.dry_run must be `true` or"),
          {"echo", "18446744073709551615", "does not fit 64 bits"},
          {"name", "null", "is a string that is not UTF-8"},
          {"name", "true", "is a string that is not UTF-8"}}) {
      const Ended ended =
          run_command({first, second, "strict", method, json, "--home", home.path()});
      BOOST_CHECK_NE(ended.status, 0);
      BOOST_CHECK_EQUAL(ended.out, "");
      CHECK_CONTAINS(ended.err, complaint);
    }
  };
  try_each("call", config);
  const Program daemon(command_line({"boot", config, "--home", home.path()}));
  eventually([&] {
    return run_command({"ctl", "call", "strict", "calls", "--home", home.path()}).status == 0;
  });
  try_each("ctl", "call");
}

BOOST_AUTO_TEST_CASE(a_service_of_the_hosts_is_checked_too) {
  bh_method method{};
  method.size = sizeof method;
  method.name = "count";
  method.arguments = R"({"type": "nothing"})";
  const bh_method* const methods[] = {&method, nullptr};
  bh_service service = **echo_plugin()->provides;
  service.methods = methods;
  service.serve = [](void*, const bh_context* context, const bh_request* request) {
    context->reply(context, request->handle, nullptr);
  };
  TestHost host;
  const auto provide = [&] {
    return bh::Host::attempt(bh_runtime_provide, host.raw(), &service, nullptr);
  };
  CHECK_CONTAINS(provide().error().reason, "the `arguments` schema of echo.count is invalid");
  method.arguments = R"({"type": "integer"})";
  provide().check();
  host.boot_yaml("plugins: []");
  BOOST_CHECK_EQUAL(host.call("echo", "count", bh::Value(1)).status(), BH_OK);
  BOOST_CHECK_EQUAL(host.call("echo", "count").error().reason,
                    "arguments must be a whole number, and is null");
}

BOOST_AUTO_TEST_CASE(a_checked_call_allocates_nothing) {
  for (const char* const schema :
       {person_schema,
        R"({"properties": {"name": {"anyOf": [{"type": "null"}, {"pattern": "^(?=A)(\\w|-)+$"}]},
            "age": {"$ref": "#/$defs/age"}}, "$defs": {"age": {"enum": [35, 36]}},
            "unevaluatedProperties": false})"}) {
    const CheckedEcho plugin(schema);
    const bh::Host host;
    host.add_plugin(plugin.raw());
    host.configure(yaml("plugins: [{id: echo, use: echo}]"));
    host.boot();
    BOOST_CHECK_EQUAL(host.call("echo", "echo", yaml("age: x")).status(), BH_ERROR_ARGUMENT);
    const bh::Value arguments = yaml("{name: Ada, age: 36}");
    call_echo(host, arguments, 10);
    const std::uint64_t before = allocations();
    call_echo(host, arguments, 1000);
    BOOST_CHECK_EQUAL(allocations() - before, 0U);
  }
}

BOOST_AUTO_TEST_SUITE_END()
