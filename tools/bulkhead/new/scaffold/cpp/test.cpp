// The test host can also fake services, move the clock, and make the plugin's operations fail.
#include <bulkhead/cpp/testing.hpp>

#include <iostream>

BH_STATIC_PLUGIN_ENTRY(SCAFFOLD);

int main() try {
  const bh::TestHost host;
  host.add_plugin(bh_plugin_entry_SCAFFOLD());
  host.load("scaffold", bh::map({{"greeting", "Hi"}}));

  const bh::Value reply = *host.call("scaffold", "greet", bh::map({{"name", "Ada"}}));
  if (reply.string() != "Hi, Ada!") {
    std::cerr << "greet gave " << host.context().to_json(reply) << '\n';
    return 1;
  }
  return 0;
} catch (const bh::Exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
