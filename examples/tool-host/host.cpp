// A host for tools that others have written. It lists the tools in a folder while none of them
// runs. Then it makes the calls that it is given, and each tool starts at its first.
//
//   tool-host HOME FOLDER [SERVICE METHOD JSON]...
//   tool-host home tools primes list '{"from": 100}'
#include <bulkhead/bulkhead.hpp>

#include <iostream>
#include <span>

namespace {

// A tool's answer may have no end.
constexpr int most_items = 5;

// A tool's words could steer the terminal. As JSON they cannot.
std::string json(bh::View value) {
  return bh::Host::to_json(value);
}

void print_running_tools(const bh::Host& host) {
  bh::Value running = bh::list();
  for (const bh::View plugin : host.report()["plugins"].items()) {
    if (!plugin["pid"].is_null()) {
      running.push(plugin["id"]);
    }
  }
  std::cout << "running: " << json(running) << '\n';
}

// Each method of each tool, as {service, method}.
bh::Value list_methods(const bh::Host& host) {
  bh::Value methods = bh::list();
  for (const bh_member& tool : host.describe().members()) {
    for (const bh::View service : bh::View(tool.value)["provides"].items()) {
      for (const bh::View method : service["methods"].items()) {
        methods.push(bh::map({{"service", service["service"]}, {"method", method}}));
      }
    }
  }
  return methods;
}

// Null, which allows anything, if the method is not described.
bh::View schema_of_arguments(bh::View methods, std::string_view service, std::string_view name) {
  for (const bh::View each : methods.items()) {
    if (each["service"].string() == service && each["method"]["name"].string() == name) {
      return each["method"]["arguments"];
    }
  }
  return {};
}

bh::Task<> print_answer(const bh::ItemCall& call) {
  for (int count = 0; count < most_items; ++count) {
    const std::optional<bh::Value> item = *co_await call.next();
    if (!item) {
      const bh::Value reply = *co_await call.reply();
      std::cout << "reply: " << json(reply) << '\n';
      co_return;
    }
    std::cout << "item: " << json(*item) << '\n';
  }
  call.cancel();
  static_cast<void>(co_await call.reply());
  std::cout << "cancelled\n";
}

void run(const char* home, const char* folder, std::span<char*> calls) {
  const bh::Host host({.home = home});
  // The plugins of a folder are isolated.
  host.configure(
      bh::map({{"plugin_folders", bh::map({{"path", folder}, {"start", "on-demand"}})}}));
  if (host.boot() != BH_OUTCOME_READY) {
    std::cerr << host.report_text();
  }
  const bh::Value methods = list_methods(host);
  for (const bh::View method : methods.items()) {
    std::cout << json(method) << '\n';
  }
  print_running_tools(host);

  for (; !calls.empty(); calls = calls.subspan(3)) {
    const bh::Value arguments = *bh::Host::from_json(calls[2]);
    // The runtime would refuse a misfit too, but only after it has started the tool.
    const bh::View schema = schema_of_arguments(methods, calls[0], calls[1]);
    bh::Host::check_schema(schema, arguments, "arguments").check();
    const bh::ItemCall call(host.context(), calls[0], calls[1], arguments);
    host.wait(print_answer(call)).check();
    print_running_tools(host);
  }
}

} // namespace

int main(int count, char** arguments) try {
  if (count < 3 || count % 3 != 0) {
    std::cerr << "usage: tool-host HOME FOLDER [SERVICE METHOD JSON]...\n";
    return 2;
  }
  run(arguments[1], arguments[2], std::span(arguments, count).subspan(3));
  return 0;
} catch (const bh::Exception& failure) {
  std::cerr << failure.error().reason << '\n' << failure.error().fix << '\n';
  return 1;
}
