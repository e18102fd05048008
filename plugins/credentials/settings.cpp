#include "settings.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "text/paths.hpp"

namespace bulkhead::credentials {
namespace {

constexpr const char* access_schema = R"({
  "type": ["object", "null"],
  "additionalProperties": {
    "type": ["object", "null"],
    "additionalProperties": false,
    "properties": {
      "read": {"type": ["array", "null"],
               "items": {"type": "string", "minLength": 1, "pattern": "^[^*]*[*]?$"}},
      "write": {"$ref": "#/properties/access/additionalProperties/properties/read"}
    }
  }
})";

Environment read_environment(View given) {
  if (given.string() == "first") {
    return Environment::ahead_of_file;
  }
  if (!given.is(BH_BOOL)) {
    throw bh::Exception(BH_ERROR_CONFIG, "`environment` must be true, false or first");
  }
  return given.bool_or(true) ? Environment::behind_file : Environment::unused;
}

} // namespace

void Config::fields(bh::Fields& field) {
  constexpr std::uint32_t longest = BH_FOREVER - 1;
  field.optional("file", file,
                 {.about = "Its path: from the home, or absolute, or after ~/.", .least = 1});
  field.optional("lock_timeout_ms", lock_timeout_ms,
                 {.about = "How long a write waits for the lock.", .most = longest});
  field.optional(
      "poll_ms", poll_ms,
      {.about = "How often it looks for edits from outside; 0 for never.", .most = longest});
  field.optional("environment", environment,
                 {.about = "Whether exported values count: behind the file, or first.",
                  .schema = R"({"enum": [true, false, "first"]})"});
  field.optional("allow_exposed", allow_exposed,
                 {.about = "Whether other users may have access to the file."});
  field.optional("tidy_at_boot", tidy_at_boot,
                 {.about = "Whether the boot removes a crashed writer's files."});
  field.optional("access", access,
                 {.about = "By a plugin's id, or *, the names that it may `read` and `write`.",
                  .schema = access_schema});
}

Settings read_settings(const Config& config, std::string_view home) {
  Settings settings{*expand_tilde(config.file),
                    config.lock_timeout_ms,
                    config.poll_ms,
                    read_environment(config.environment),
                    config.allow_exposed,
                    config.tidy_at_boot,
                    config.access ? *Access::from_config(*config.access) : Access()};
  if (!std::filesystem::path(settings.path).is_absolute()) {
    if (home.empty()) {
      throw bh::Exception(BH_ERROR_CONFIG, "the host has no home to keep credentials in",
                          "give it one, or set `file` to an absolute path");
    }
    settings.path = fmt::format("{}/{}", home, settings.path);
  }
  return settings;
}

} // namespace bulkhead::credentials
