#include "config/layers.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/folder_restrictions.hpp"
#include "config/merge.hpp"
#include "config/restrictions.hpp"
#include "config/slips.hpp"
#include "os/location.hpp"
#include "os/raw_file.hpp"
#include "os/sandbox.hpp"
#include "text/paths.hpp"
#include "text/printable.hpp"
#include "value/packed.hpp"

namespace bulkhead {
namespace {

// An id may hold dots, so the longest that is known wins. Failing that, it ends at the first.
std::string_view leading_id(std::string_view key, const Config& config) {
  std::string_view found = key.substr(0, key.find('.'));
  for (const PluginConfig& plugin : config.plugins) {
    if (plugin.id.size() > found.size() && key.starts_with(plugin.id + ".")) {
      found = plugin.id;
    }
  }
  return found;
}

Value nest(std::string_view key, Value value) {
  const std::size_t dot = key.find('.');
  return bh::map({{key.substr(0, dot), dot == std::string_view::npos
                                           ? std::move(value)
                                           : nest(key.substr(dot + 1), std::move(value))}});
}

// The layer that "plugins.a.fds.limit=8" stands for.
Value expand_setting(std::string_view setting, const Config& config) {
  constexpr std::string_view plugins = "plugins.";
  const std::size_t equals = setting.find('=');
  std::string_view key = setting.substr(0, equals);
  if (equals == std::string_view::npos || key.empty() || std::ranges::count(key, '.') > 32) {
    throw bh::Exception(BH_ERROR_CONFIG, "it is not KEY=VALUE",
                        "write it like plugins.sessions.config.batch=16");
  }
  Value value = parse_yaml(setting.substr(equals + 1), "its value")->value;
  const bool prefixed = key.starts_with(plugins);
  key.remove_prefix(prefixed ? plugins.size() : 0);
  const std::string_view id = leading_id(key, config);
  const bool known = std::ranges::count(config.plugins, id, &PluginConfig::id) != 0;
  if (!prefixed && (!known || is_top_key(id))) {
    return nest(key, std::move(value));
  }
  if (id.size() == key.size()) {
    throw bh::Exception(BH_ERROR_CONFIG, "it names a plugin, but none of its keys",
                        fmt::format("write it like plugins.{}.disabled=true", id));
  }
  return bh::map(
      {{"plugins", bh::list({nest(key.substr(id.size() + 1), std::move(value)).set("id", id)})}});
}

void merge_setting(std::string_view setting, Origin origin, Config& config) try {
  origin.setting = printable_line(setting.substr(0, setting.find('=')));
  const Value layer = expand_setting(setting, config);
  measure_value(layer).check();
  merge_layer({layer, nullptr, {}}, origin, config);
} catch (const bh::Exception& refusal) {
  // Its value is not repeated: it may be a secret.
  Error error = refusal.error();
  error.reason = fmt::format("the setting `{}`: {}",
                             printable_line(setting.substr(0, setting.find('='))), error.reason);
  throw bh::Exception(error);
}

// A NUL is the other half of a character in UTF-16.
bool ends_abruptly(std::string_view text) {
  using namespace std::string_view_literals;
  const std::size_t last_mark = text.find_last_not_of(" \t\r\n\0"sv);
  if (last_mark == std::string_view::npos || text[last_mark] == ']' || text[last_mark] == '}') {
    return false;
  }
  return text[last_mark] == ':' || text[last_mark] == '-' ||
         text.find('\n', last_mark) == std::string_view::npos;
}

// A link that leads nowhere is a file that cannot be read, as on a drive that is not mounted.
bool is_absent(const std::string& path) {
  const auto facts = os::raw::facts_of(path);
  return facts ? !*facts : facts.status() == BH_ERROR_NOT_FOUND;
}

void merge_file(const std::string& path, Origin origin, Config& config) {
  const std::string whole =
      os::without_parent_steps(*os::absolute_path(*expand_tilde(path), origin.directory));
  const Result<std::string> bytes = os::read_input(whole, yaml_max_bytes + 1);
  const bool is_missing = bytes.status() == BH_ERROR_NOT_FOUND && is_absent(whole);
  config.files.push_back({whole, is_missing});
  if (is_missing && origin.optional) {
    config.notes.push_back(
        {"layer_missing", fmt::format("the optional config {} does not exist", whole)});
    return;
  }
  const YamlDocument document = *parse_yaml(*bytes, path);
  origin.file = os::file_name(whole);
  origin.directory = os::parent_directory(whole);
  origin.ends_abruptly = ends_abruptly(*bytes);
  merge_layer({document.value, &document.place, path}, origin, config);
}

Result<void> merge_any(const bh_config_layer& layer, const Origin& origin, Config& config) try {
  if (layer.path != nullptr) {
    merge_file(layer.path, origin, config);
  } else if (layer.setting != nullptr) {
    merge_setting(layer.setting, origin, config);
  } else {
    measure_value(layer.value).check();
    merge_layer({layer.value, nullptr, {}}, origin, config);
  }
  return {};
} catch (const bh::Exception& refusal) {
  Error error = refusal.error();
  error.status = error.status == BH_ERROR_DESCRIPTORS ? error.status : BH_ERROR_CONFIG;
  return error;
}

// Such a setting may be at odds with a key that a later one takes away, such as `sandbox`.
bool sets_isolation(const bh_config_layer& layer) {
  const std::string_view setting = layer.setting != nullptr ? layer.setting : "";
  return setting.substr(0, setting.find('=')).ends_with(".isolation");
}

bool is_optional(const bh_config_layer& layer) {
  return (layer.flags & BH_LAYER_OPTIONAL) != 0;
}

} // namespace

Result<Config> read_layers(std::span<const bh_config_layer> layers, const std::string& directory,
                           bool lenient) {
  Config config;
  std::vector<bh_config_layer> firm;
  std::vector<const bh_config_layer*> postponed;
  std::optional<Error> unreadable;
  for (const bh_config_layer& layer : layers) {
    const Origin origin{.directory = directory,
                        .first = &layer == layers.data(),
                        .optional = is_optional(layer),
                        .forgiving = lenient && is_optional(layer)};
    std::optional<Config> before;
    if (origin.forgiving) {
      before = config;
    } else {
      firm.push_back(layer);
    }
    if (const Result<void> merged = merge_any(layer, origin, config); !merged) {
      if (!before && sets_isolation(layer)) {
        postponed.push_back(&layer);
        continue;
      }
      if (!before) {
        return merged.error();
      }
      config = std::move(*before);
      config.warnings.push_back({"layer_ignored", merged.error()});
      unreadable = unreadable.value_or(merged.error());
    }
  }
  for (const bh_config_layer* const layer : postponed) {
    const Origin origin{.directory = directory, .first = layer == layers.data()};
    if (const Result<void> merged = merge_any(*layer, origin, config); !merged) {
      return merged.error();
    }
  }
  apply_folder_restrictions(config);
  hold_back_those_whose_rule_is_mistyped(config);
  // Where two offer one service the earlier wins, and that must not be a stranger.
  std::stable_partition(config.plugins.begin(), config.plugins.end(),
                        [](const PluginConfig& plugin) { return !plugin.policy.discovered; });
  if (unreadable) {
    hold_back_all(config, *unreadable);
  } else if (firm.size() != layers.size()) {
    if (Result<Config> without = read_layers(firm, directory, false)) {
      keep_restrictions(*without, config);
      config.fallback = std::make_shared<Config>(std::move(*without));
    }
  }
  return config;
}

Result<void> check_layers_that_have_gone(const Config& running, const Config& next) {
  const auto has_gone = [&](const LayerFile& file) {
    return file.is_missing && std::ranges::any_of(running.files, [&](const LayerFile& earlier) {
             return earlier.path == file.path && !earlier.is_missing;
           });
  };
  const auto gone = std::ranges::find_if(next.files, has_gone);
  if (gone == next.files.end()) {
    return {};
  }
  Config as_tight = next;
  keep_restrictions(as_tight, running);
  if (have_same_effect(as_tight, next)) {
    return {};
  }
  return Error{BH_ERROR_CONFIG,
               fmt::format("{} has gone, and without it a restriction would be lifted", gone->path),
               "put it back, or put an empty file in its place"};
}

} // namespace bulkhead
