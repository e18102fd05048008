#include <bulkhead/bulkhead.hpp>

namespace {

constexpr const char* config_schema = R"({
  "additionalProperties": false,
  "properties": {"greeting": {"type": "string", "default": "Hello"}}
})";

// One library may serve several entries of a config, so all state lives here.
class Plugin {
public:
  Plugin(bh::Context /*context*/, bh::View config)
      : greeting_(config["greeting"].string_or("Hello")) {}

  static bh::Methods<Plugin> methods() {
    return {{.name = "greet",
             .handler = &Plugin::greet,
             .summary = "Greets someone by name.",
             .arguments = R"({"type": "object", "properties": {"name": {"type": "string"}}})",
             .reply = R"({"type": "string"})"}};
  }

private:
  // A method that has to wait returns a bh::Task, and uses `co_await`.
  [[nodiscard]] std::string greet(const bh::Call& call) const {
    return greeting_ + ", " + std::string(call.arguments["name"].string_or("stranger")) + "!";
  }

  std::string greeting_;
};

} // namespace

BH_PLUGIN_ENTRY(SCAFFOLD) {
  static const bh::Manifest<Plugin> manifest({.id = "scaffold",
                                              .version = "0.1.0",
                                              .provides = {{"scaffold", 1}},
                                              .summary = "Greets people.",
                                              .config_schema = config_schema});
  return manifest.raw();
}
