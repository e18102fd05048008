#include "session-cache/settings.hpp"

#include <bulkhead/cpp/settings.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "session-cache/files/stable_hash.hpp"
#include "text/paths.hpp"

namespace bulkhead::sessions {
namespace {

using bh::SettingsReader;

constexpr std::string_view default_records = "storages/session_projcache/sessions";
constexpr std::size_t max_fields = 12; // so that a full page always fits in a value
constexpr std::uint32_t day_ms = 86'400'000;

std::string absolute_path(const SettingsReader& read, std::string_view key, View given,
                          std::string_view home) {
  const std::string expanded = *expand_tilde(given.string());
  std::string_view text = expanded;
  text = text.substr(0, text.find_last_not_of('/') + 1);
  if (text.empty() || text.find('\0') != text.npos) {
    read.reject(key, "a path");
  }
  const bool absolute = text[0] == '/' || text[0] == '\\' || text.substr(1).starts_with(':');
  return absolute ? std::string(text) : fmt::format("{}/{}", home, text);
}

void read_paths(SettingsReader& read, std::string_view home, Settings& settings) {
  const View records = read.value("records", bh_string(default_records.data()));
  settings.records = absolute_path(read, "records", records, home);
  settings.state = fmt::format("{}/.bulkhead/sessions", home);
  if (records.string() != default_records) {
    settings.state += fmt::format("-{:016x}", stable_hash(records.string()));
  }
  if (const View store = read.value("store", bh_string("sessions"));
      !store.is_null() && store.bool_or(true)) {
    settings.store = absolute_path(read, "store", store, home);
  }
  if (const View file = read.value("single_file", bh_string("storages/session_projcache.json"));
      !file.is_null()) {
    settings.single_file = absolute_path(read, "single_file", file, home);
  }
}

Pointer parse_pointer(const SettingsReader& read, std::string_view key, View value) {
  const std::string_view text = value.string();
  if (!text.starts_with('/')) {
    read.reject(key, "a JSON Pointer, such as /record/title");
  }
  Pointer steps;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '/') {
      steps.emplace_back();
    } else if (text[at] != '~') {
      steps.back() += text[at];
    } else if (++at < text.size() && (text[at] == '0' || text[at] == '1')) {
      steps.back() += text[at] == '0' ? '~' : '/';
    } else {
      read.reject(key, "a JSON Pointer, in which ~ is followed by 0 or 1");
    }
  }
  return steps;
}

std::vector<std::int64_t> read_stamps(SettingsReader& read) {
  const Value usual = bh::list({3, 4, 5, 6, 7});
  const View given = read.value("stamps", usual);
  std::vector<std::int64_t> stamps;
  for (const View item : given.items()) {
    if (item.is(BH_INTEGER)) {
      stamps.push_back(item.integer_or(0));
    }
  }
  if (stamps.empty() || stamps.size() != given.size()) {
    read.reject("stamps", "a list of whole numbers");
  }
  return stamps;
}

// Sets `flag` in each field that the list at `key` names. Its default may name fields that the
// config has replaced.
void mark_fields(SettingsReader& read, std::string_view key, View usual, std::vector<Field>& fields,
                 bool Field::*flag) {
  const View names = read.value(key, usual);
  bool valid = names.is(BH_LIST);
  for (const View name : names.items()) {
    if (const auto field = std::ranges::find(fields, name.string(), &Field::name);
        field != fields.end()) {
      *field.*flag = true;
    } else if (read.has(key)) {
      valid = false;
    }
  }
  if (!valid) {
    read.reject(key, "a list of names from `fields`");
  }
}

std::vector<Field> read_fields(SettingsReader& read, View pointers) {
  if (!pointers.is(BH_MAP) || pointers.size() > max_fields) {
    read.reject("fields", fmt::format("a map of at most {} names to pointers", max_fields));
  }
  std::vector<Field> fields;
  for (const bh_member& member : pointers.members()) {
    const std::string name(View(member.key).string());
    if (name == "id" || name == "orphan") {
      read.reject("fields", "without `id` and `orphan`, which every summary has");
    }
    fields.push_back({name, parse_pointer(read, "fields." + name, member.value)});
  }
  mark_fields(read, "required", bh::list({"created_at"}), fields, &Field::required);
  mark_fields(read, "order_by", bh::list({"created_at", "last_prompt_at"}), fields, &Field::orders);
  return fields;
}

// Reads the keys that say how a record is summarised, and makes their fingerprint.
void read_summary_rules(SettingsReader& read, Settings& settings) {
  const View stamp = read.value("stamp", bh_string("/version"));
  if (!stamp.is_null()) {
    settings.stamp = parse_pointer(read, "stamp", stamp);
  }
  settings.stamps = read_stamps(read);
  const Value usual =
      bh::map({{"title", "/record/rows/title/val"},
               {"cwd", "/record/identity/cwd"},
               {"created_at", "/record/identity/createdAt"},
               {"last_prompt_at", "/record/rows/sessionListMetadata/val/lastPromptAt"}});
  const View pointers = read.value("fields", usual);
  settings.fields = read_fields(read, pointers);

  std::string text = fmt::format("{}\n", stamp.string());
  for (const std::int64_t accepted : settings.stamps) {
    text += fmt::format("{},", accepted);
  }
  for (const Field& field : settings.fields) {
    const std::string_view pointer = pointers[field.name].string();
    text += fmt::format("\n{} {} {} {}", field.required, field.orders, pointer.size(), pointer);
  }
  settings.fingerprint = stable_hash(text);
}

} // namespace

const char* const settings_schema = R"({
  "type": "object",
  "additionalProperties": false,
  "properties": {
    "records": {"type": "string", "minLength": 1, "default": "storages/session_projcache/sessions",
                "description": "The directory of records. Paths are relative to the home."},
    "store": {"anyOf": [{"type": "string", "minLength": 1}, {"enum": [null, false]}],
              "default": "sessions", "description": "The session store, if there is one."},
    "single_file": {"type": ["string", "null"], "minLength": 1,
                    "default": "storages/session_projcache.json",
                    "description": "The older layout."},
    "stamp": {"type": ["string", "null"], "pattern": "^/", "default": "/version",
              "description": "A JSON Pointer to the version stamp."},
    "stamps": {"type": "array", "minItems": 1, "items": {"type": "integer"},
               "default": [3, 4, 5, 6, 7], "description": "The stamps that are accepted."},
    "fields": {"type": "object", "maxProperties": 12,
               "propertyNames": {"not": {"enum": ["id", "orphan"]}},
               "additionalProperties": {"type": "string", "pattern": "^/"},
               "description": "The names in a summary, each with a JSON Pointer."},
    "required": {"type": "array", "items": {"type": "string"}, "default": ["created_at"],
                 "description": "The fields that must not be null."},
    "order_by": {"type": "array", "items": {"type": "string"},
                 "default": ["created_at", "last_prompt_at"],
                 "description": "The list goes by the greatest number among these fields."},
    "max_record_bytes": {"type": "integer", "minimum": 1024, "maximum": 67108864,
                         "default": 33554432, "description": "A larger file is refused unread."},
    "batch": {"type": "integer", "minimum": 1, "maximum": 4096, "default": 64,
              "description": "Records that a job reads between two updates of the list."},
    "threads": {"type": "integer", "minimum": 1, "maximum": 64,
                "description": "Jobs that load side by side: by default the cores, at most 4."},
    "index": {"type": "boolean", "default": true,
              "description": "Whether it reads and writes the index."},
    "watch": {"type": "boolean", "default": true,
              "description": "Whether it follows changes by other processes."},
    "poll_ms": {"type": "integer", "minimum": 1, "maximum": 86400000, "default": 500,
                "description": "How often it checks the store's directories."},
    "recheck_ms": {"type": "integer", "minimum": 1, "maximum": 86400000, "default": 60000,
                   "description": "How often it checks each file."},
    "auto_prune": {"type": "boolean", "default": false,
                   "description": "Whether it prunes after the load, and then daily."}
  }
})";

Settings read_settings(View config, std::string_view home) {
  if (home.empty()) {
    throw bh::Exception(BH_ERROR_CONFIG, "the session cache needs a home directory",
                        "give the host one, such as with --home");
  }
  Settings settings;
  SettingsReader::read_config(config, [&](SettingsReader& read) {
    read_paths(read, home, settings);
    read_summary_rules(read, settings);
    settings.max_record_bytes =
        read.number("max_record_bytes", 32 * 1024 * 1024, 1024, BH_VALUE_MAX_SIZE);
    settings.batch = read.number("batch", 64, 1, 4096);
    settings.threads =
        read.number("threads", std::clamp(std::thread::hardware_concurrency(), 1U, 4U), 1, 64);
    settings.indexed = read.flag("index", true);
    settings.watch = read.flag("watch", true);
    settings.poll_ms = read.number("poll_ms", 500, 1, day_ms);
    settings.recheck_ms = read.number("recheck_ms", 60'000, 1, day_ms);
    settings.auto_prune = read.flag("auto_prune", false);
  });
  return settings;
}

} // namespace bulkhead::sessions
