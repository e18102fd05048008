#include "config/process_keys.hpp"

#include <fmt/format.h>

#include <array>

#include "config/key_kinds.hpp"
#include "os/file.hpp"
#include "os/location.hpp"
#include "os/sandbox.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t most_words = 256;
constexpr std::size_t most_variables = 256;
constexpr std::size_t longest_word = std::size_t{32} * 1024;

Value word_schema() {
  return bh::map(
      {{"type", bh::list({"string", "number", "boolean"})}, {"maxLength", longest_word}});
}

// A port or a flag needs no quotes, and 0123 or 1.10 stays as it was written.
std::string read_word(const ConfigNode& node) {
  const View value = node.value();
  if (node.place() != nullptr && !node.place()->spelling.empty()) {
    return node.place()->spelling;
  }
  if (value.is(BH_INTEGER) || value.is(BH_BOOL)) {
    return value.is(BH_BOOL) ? fmt::to_string(value.bool_or(false))
                             : fmt::to_string(value.integer_or(0));
  }
  if (!value.is(BH_STRING)) {
    node.refuse("must be a string", "put it in quotes");
  }
  if (value.size() > longest_word || value.string().find('\0') != std::string_view::npos) {
    node.refuse("must have at most 32 KiB, and no NUL");
  }
  return std::string(value.string());
}

std::vector<std::string> read_command(const ConfigNode& node) {
  const bool is_list = node.value().is(BH_LIST);
  if (!is_list &&
      (!node.value().is(BH_STRING) || node.text().find(' ') != std::string_view::npos)) {
    node.refuse("must be a list of words, since no shell reads it",
                "write it like [node, server.js, --port, 8080]");
  }
  if (is_list && (node.list_size() == 0 || node.list_size() > most_words)) {
    node.refuse("must have from 1 to 256 words");
  }
  std::vector<std::string> command;
  for (std::size_t index = 0; index < (is_list ? node.list_size() : 1); ++index) {
    const ConfigNode word = is_list ? node.item(index) : node;
    const std::string text = read_word(word);
    if (index == 0 && text.empty()) {
      word.refuse("must name a program");
    }
    command.push_back(text.starts_with("~/") ? word.path("") : text);
  }
  return command;
}

Variable read_variable(const ConfigNode& node) {
  static constexpr std::array<std::string_view, 1> keys{"credential"};
  if (!node.value().is(BH_MAP)) {
    return {read_word(node)};
  }
  node.expect_map(keys);
  return {std::string(node.required("credential").text()), true};
}

// Layers are merged by name, and null removes a variable.
void read_variables(const ConfigNode& node, Variables& variables) {
  if (!node.value().is(BH_MAP)) {
    node.refuse("must be a map from names to values",
                "write it like {LANG: C, API_KEY: {credential: WEATHER_KEY}}; to pass on the "
                "host's variables to a sandbox, list them under `sandbox.env`");
  }
  for (const bh_member& member : node.value().members()) {
    const std::string name(View(member.key).string());
    const ConfigNode value = node[name];
    if (name.empty() || name.size() > longest_id || name.find('=') != std::string::npos ||
        !std::ranges::all_of(name, fits_in_id)) {
      value.refuse("is no name for a variable, which has up to 128 bytes, and no `=` or space",
                   "write each as `NAME: value`");
    }
    variables.erase(name);
    if (value) {
      variables.emplace(name, read_variable(value));
    }
  }
  if (variables.size() > most_variables) {
    node.refuse("has more than 256 variables");
  }
}

} // namespace

Key<PluginConfig> run_key() {
  const Value list = bh::map(
      {{"type", "array"}, {"minItems", 1}, {"maxItems", most_words}, {"items", word_schema()}});
  return {"run",
          "In place of `use`: the command of an MCP server, which runs in this file's directory.",
          bh::map({{"anyOf",
                    bh::list({list, key_kinds::schema_of("string").set("pattern", "^[^ ]+$")})}}),
          [](const ConfigNode& node, const Origin& origin, PluginConfig& plugin) {
            PluginSettings& settings = plugin.settings;
            settings.program = ProgramCommand{
                read_command(node), os::real_path(*os::absolute_path(".", origin.directory))};
            settings.use = settings.program->command.front();
            settings.path.clear();
            settings.isolation = Isolation::process;
          },
          [](const PluginConfig& plugin) {
            Value words;
            if (const Rare<ProgramCommand>& program = plugin.settings.program) {
              for (const std::string& word : program->command) {
                words.push(word);
              }
            }
            return words;
          }};
}

// A link is not followed: it is by its own place that an interpreter finds its environment.
Key<PluginConfig> python_key() {
  return {"python", "For a plugin in Python: its interpreter, or its virtual environment.",
          key_kinds::schema_of("string").set("minLength", 1),
          [](const ConfigNode& node, const Origin& origin, PluginConfig& plugin) {
            const std::string path = os::without_parent_steps(node.path(origin.directory));
            const Result<bh_file_info> found = os::stat_path({nullptr, path.c_str()});
            if (found && found->type == BH_FILE_DIRECTORY) {
              plugin.settings.python = *os::absolute_path("bin/python3", path);
            } else {
              const bool is_name = node.text().find('/') == std::string_view::npos;
              plugin.settings.python = is_name ? std::string(node.text()) : path;
            }
          },
          [](const PluginConfig& plugin) {
            return plugin.settings.python.empty() ? Value() : Value(plugin.settings.python);
          }};
}

Key<PluginConfig> env_key() {
  const Value credential = bh::map(
      {{"type", bh::list({"object", "null"})},
       {"required", bh::list({"credential"})},
       {"additionalProperties", false},
       {"properties", bh::map({{"credential", bh::map({{"type", "string"}, {"minLength", 1}})}})}});
  return key_kinds::field(
      "env", &PluginSettings::env,
      "Variables for its process. Each is a text, or {credential: NAME}.",
      key_kinds::schema_of("object")
          .set("maxProperties", most_variables)
          .set("additionalProperties", bh::map({{"anyOf", bh::list({word_schema(), credential})}})),
      read_variables, [](const Variables& variables) {
        Value map = bh::map();
        for (const auto& [name, variable] : variables) {
          map.add(name, variable.is_credential ? bh::map({{"credential", variable.text}})
                                               : Value(variable.text));
        }
        return map;
      });
}

void check_process_keys(const ConfigNode& entry, const PluginSettings& settings) {
  if (entry["use"] && entry["run"]) {
    entry.refuse("has both `use` and `run`", "keep `use` for a library, or `run` for a program");
  }
  if (settings.program && entry["config"].value().size() != 0) {
    entry["config"].refuse("cannot be passed to a program",
                           "give it arguments in `run`, or variables in `env`");
  }
  if (entry["python"] && entry["id"] && !settings.is_python()) {
    entry["python"].refuse("is only for a plugin whose `use` ends in .py",
                           settings.program ? "name the interpreter in `run`" : "remove it");
  }
  for (const auto& [name, variable] : settings.env) {
    const bool acts_at_start =
        name.starts_with("LD_") || (settings.is_python() && name.starts_with("PYTHON"));
    if (acts_at_start && settings.sandbox && !settings.program &&
        !is_harmless_before_sandbox(name)) {
      entry.refuse(
          fmt::format("sets {}, which could run code before its sandbox is there", name),
          fmt::format(
              "set it for the host, and grant it with `sandbox: {{env: [{}]}}`; or give the "
              "library a run path, or the plugin an environment with `python`",
              name));
    }
  }
}

bool is_harmless_before_sandbox(std::string_view variable) {
  static constexpr std::array<std::string_view, 7> names{"TZ",
                                                         "PYTHONUTF8",
                                                         "PYTHONIOENCODING",
                                                         "PYTHONUNBUFFERED",
                                                         "PYTHONHASHSEED",
                                                         "PYTHONOPTIMIZE",
                                                         "PYTHONDONTWRITEBYTECODE"};
  return std::ranges::count(names, variable) != 0;
}

} // namespace bulkhead
