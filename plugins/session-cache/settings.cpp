#include "session-cache/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "session-cache/files/stable_hash.hpp"
#include "text/paths.hpp"

namespace bulkhead::sessions {
namespace {

constexpr std::size_t max_fields = 12; // so that a full page always fits in a value
constexpr std::uint32_t day_ms = 86'400'000;

[[noreturn]] void reject_setting(std::string_view key, std::string_view expectation) {
  throw bh::Exception(BH_ERROR_CONFIG, fmt::format("`{}` must be {}", key, expectation),
                      "correct the plugin's `config`");
}

std::string absolute_path(std::string_view key, std::string_view given, std::string_view home) {
  const std::string expanded = *expand_tilde(given);
  std::string_view text = expanded;
  text = text.substr(0, text.find_last_not_of('/') + 1);
  if (text.empty() || text.find('\0') != text.npos) {
    reject_setting(key, "a path");
  }
  const bool absolute = text[0] == '/' || text[0] == '\\' || text.substr(1).starts_with(':');
  return absolute ? std::string(text) : fmt::format("{}/{}", home, text);
}

void read_paths(const Config& config, std::string_view home, Settings& settings) {
  settings.records = absolute_path("records", config.records, home);
  settings.state = fmt::format("{}/.bulkhead/sessions", home);
  if (config.records != Config().records) {
    settings.state += fmt::format("-{:016x}", stable_hash(config.records));
  }
  if (!config.store.is_null() && config.store.bool_or(true)) {
    settings.store = absolute_path("store", config.store.string(), home);
  }
  if (config.single_file) {
    settings.single_file = absolute_path("single_file", *config.single_file, home);
  }
}

Pointer parse_pointer(std::string_view key, std::string_view text) {
  if (!text.starts_with('/')) {
    reject_setting(key, "a JSON Pointer, such as /record/title");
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
      reject_setting(key, "a JSON Pointer, in which ~ is followed by 0 or 1");
    }
  }
  return steps;
}

// Sets `flag` in each field that is named. `usual` may name fields that the config has replaced.
void mark_fields(std::string_view key, const std::optional<std::vector<std::string>>& given,
                 const std::vector<std::string>& usual, std::vector<Field>& fields,
                 bool Field::*flag) {
  for (const std::string& name : given.value_or(usual)) {
    if (const auto field = std::ranges::find(fields, name, &Field::name); field != fields.end()) {
      *field.*flag = true;
    } else if (given) {
      reject_setting(key, "a list of names from `fields`");
    }
  }
}

std::vector<Field> read_fields(const Config& config, View pointers) {
  if (!pointers.is(BH_MAP) || pointers.size() > max_fields) {
    reject_setting("fields", fmt::format("a map of at most {} names to pointers", max_fields));
  }
  std::vector<Field> fields;
  for (const bh_member& member : pointers.members()) {
    const std::string name(View(member.key).string());
    if (name == "id" || name == "orphan") {
      reject_setting("fields", "without `id` and `orphan`, which every summary has");
    }
    fields.push_back({name, parse_pointer("fields." + name, View(member.value).string())});
  }
  mark_fields("required", config.required, {"created_at"}, fields, &Field::required);
  mark_fields("order_by", config.order_by, {"created_at", "last_prompt_at"}, fields,
              &Field::orders);
  return fields;
}

// Reads the keys that say how a record is summarised, and makes their fingerprint.
void read_summary_rules(const Config& config, Settings& settings) {
  if (config.stamp) {
    settings.stamp = parse_pointer("stamp", *config.stamp);
  }
  settings.stamps = config.stamps;
  const Value pointers = config.pointers.value_or(
      bh::map({{"title", "/record/rows/title/val"},
               {"cwd", "/record/identity/cwd"},
               {"created_at", "/record/identity/createdAt"},
               {"last_prompt_at", "/record/rows/sessionListMetadata/val/lastPromptAt"}}));
  settings.fields = read_fields(config, pointers);

  std::string text = fmt::format("{}\n", config.stamp.value_or(""));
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

void Config::fields(bh::Fields& field) {
  field.optional(
      "records", records,
      {.about = "The directory of records. Paths are relative to the home.", .least = 1});
  field.optional(
      "store", store,
      {.about = "The session store, if there is one.",
       .schema = R"({"anyOf": [{"type": "string", "minLength": 1}, {"enum": [null, false]}]})"});
  field.optional("single_file", single_file, {.about = "The older layout.", .least = 1});
  field.optional("stamp", stamp,
                 {.about = "A JSON Pointer to the version stamp.",
                  .schema = R"({"type": ["string", "null"], "pattern": "^/"})"});
  field.optional("stamps", stamps, {.about = "The stamps that are accepted.", .least = 1});
  field.optional("fields", pointers,
                 {.about = "The names in a summary, each with a JSON Pointer.",
                  .schema = R"({"type": "object", "maxProperties": 12,
                    "propertyNames": {"not": {"enum": ["id", "orphan"]}},
                    "additionalProperties": {"type": "string", "pattern": "^/"}})"});
  field.optional("required", required,
                 {.about = "The fields that must not be null: by default created_at."});
  field.optional("order_by", order_by,
                 {.about = "The list goes by the greatest number among these fields: by default "
                           "created_at and last_prompt_at."});
  field.optional(
      "max_record_bytes", max_record_bytes,
      {.about = "A larger file is refused unread.", .least = 1024, .most = BH_VALUE_MAX_SIZE});
  field.optional("batch", batch,
                 {.about = "Records that a job reads between two updates of the list.",
                  .least = 1,
                  .most = 4096});
  field.optional("threads", threads,
                 {.about = "Jobs that load side by side: by default the cores, at most 4.",
                  .least = 1,
                  .most = 64});
  field.optional("index", index, {.about = "Whether it reads and writes the index."});
  field.optional("watch", watch, {.about = "Whether it follows changes by other processes."});
  field.optional(
      "poll_ms", poll_ms,
      {.about = "How often it checks the store's directories.", .least = 1, .most = day_ms});
  field.optional("recheck_ms", recheck_ms,
                 {.about = "How often it checks each file.", .least = 1, .most = day_ms});
  field.optional("auto_prune", auto_prune,
                 {.about = "Whether it prunes after the load, and then daily."});
}

Settings read_settings(const Config& config, std::string_view home) {
  if (home.empty()) {
    throw bh::Exception(BH_ERROR_CONFIG, "the session cache needs a home directory",
                        "give the host the option `home`, or the command --home");
  }
  Settings settings;
  read_paths(config, home, settings);
  read_summary_rules(config, settings);
  settings.max_record_bytes = config.max_record_bytes;
  settings.batch = config.batch;
  settings.threads =
      config.threads.value_or(std::clamp(std::thread::hardware_concurrency(), 1U, 4U));
  settings.indexed = config.index;
  settings.watch = config.watch;
  settings.poll_ms = config.poll_ms;
  settings.recheck_ms = config.recheck_ms;
  settings.auto_prune = config.auto_prune;
  return settings;
}

} // namespace bulkhead::sessions
