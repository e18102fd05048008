#include "config/folders.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <tuple>

#include "config/folder_restrictions.hpp"
#include "config/keys.hpp"
#include "config/python_plugins.hpp"
#include "config/restrictions.hpp"
#include "os/file.hpp"
#include "os/library.hpp"
#include "os/location.hpp"
#include "os/raw_file.hpp"
#include "os/sandbox.hpp"
#include "text/words.hpp"

namespace bulkhead {
namespace {

constexpr std::string_view version_characters = "0123456789.";

// A library's file name, taken apart.
struct LibraryName {
  std::string stem; // "greeter" of greeter.so.1.2, "greeter-1.2" of greeter-1.2.so
  std::vector<std::uint64_t> version; // the numbers after the suffix

  // Nothing for any other file, such as greeter.so.bak.
  static std::optional<LibraryName> of(std::string_view name) {
    const std::size_t suffix = name.rfind(os::library_suffix);
    if (suffix == std::string_view::npos) {
      return std::nullopt;
    }
    LibraryName parts{std::string(name.substr(0, suffix)), {}};
    const char* const end = name.data() + name.size();
    for (const char* next = name.data() + suffix + os::library_suffix.size(); next != end;) {
      const auto [rest, failure] = std::from_chars(next + 1, end, parts.version.emplace_back());
      if (*next != '.' || failure != std::errc()) {
        return std::nullopt;
      }
      next = rest;
    }
    return parts;
  }

  // The stem without a version such as "-1.2".
  [[nodiscard]] std::string base() const {
    const std::size_t last = stem.find_last_not_of(version_characters);
    const bool versioned = last < stem.size() - 1 && (stem[last] == '-' || stem[last + 1] == '.');
    return versioned ? stem.substr(0, stem[last] == '-' ? last : last + 1) : stem;
  }

  [[nodiscard]] std::string id() const {
    std::string id = stem.substr(0, longest_id);
    std::ranges::replace_if(
        id, [](char letter) { return letter == '@' || !fits_in_id(letter); }, '_');
    return id;
  }
};

// Whether two paths are one library: the same, or links to one file whose names differ only in a
// version. Links with names of their own are a way to run one library twice.
bool is_same_library(const std::string& one, const std::string& other) {
  if (one == other) {
    return true;
  }
  const std::optional<LibraryName> one_name = LibraryName::of(os::file_name(one));
  const std::optional<LibraryName> other_name = LibraryName::of(os::file_name(other));
  if (!one_name || !other_name || one_name->base() != other_name->base()) {
    return false;
  }
  const Result<bh_file_info> first = os::stat_path({nullptr, one.c_str()});
  const Result<bh_file_info> second = os::stat_path({nullptr, other.c_str()});
  return first && second && first->device == second->device && first->inode == second->inode;
}

// The libraries that entries use, by the base of their names, so that few have to be compared.
class LibrarySet {
public:
  void add(const std::string& path) {
    if (!path.empty()) {
      paths_.emplace(key_of(path), path);
    }
  }

  [[nodiscard]] std::optional<std::string> find(const std::string& path) const {
    for (auto [each, end] = paths_.equal_range(key_of(path)); each != end; ++each) {
      if (is_same_library(each->second, path)) {
        return each->second;
      }
    }
    return std::nullopt;
  }

private:
  static std::string key_of(const std::string& path) {
    const std::optional<LibraryName> name = LibraryName::of(os::file_name(path));
    return name ? name->base() : path;
  }

  std::multimap<std::string, std::string> paths_;
};

LibrarySet libraries_of(const Config& config) {
  LibrarySet used;
  for (const PluginConfig& plugin : config.plugins) {
    used.add(plugin.settings.path);
  }
  return used;
}

PluginConfig discovered_entry(const std::string& id, const std::string& path) {
  PluginConfig plugin;
  plugin.id = id;
  plugin.settings.use = plugin.settings.path = path;
  plugin.settings.isolation = Isolation::process;
  plugin.policy.discovered = true;
  return plugin;
}

class FolderScan {
public:
  FolderScan(const std::string& folder, Config& config)
      : folder_(folder), config_(config), used_(libraries_of(config)) {}

  void run(std::vector<std::string> files) {
    std::ranges::sort(files);
    std::vector<Library> libraries;
    for (const std::string& file : files) {
      if (file.starts_with('.')) {
        continue;
      }
      if (std::optional<LibraryName> name = LibraryName::of(file)) {
        libraries.push_back({file, *std::move(name)});
      } else if (file.ends_with(".py")) {
        libraries.push_back({file, {file.substr(0, file.size() - 3), {}}});
      } else if (file != "__pycache__") {
        skipped_.push_back(fmt::format("{} (not a *{} or *.py)", file, os::library_suffix));
      }
    }
    const auto first_new = static_cast<std::ptrdiff_t>(config_.plugins.size());
    std::ranges::stable_sort(libraries, is_preferred);
    for (const Library& library : libraries) {
      consider(library);
    }
    std::sort(
        config_.plugins.begin() + first_new, config_.plugins.end(),
        [](const auto& one, const auto& other) { return one.settings.path < other.settings.path; });
    if (!skipped_.empty()) {
      config_.notes.push_back(
          {"files_skipped", fmt::format("skipped in {}: {}", folder_, join_names(skipped_, 40))});
    }
  }

private:
  struct Library {
    std::string file;
    LibraryName name;
  };

  // Of a library's names the plainest counts, and of its versions the highest. A library has
  // its id before a plugin in Python does.
  static bool is_preferred(const Library& one, const Library& other) {
    const auto rank = [](const LibraryName& name) {
      return std::tuple(name.stem.size(), name.stem, !name.version.empty());
    };
    if (one.file.ends_with(".py") != other.file.ends_with(".py")) {
      return other.file.ends_with(".py");
    }
    return rank(one.name) != rank(other.name) ? rank(one.name) < rank(other.name)
                                              : one.name.version > other.name.version;
  }

  void consider(const Library& library) {
    const std::string path = *os::absolute_path(library.file, folder_);
    const std::string id = library.name.id();
    const bool is_python = library.file.ends_with(".py");
    const auto [chosen, is_first] =
        file_of_stem_.emplace(is_python ? library.file : library.name.stem, library.file);
    const auto skip = [&](const std::string& why) {
      skipped_.push_back(fmt::format("{} ({})", library.file, why));
      config_.skipped_libraries.emplace(id, discovered_entry(id, path));
    };
    if (const std::optional<std::string> known = used_.find(path)) {
      if (os::file_name(*known) != library.file) {
        skip("the same file as " + os::file_name(*known));
      }
    } else if (is_python && (library.file.starts_with('_') || !defines_python_plugin(path))) {
      skip("no plugin: it has no subclass of bulkhead.Plugin, or its name begins with `_`");
    } else if (!is_python && os::lacks_export(path, "bh_plugin_entry")) {
      skip("no plugin: it does not export bh_plugin_entry");
    } else if (!is_first) {
      skip("another version of " + chosen->second);
    } else if (std::ranges::count(config_.plugins, id, &PluginConfig::id) == 0) {
      config_.plugins.push_back(discovered_entry(id, path));
      used_.add(path);
    } else {
      leave_out_shadowed(path, id, config_);
    }
  }

  const std::string& folder_;
  Config& config_;
  LibrarySet used_;
  std::map<std::string, std::string> file_of_stem_;
  std::vector<std::string> skipped_;
};

void discover_plugins(const std::string& folder, Config& config) {
  Result<std::vector<std::string>> names = os::raw::list(folder, "");
  if (names) {
    FolderScan(folder, config).run(*std::move(names));
  } else if (const auto facts = os::raw::facts_of(folder); facts && !*facts) {
    config.notes.push_back(
        {"folder_missing", fmt::format("the plugin folder {} does not exist", folder)});
  } else {
    config.warnings.push_back({"folder_unreadable",
                               {names.status(), names.error().reason,
                                "make it a readable folder, or remove it from `plugin_folders`"}});
  }
}

// The keys of an entry that a folder may give to all of its plugins.
std::vector<std::string_view> default_keys() {
  std::vector<std::string_view> names(entry_keys().names().begin(), entry_keys().names().end());
  std::erase_if(names, [](std::string_view name) {
    return name == "id" || name == "use" || name == "run" || name == "sha256";
  });
  return names;
}

PluginFolder& record_of_folder(const std::string& path, Config& config) {
  const std::string real = os::real_path(path);
  const auto known = std::ranges::find(config.folders, real, &PluginFolder::path);
  PluginFolder& folder =
      known != config.folders.end()
          ? *known
          : config.folders.emplace_back(PluginFolder{real, discovered_entry("", "")});
  folder.names.insert(path);
  return folder;
}

// With a typo in its path, the folder that was meant would go without the restrictions.
void refuse_mistyped_folder(const ConfigNode& folder, const std::string& path,
                            std::span<const PluginFolder> earlier) {
  if (!may_restrict(folder) || os::stat_path({nullptr, path.c_str()})) {
    return;
  }
  const std::string real = os::real_path(path);
  if (std::ranges::count(earlier, real, &PluginFolder::path) != 0) {
    return;
  }
  // A relative path may have been copied from a layer in another directory.
  std::string_view written = folder["path"].text();
  written.remove_prefix(written.starts_with("./") ? 2 : 0);
  const std::string tail = "/" + std::string(written.substr(0, written.find_last_not_of('/') + 1));
  const auto is_copy_of = [&](const std::string& name) { return name.ends_with(tail); };
  for (const PluginFolder& other : earlier) {
    if (may_be_same_folder(real, other.path) || std::ranges::any_of(other.names, is_copy_of)) {
      folder["path"].refuse(fmt::format("does not exist, and may be meant to be {}", other.path),
                            "correct it, or make that folder");
    }
  }
}

// The defaults also go to the plugins that an earlier layer has found in the same folder.
void read_folder_with_defaults(const ConfigNode& folder, const Origin& origin,
                               std::size_t earlier_folders, Config& config) {
  std::vector<std::string_view> names = default_keys();
  names.insert(names.begin(), "path");
  folder.expect_map(names);
  const std::string path = os::without_parent_steps(folder.required("path").path(origin.directory));
  refuse_mistyped_folder(folder, path, std::span(config.folders).first(earlier_folders));
  const auto apply = [&](PluginConfig& plugin) {
    entry_keys().read_known(folder, origin, plugin);
    settle_entry(folder, plugin);
    plugin.policy.from_optional_layer = plugin.policy.from_optional_layer || origin.optional;
  };
  PluginFolder& record = record_of_folder(path, config);
  apply(record.defaults); // so a mistake shows even while the folder is empty
  const auto is_in_folder = [&](const PluginConfig& plugin) {
    const std::string parent = os::parent_directory(plugin.settings.path);
    return plugin.policy.discovered && (parent == path || os::real_path(parent) == record.path);
  };
  discover_plugins(path, config);
  for (PluginConfig& plugin : config.plugins) {
    if (is_in_folder(plugin)) {
      apply(plugin);
    }
  }
  for (auto& [id, plugin] : config.skipped_libraries) {
    if (is_in_folder(plugin)) {
      apply(plugin);
    }
  }
}

} // namespace

void read_plugin_folders(const ConfigNode& folders, const Origin& origin, Config& config) {
  const std::size_t earlier_folders = config.folders.size();
  for (const ConfigNode& folder :
       folders.value().is(BH_MAP) ? std::vector{folders} : folders.texts()) {
    if (folder.value().is(BH_MAP)) {
      read_folder_with_defaults(folder, origin, earlier_folders, config);
    } else {
      const std::string path = os::without_parent_steps(folder.path(origin.directory));
      record_of_folder(path, config);
      discover_plugins(path, config);
    }
  }
}

Value plugin_folders_schema() {
  Value properties = bh::map({{"path", bh::map({{"type", "string"}, {"minLength", 1}})}});
  for (const std::string_view name : default_keys()) {
    properties.add(
        name, bh::map({{"$ref", fmt::format("#/properties/plugins/items/properties/{}", name)}}));
  }
  const Value folder = bh::map({{"type", bh::list({"string", "object"})},
                                {"minLength", 1},
                                {"required", bh::list({"path"})},
                                {"additionalProperties", false},
                                {"patternProperties", bh::map({{"^x-", bh::map()}})},
                                {"properties", std::move(properties)}});
  const Value list = bh::map({{"type", bh::list({"array", "null"})}, {"items", folder}});
  const Value alone = bh::map({{"$ref", "#/properties/plugin_folders/anyOf/0/items"}});
  return bh::map({{"anyOf", bh::list({list, alone})}});
}

void leave_out_shadowed(const std::string& path, const std::string& id, Config& config) {
  if (libraries_of(config).find(path)) {
    return;
  }
  const std::string message =
      fmt::format("{} was left out, since another plugin has the id `{}`", path, id);
  // Choosing another version of a library is no mistake.
  if (const auto name = LibraryName::of(os::file_name(path)); name && !name->version.empty()) {
    config.notes.push_back({"files_skipped", message});
  } else {
    config.warnings.push_back({"plugin_shadowed",
                               {BH_ERROR_EXISTS, message,
                                "rename or remove that file, or name it in that entry's `use`"}});
  }
}

void drop_discovered_twice(Config& config) {
  if (std::ranges::none_of(config.plugins,
                           [](const PluginConfig& plugin) { return plugin.policy.discovered; })) {
    return;
  }
  LibrarySet named;
  for (const PluginConfig& plugin : config.plugins) {
    if (!plugin.policy.discovered) {
      named.add(plugin.settings.path);
    }
  }
  std::erase_if(config.plugins, [&](const PluginConfig& plugin) {
    return plugin.policy.discovered && named.find(plugin.settings.path);
  });
}

} // namespace bulkhead
