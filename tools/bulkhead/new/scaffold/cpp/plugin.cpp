// Each other header of bulkhead/cpp/ brings one extension, such as fs.hpp. bulkhead.hpp brings all.
#include <bulkhead/cpp/plugin.hpp>

namespace {

// The schema of a method's arguments follows from their struct, and the runtime enforces it.
struct Visitor {
  std::optional<std::string> name;
  BH_FIELDS(name)
};

// One library may serve several entries of a config, so all state lives here.
class Plugin {
public:
  struct Config {
    std::string greeting = "Hello";
    void fields(bh::Fields& field) { field.optional("greeting", greeting); }
  };

  Plugin(bh::Context /*context*/, Config config) : config_(std::move(config)) {}

  static bh::Methods<Plugin> methods() {
    return {{.name = "greet", .handler = &Plugin::greet, .summary = "Greets someone by name."}};
  }

private:
  // A method that has to wait returns a bh::Task, and uses `co_await`.
  [[nodiscard]] std::string greet(const Visitor& visitor) const {
    return config_.greeting + ", " + visitor.name.value_or("stranger") + "!";
  }

  Config config_;
};

} // namespace

BH_PLUGIN_ENTRY(SCAFFOLD) {
  static const bh::Manifest<Plugin> manifest({.id = "scaffold",
                                              .version = "0.1.0",
                                              .provides = {{"scaffold", 1}},
                                              .summary = "Greets people."});
  return manifest.raw();
}
