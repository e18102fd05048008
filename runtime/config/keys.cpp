#include "config/keys.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "config/folders.hpp"
#include "config/key_kinds.hpp"
#include "config/pool_keys.hpp"
#include "config/process_keys.hpp"
#include "config/restrictions.hpp"
#include "config/sandbox_keys.hpp"
#include "config/setting_places.hpp"
#include "os/library.hpp"
#include "os/location.hpp"
#include "os/sandbox.hpp"

namespace bulkhead {
namespace {

enum class ConfigPart : std::uint8_t { whole, setting, access_rules };

// Maps are merged, and all else is replaced. Null removes a key that an earlier layer set. But to
// remove an access rule could grant more, so there whatever is empty stays, and grants nothing.
Value merged(View below, View above, ConfigPart part) {
  if (!below.is(BH_MAP) || !above.is(BH_MAP) || below.size() == 0 ||
      (part == ConfigPart::access_rules && above.size() == 0)) {
    return above;
  }
  Value both = bh::map();
  for (const auto& [key, value] : below.members()) {
    const std::string_view name = View(key).string();
    const bool is_rule =
        part == ConfigPart::access_rules || (part == ConfigPart::whole && name == access_setting);
    const bh_value* const other = above.find(name);
    if (other == nullptr) {
      both.add(name, View(value));
    } else if (other->type != BH_NULL || is_rule) {
      both.add(name,
               merged(value, other, is_rule ? ConfigPart::access_rules : ConfigPart::setting));
    }
  }
  for (const auto& [key, value] : above.members()) {
    if (below.find(View(key).string()) == nullptr) {
      both.add(View(key).string(), View(value));
    }
  }
  return both;
}

// ---- The keys that are of no usual kind ----

Key<PluginConfig> id_key() {
  return key_kinds::field(
      "id", &PluginConfig::id, "This entry's name in reports, logs and `needs`.",
      bh::map({{"type", "string"},
               {"maxLength", longest_id},
               {"pattern", R"(^[^@\x00-\x20\x7f][^\x00-\x20\x7f]*$)"}}),
      [](const ConfigNode& node, std::string& id) { id = read_id(node); },
      [](const std::string& id) { return id.empty() ? Value() : Value(id); });
}

Key<PluginConfig> use_key() {
  return {"use", "A plugin by its name, or a library by a path relative to this file.",
          key_kinds::schema_of("string").set("minLength", 1),
          [](const ConfigNode& node, const Origin& origin, PluginConfig& plugin) {
            plugin.settings.use = node.text();
            plugin.settings.program.reset();
            plugin.settings.path =
                os::looks_like_path(plugin.settings.use)
                    ? os::library_meant(os::without_parent_steps(node.path(origin.directory)))
                    : "";
            if (plugin.settings.is_python()) {
              plugin.settings.isolation = Isolation::process;
            }
          },
          [](const PluginConfig& plugin) {
            const std::string& use =
                plugin.settings.path.empty() ? plugin.settings.use : plugin.settings.path;
            return use.empty() || plugin.settings.program ? Value() : Value(use);
          }};
}

// YAML takes some digests for numbers, and PowerShell prints them in upper case.
Key<PluginConfig> sha256_key() {
  return key_kinds::field(
      "sha256", &PluginSettings::sha256, "The digest that its library must have, or `off`.",
      key_kinds::schema_of("string").set("pattern", "^(off|[0-9a-fA-F]{64})$"),
      [](const ConfigNode& node, std::string& digest) {
        const bool is_number = node.place() != nullptr && !node.place()->spelling.empty();
        std::string text = is_number ? node.place()->spelling : std::string(node.value().string());
        std::ranges::transform(text, text.begin(), [](char letter) {
          return letter >= 'A' && letter <= 'F' ? static_cast<char>(letter - 'A' + 'a') : letter;
        });
        if (text != "off" && (text.size() != 64 ||
                              text.find_first_not_of("0123456789abcdef") != std::string::npos)) {
          node.refuse("must be 64 hexadecimal digits, or `off`",
                      "take the first word that `sha256sum` prints for the library");
        }
        digest = text == "off" ? "" : text;
      },
      [](const std::string& digest) { return digest.empty() ? "off" : digest; });
}

Key<PluginConfig> own_config_key() {
  return {"config", "The plugin's own settings.", key_kinds::schema_of("object"),
          [](const ConfigNode& node, const Origin& origin, PluginConfig& plugin) {
            node.expect_any_map();
            plugin.settings.config =
                merged(plugin.settings.config, node.value(), ConfigPart::whole);
            plugin.policy.setting_places =
                std::make_shared<SettingPlaces>(node, origin, plugin.policy.setting_places);
          },
          [](const PluginConfig& plugin) { return plugin.settings.config; }};
}

Key<PluginConfig> isolation_key() {
  static constexpr std::array<std::string_view, 3> words{"none", "process", "auto"};
  return {"isolation",
          "Whether it runs in a process of its own. `auto` moves it there once it has done harm.",
          bh::map({{"enum", bh::list({words[0], words[1], words[2], Value()})}}),
          [](const ConfigNode& node, const Origin&, PluginConfig& plugin) {
            const std::string_view word = words.at(node.choice(words));
            plugin.settings.isolation = word == "process" ? Isolation::process
                                        : word == "auto"  ? Isolation::automatic
                                                          : Isolation::none;
          },
          [](const PluginConfig& plugin) {
            return Value(plugin.settings.isolated()                          ? "process"
                         : plugin.settings.isolation == Isolation::automatic ? "auto"
                                                                             : "none");
          }};
}

Key<PluginConfig> rank_key() {
  static constexpr std::int64_t most = 1'000'000;
  return key_kinds::field(
      "rank", &PluginPolicy::rank,
      "A call without `@id` goes to the provider with the highest rank.",
      key_kinds::schema_of("integer").set("minimum", -most).set("maximum", most),
      [](const ConfigNode& node, std::int32_t& rank) {
        const std::int64_t given = node.value().integer_or(0);
        if (!node.value().is(BH_INTEGER) || given < -most || given > most) {
          node.refuse("must be a whole number from -1000000 to 1000000");
        }
        rank = static_cast<std::int32_t>(given);
      },
      [](std::int32_t rank) { return rank; });
}

// Layers are merged as for `config`.
Key<PluginConfig> bind_key() {
  using Bindings = std::map<std::string, std::string>;
  static constexpr std::size_t most = 256;
  return key_kinds::field(
      "bind", &PluginSettings::bind, "For a service, the id of the provider that its calls go to.",
      key_kinds::schema_of("object")
          .set("maxProperties", most)
          .set("additionalProperties", key_kinds::schema_of("string")),
      [](const ConfigNode& node, Bindings& bindings) {
        node.expect_any_map();
        if (node.value().size() > most) {
          node.refuse("has more than 256 services");
        }
        for (const auto& [key, value] : node.value().members()) {
          const std::string service(View(key).string());
          bindings.erase(service);
          if (const ConfigNode provider = node[service]) {
            bindings.emplace(service, read_id(provider));
          }
        }
      },
      [](const Bindings& bindings) {
        Value map = bh::map();
        for (const auto& [service, id] : bindings) {
          map.add(service, id);
        }
        return map;
      });
}

Key<Config> version_key() {
  return {"version", "The version of this format.", bh::map({{"enum", bh::list({1, Value()})}}),
          [](const ConfigNode& node, const Origin&, Config&) {
            if (node.value().integer_or(0) != 1) {
              node.refuse("must be 1, the only version that this release reads",
                          "write `version: 1`, without quotes");
            }
          },
          [](const Config&) { return Value(1); }};
}

Key<Config> plugin_folders_key() {
  return {"plugin_folders", "Each plugin in these folders becomes an optional, isolated entry.",
          plugin_folders_schema(), read_plugin_folders,
          [](const Config&) { return Value(); }}; // what it found is among the plugins
}

// merge.cpp reads the entries, since it has to match them with those of earlier layers.
Key<Config> plugins_key() {
  Value entry = entry_keys().schema();
  entry.set("type", "object").set("required", bh::list({"id"}));
  return {
      "plugins", "The plugins to run.",
      key_kinds::schema_of("array").set("maxItems", most_plugins).set("items", std::move(entry)),
      [](const ConfigNode&, const Origin&, Config&) {},
      [](const Config& config) {
        Value entries = bh::list();
        for (const PluginConfig& plugin : config.plugins) {
          entries.push(entry_keys().write(plugin));
        }
        return entries;
      }};
}

} // namespace

const KeyTable<Config>& top_level_keys() {
  using namespace key_kinds;
  static const KeyTable<Config> keys{
      version_key(),
      plugins_key(),
      group<Config>("descriptors", "The process's budget.",
                    {restricting(count("ceiling", &Config::ceiling,
                                       "At most this many for all plugins and the runtime.", 1)),
                     count("host_headroom", &Config::host_headroom,
                           "How many are left for the host itself.", 0)}),
      choice("on_required_failure", &Config::continue_on_required_failure,
             "Whether the failure of a required plugin ends the boot.", {"stop", "continue"}),
      duration_or_off("watchdog", &Config::watchdog_ms,
                      "How long the loop may be blocked before the culprit is named, or `off`."),
      plugin_folders_key(),
  };
  return keys;
}

const KeyTable<PluginConfig>& entry_keys() {
  using namespace key_kinds;
  static const KeyTable<PluginConfig> keys{
      id_key(),
      use_key(),
      restricting(sha256_key()),
      run_key(),
      python_key(),
      env_key(),
      texts("needs", &PluginSettings::needs,
            "Ids of plugins that must be up first, on top of the services in its manifest."),
      texts("wants", &PluginSettings::wants,
            "Ids of plugins that it starts after, and also runs without."),
      texts("shared", &PluginSettings::shared, "The services that it provides beside others."),
      rank_key(),
      bind_key(),
      choice("start", &PluginPolicy::starts_on_demand,
             "Whether it starts with the host, or at the first call to it.", {"boot", "on-demand"}),
      duration_or_off("idle_timeout", &PluginPolicy::idle_timeout_ms,
                      "With `start: on-demand`: how long it runs without a call, or `off`."),
      duration_or_off("hold_calls", &PluginPolicy::hold_calls_ms,
                      "How long a call may wait while it restarts, or `off`."),
      own_config_key(),
      flag("required", &PluginPolicy::required, "Whether the host cannot do without it."),
      restricting(flag("disabled", &PluginPolicy::disabled, "Whether it is left out.")),
      group<PluginConfig>(
          "fds", "Its quota of descriptors.",
          {count("reserve", &PluginSettings::reserve, "How many no other plugin can take.", 0),
           restricting(
               count("limit", &PluginSettings::limit, "How many it may have at once.", 0))}),
      duration("start_timeout", &PluginPolicy::start_timeout_ms,
               "How long it may take to start, retries included."),
      duration("stop_timeout", &PluginPolicy::stop_timeout_ms, "How long it may take to stop."),
      restricting(isolation_key()),
      choice("restart", &PluginPolicy::restart, "Whether it is started again after a failure.",
             {"never", "on-failure", "always"}),
      count("max_restarts", &PluginPolicy::max_restarts,
            "How many restarts in a row: by default 5, and any number with `restart: always`.", 0),
      duration("restart_delay", &PluginPolicy::restart_delay_ms,
               "The wait before the first restart."),
      restricting(size_or_off("memory_limit", &PluginSettings::memory_limit,
                              "The most memory for an isolated plugin, or `off`.")),
      restricting(cpu_limit_key()),
      sandbox_key(),
      instances_key(),
      concurrency_key(),
      recycle_key(),
      call_timeout_key(),
      duration_or_off("heartbeat_timeout", &PluginSettings::heartbeat_timeout_ms,
                      "How long an isolated plugin's loop may be silent, or `off`."),
      restricting(count("max_jobs", &PluginSettings::max_jobs, "How many of its jobs run at once.",
                        1, 256)),
      restricting(count("max_children", &PluginSettings::max_children,
                        "How many child processes it may have at once.", 1)),
      choice("log_level", &PluginPolicy::log_level,
             "The least level of its messages that is logged. `inherit` takes the host's.",
             {"inherit", "debug", "info", "warning", "error"}),
  };
  return keys;
}

void settle_entry(const ConfigNode& entry, PluginConfig& plugin) {
  PluginSettings& settings = plugin.settings;
  check_process_keys(entry, settings);
  if (!settings.sha256.empty() && settings.path.empty()) {
    entry.refuse(fmt::format("has a `sha256`, which pins the file of `use`, but it is {}",
                             settings.program ? "a program" : "built in"),
                 "remove it, or add `sha256: off`");
  }
  if (entry["idle_timeout"] && plugin.policy.idle_timeout_ms != BH_FOREVER &&
      !plugin.policy.starts_on_demand) {
    entry["idle_timeout"].refuse("is only for a plugin that starts on demand",
                                 "add `start: on-demand`");
  }
  if (settings.reserve && settings.limit && *settings.reserve > *settings.limit) {
    const ConfigNode fds = entry["fds"];
    fds["reserve"].refuse(
        fmt::format("is above the limit: {} against {}", *settings.reserve, *settings.limit));
  }
  if (entry["recycle"] && settings.memory_limit != 0 &&
      settings.pool.recycle_memory >= settings.memory_limit) {
    entry["recycle"].refuse(
        "has a `memory` that is never reached, since `memory_limit` comes first", "lower it");
  }
  if ((settings.is_python() || settings.program) && !settings.isolated()) {
    entry.refuse(fmt::format("is {}, which runs only in a process of its own",
                             settings.program ? "a program" : "a plugin in Python"),
                 "remove `isolation`");
  }
  for (const auto& [what, is_set, without] :
       {std::tuple("a sandbox", settings.sandbox.has_value(), "sandbox: false"),
        {"`env`", !settings.env.empty(), "env: {NAME: null}"},
        {"a `memory_limit`", settings.memory_limit != 0, "memory_limit: off"},
        {"a `cpu_limit`", settings.cpu_percent != 0, "cpu_limit: off"},
        {"`instances`", settings.pool.instances != 0, "instances: off"},
        {"a `concurrency`", settings.pool.concurrency != 0, "concurrency: off"},
        {"`recycle`", settings.pool.recycles(), "recycle: off"},
        {"a `call_timeout`", settings.pool.call_timeout_ms != 0, "call_timeout: off"}}) {
    if (is_set && !settings.isolated() && entry["isolation"]) {
      entry.refuse(fmt::format("has {}, which can only be enforced in a process of its own", what),
                   fmt::format("remove `isolation`, or add `{}`", without));
    }
  }
  isolate_if_restricted(settings);
}

std::string read_id(const ConfigNode& node) {
  const std::string_view id = node.text();
  if (id.size() > longest_id || id.starts_with('@') || !std::ranges::all_of(id, fits_in_id)) {
    node.refuse("must have at most 128 bytes, no spaces, and no `@` in front");
  }
  return std::string(id);
}

Value config_schema() {
  Value schema = bh::map(
      {{"$schema", "https://json-schema.org/draft/2020-12/schema"},
       {"title", "Bulkhead config"},
       {"description",
        "A whole config, or one layer of it. A key whose value is null counts as "
        "absent, unless it restricts. The runtime checks more than a schema can, such as that ids "
        "differ, and that some layer gives each plugin a `use` or a `run`."}});
  const Value keys = top_level_keys().schema();
  for (const auto& [keyword, value] : keys.members()) {
    schema.add(View(keyword).string(), View(value));
  }
  return schema.set("type", "object");
}

} // namespace bulkhead
