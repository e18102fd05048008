#include "supervisor/life/module.hpp"

#include <fmt/format.h>

#include "os/library.hpp"
#include "services/declared_schemas.hpp"
#include "supervisor/life/plugin.hpp"
#include "supervisor/life/state_saver.hpp"
#include "text/words.hpp"

namespace bulkhead {
namespace {

Result<Manifest> load_library(const PluginSettings& settings, const std::string& file,
                              PinnedLibraries& pinned) {
  const char* const name = "bh_plugin_entry";
  const Result<void*> entry = settings.sha256.empty() ? os::load_function(file, name)
                                                      : pinned.load_function(settings, file, name);
  if (!entry) {
    return entry.error();
  }
  try {
    return read_manifest(reinterpret_cast<bh_plugin_entry_fn>(*entry)());
  } catch (...) {
    return bh::current_error();
  }
}

Result<Manifest> load_script(const PluginSettings& settings, const std::string& file,
                             ScriptLoader load, std::vector<std::string>& sources) {
  const Result<std::unique_ptr<os::FrozenFile>> pinned =
      settings.sha256.empty() ? std::unique_ptr<os::FrozenFile>() : open_pinned(settings, file);
  if (!pinned) {
    return pinned.error();
  }
  const std::string source = *pinned ? (*pinned)->path() : file;
  bh_error error{};
  const char* const* imported = nullptr;
  const bh_plugin* const plugin = load(settings.path.c_str(), source.c_str(), &error, &imported);
  for (; imported != nullptr && *imported != nullptr; ++imported) {
    sources.emplace_back(*imported);
  }
  return plugin != nullptr ? read_manifest(plugin) : Error::from(error);
}

class LocalModule final : public Module {
public:
  LocalModule(Plugin& plugin, const Catalog& catalog, SharedManifest known)
      : plugin_(plugin), catalog_(catalog), known_(std::move(known)) {}

  void load() override {
    if (known_) {
      return plugin_.loaded(known_);
    }
    const PluginSettings& settings = plugin_.settings();
    if (settings.path.empty()) {
      return plugin_.loaded(catalog_.find(settings.use));
    }
    const std::string& file = catalog_.code_copy.empty() ? settings.path : catalog_.code_copy;
    Result<Manifest> manifest = Error{};
    plugin_.enter([&] {
      manifest = catalog_.load_script != nullptr
                     ? load_script(settings, file, catalog_.load_script, plugin_.sources)
                     : load_library(settings, file, catalog_.pinned_libraries);
    });
    plugin_.loaded(manifest ? Result<SharedManifest>(share(*std::move(manifest)))
                            : manifest.error());
  }

  Result<void*> create(const Manifest& manifest) override {
    plugin_.takes_files_in_replies = manifest.knows_lent_files;
    enforce(manifest.description);
    Result<void> created;
    if (manifest.create != nullptr) {
      plugin_.enter([&] { created = call_create(manifest); });
    }
    if (!created) {
      return created.error();
    }
    destroy_ = manifest.destroy;
    return self_;
  }

  void described(const Manifest& manifest) override {
    if (schemas_ != nullptr) {
      schemas_->forget_schemas();
    }
    enforce(manifest.description);
    plugin_.parts().services.directory.methods_changed();
  }

  void end() override {
    cancel_save();
    if (schemas_ != nullptr) {
      schemas_->clear(); // the next instance may be of another build
    }
    if (destroy_ != nullptr) {
      plugin_.enter([&] { std::exchange(destroy_, nullptr)(self_); });
    }
  }

  void save(Saved saved) override {
    saver_ = std::make_unique<StateSaver>(
        plugin_, [saved = std::move(saved)](const Result<StateSaver::State>& state) {
          saved(state ? copy_of(*state) : state.error());
        });
  }

  void cancel_save() override { saver_.reset(); }

private:
  void enforce(const PluginDescription& description) {
    for (const ServiceDescription& service : description.services) {
      schemas_ = &plugin_.schemas();
      enforce_schemas(service, *schemas_);
    }
  }

  static Result<Handover> copy_of(const StateSaver::State& state) {
    Handover handover{Value(state.value), {}};
    for (const auto& [address, number, native] : state.sockets) {
      Result<os::OwnedSocket> socket = os::duplicate_socket(native);
      if (!socket) {
        return socket.error();
      }
      handover.listeners.push_back({std::string(address), number, *std::move(socket)});
    }
    return handover;
  }

  Result<void> call_create(const Manifest& manifest) try {
    bh_error error{};
    const bh_value* const config =
        config_for_create(manifest.description, plugin_.settings().config, converted_config_);
    error.status = manifest.create(plugin_.context(), config, &self_, &error);
    return error.status == BH_OK ? Result<void>() : Error::from(error);
  } catch (...) {
    return bh::current_error();
  }

  Plugin& plugin_;
  const Catalog& catalog_;
  SharedManifest known_;
  PackedValue converted_config_;
  DeclaredSchemas* schemas_ = nullptr;
  void* self_ = nullptr;
  decltype(Manifest::destroy) destroy_ = nullptr;
  std::unique_ptr<StateSaver> saver_;
};

class FailingModule final : public Module {
public:
  FailingModule(Plugin& plugin, Cause cause) : plugin_(plugin), cause_(std::move(cause)) {}

  void load() override { plugin_.fail(cause_); }
  Result<void*> create(const Manifest&) override { return cause_.error; }
  void end() override {}

private:
  Plugin& plugin_;
  Cause cause_;
};

} // namespace

std::unique_ptr<Module> make_local_module(Plugin& plugin, const Catalog& catalog) {
  return std::make_unique<LocalModule>(plugin, catalog, nullptr);
}

std::unique_ptr<Module> make_local_module(Plugin& plugin, const Catalog& catalog, Manifest known) {
  return std::make_unique<LocalModule>(plugin, catalog, share(std::move(known)));
}

std::unique_ptr<Module> make_failing_module(Plugin& plugin, Cause cause) {
  return std::make_unique<FailingModule>(plugin, std::move(cause));
}

Result<void> Catalog::add(const bh_plugin* plugin, bool bundled) {
  Result<Manifest> manifest = read_manifest(plugin);
  if (!manifest) {
    return manifest.error();
  }
  Entry entry{share(*std::move(manifest)), bundled};
  const auto [place, is_new] = entries_.try_emplace(entry.manifest->id);
  if (!is_new && !place->second.bundled) {
    return Error{BH_ERROR_EXISTS, fmt::format("a plugin `{}` was added already", place->first)};
  }
  place->second = std::move(entry);
  return {};
}

Result<SharedManifest> Catalog::find(const std::string& name) const {
  if (const auto found = entries_.find(name); found != entries_.end()) {
    return found->second.manifest;
  }
  std::vector<std::string_view> names;
  for (const auto& [known, entry] : entries_) {
    names.emplace_back(known);
  }
  if (names.empty()) {
    return Error{BH_ERROR_NOT_FOUND,
                 fmt::format("no plugin named `{}` is built in, since this build has none", name),
                 "use the path of a library, or a build with -Dbundled_plugins=true"};
  }
  return Error{
      BH_ERROR_NOT_FOUND,
      fmt::format("no plugin named `{}` is built in{}", name, nearest_hint(name, names)),
      fmt::format("use one of {}, or the path of a library, which has a `/` or a `.` in it",
                  join_names({names.begin(), names.end()}))};
}

bool Catalog::is_hosts_own(const std::string& name) const {
  const auto found = entries_.find(name);
  return found != entries_.end() && !found->second.bundled;
}

} // namespace bulkhead
