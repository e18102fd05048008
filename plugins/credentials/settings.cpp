#include "settings.hpp"

#include <bulkhead/cpp/settings.hpp>
#include <fmt/format.h>

#include <filesystem>

#include "text/paths.hpp"

namespace bulkhead::credentials {
namespace {

Environment read_environment(bh::SettingsReader& read) {
  const View given = read.value("environment", bh_bool(1));
  if (given.string() == "first") {
    return Environment::ahead_of_file;
  }
  if (!given.is(BH_BOOL)) {
    read.reject("environment", "true, false or first");
  }
  return given.bool_or(true) ? Environment::behind_file : Environment::unused;
}

} // namespace

const char* const settings_schema = R"({
  "type": "object",
  "additionalProperties": false,
  "properties": {
    "file": {"type": "string", "minLength": 1, "default": ".credentials.yaml",
             "description": "Its path: from the home, or absolute, or after ~/."},
    "lock_timeout_ms": {"type": "integer", "minimum": 0, "maximum": 4294967294, "default": 30000,
                        "description": "How long a write waits for the lock."},
    "poll_ms": {"type": "integer", "minimum": 0, "maximum": 4294967294, "default": 500,
                "description": "How often it looks for edits from outside; 0 for never."},
    "environment": {"enum": [true, false, "first"], "default": true,
                    "description": "Whether exported values count: behind the file, or first."},
    "allow_exposed": {"type": "boolean", "default": false,
                      "description": "Whether other users may have access to the file."},
    "tidy_at_boot": {"type": "boolean", "default": true,
                     "description": "Whether the boot removes a crashed writer's files."},
    "access": {
      "type": ["object", "null"],
      "description": "By a plugin's id, or *, the names that it may `read` and `write`.",
      "additionalProperties": {
        "type": ["object", "null"],
        "additionalProperties": false,
        "properties": {"read": {"$ref": "#/$defs/names"}, "write": {"$ref": "#/$defs/names"}}
      }
    }
  },
  "$defs": {
    "names": {"type": ["array", "null"],
              "items": {"type": "string", "minLength": 1, "pattern": "^[^*]*[*]?$"}}
  }
})";

Settings read_settings(View config, std::string_view home) {
  Settings settings;
  bh::SettingsReader::read_config(config, [&](bh::SettingsReader& read) {
    settings.path = *expand_tilde(read.text("file", ".credentials.yaml"));
    if (settings.path.empty()) {
      read.reject("file", "a path");
    }
    settings.lock_timeout_ms = read.number("lock_timeout_ms", 30'000, 0, BH_FOREVER - 1);
    settings.poll_ms = read.number("poll_ms", 500, 0, BH_FOREVER - 1);
    settings.environment = read_environment(read);
    settings.allow_exposed = read.flag("allow_exposed", false);
    settings.tidy_at_boot = read.flag("tidy_at_boot", true);
    if (const View rules = read.value("access"); config.find("access") != nullptr) {
      settings.access = *Access::from_config(rules);
    }
  });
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
