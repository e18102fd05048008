// A plugin's manifest, checked, and copied out of whichever size of struct it was built with.
#pragma once

#include <bulkhead/plugin.h>

#include <memory>
#include <string>
#include <vector>

#include "services/services.hpp"
#include "supervisor/manifest/description.hpp"

namespace bulkhead {

struct Need {
  std::string service;
  std::uint32_t min_version = 0;
  std::uint32_t max_version = 0; // 0: none
  bool optional = false;

  bool operator==(const Need&) const = default;

  [[nodiscard]] bool allows(std::uint32_t version) const {
    return version >= min_version && (max_version == 0 || version <= max_version);
  }
};

struct Manifest {
  std::string id;
  std::string version;
  std::vector<Provided> provides;
  std::vector<Need> needs;
  std::uint32_t reserve = 0;
  std::uint32_t limit = 0;
  decltype(bh_plugin::create) create = nullptr;
  decltype(bh_plugin::start) start = nullptr;
  decltype(bh_plugin::stop) stop = nullptr;
  decltype(bh_plugin::destroy) destroy = nullptr;
  decltype(bh_plugin::save) save = nullptr;
  PluginDescription description{};
  bool knows_lent_files = true; // like the functions, only where its code is

  // That of a program which has not run yet. It holds for a plan, but lacks the methods.
  bool is_provisional = false;
};

// All entries that use one built-in plugin have the same.
using SharedManifest = std::shared_ptr<const Manifest>;

inline SharedManifest share(Manifest&& manifest) {
  return std::make_shared<const Manifest>(std::move(manifest));
}

// Whether a plan that was made for one holds for the other. Either may be null.
bool are_same_for_plan(const Manifest* one, const Manifest* other);

// All that is known of a program before it runs.
Manifest provisional_manifest(const std::string& id);

Result<Manifest> read_manifest(const bh_plugin* plugin);
Result<Provided> read_service(const bh_service* service);

// As the report has it: without summaries, methods and schemas, which would swell it.
Value outline_manifest(const Manifest& manifest);

// All of it but its functions. A helper sends it with the schemas as text, and describe.h gives it
// with them parsed.
Value describe_manifest(const Manifest& manifest, SchemaForm form = SchemaForm::text);

// From the form with text. Its functions are null. Throws BH_ERROR_CORRUPT.
Manifest manifest_from(View description);

} // namespace bulkhead
