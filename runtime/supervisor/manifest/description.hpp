// What a manifest says for people and tools: summaries, the schemas of its config and methods, and
// the grants that it asks for.
//
// Schemas are kept as the text that the plugin gave. So reading a manifest parses nothing and
// refuses nothing over them. `check_description` does, where only that plugin fails.
#pragma once

#include <bulkhead/plugin.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/result.hpp"

namespace bulkhead {

class DeclaredSchemas;
class PackedValue;
struct Provided;

using SchemaText = std::optional<std::string>;

struct MethodDescription {
  std::string name;
  std::string summary;
  SchemaText arguments;
  SchemaText reply;
  SchemaText yields;
  SchemaText takes;
  std::string details;
  SchemaText annotations;

  bool operator==(const MethodDescription&) const = default;
};

struct ServiceDescription {
  std::string name;
  std::string summary;
  std::vector<MethodDescription> methods;

  bool operator==(const ServiceDescription&) const = default;
};

struct PluginDescription {
  std::string summary;
  SchemaText config;
  std::vector<ServiceDescription> services; // in the order of the manifest's `provides`
  std::optional<std::string> grants{};      // JSON: those that it asks for

  bool operator==(const PluginDescription&) const = default;
};

// What is past a limit is cut a little after it, so that `check_description` still notices.
// `plugin` has its full size, and `provided` is what has been read of its services.
PluginDescription read_description(const bh_plugin& plugin, std::span<const Provided> provided);
ServiceDescription read_description(const char* service, const char* summary,
                                    const bh_method* const* methods);

Result<void> check_description(const PluginDescription& description);

// Reads and checks at once. `service` has passed `read_service`.
Result<ServiceDescription> read_host_service_description(const bh_service& service);

// From now on, the methods of a service whose code is in this process get only what fits their
// schemas. The description has passed its check.
void enforce_schemas(const ServiceDescription& service, DeclaredSchemas& of_provider);

// `config`, which has passed its check. If it has a double such as 80.0 where the schema asks for
// an integer, it is a copy in `converted` with that integer. Throws BH_ERROR_CONFIG for one too
// large.
const bh_value* config_for_create(const PluginDescription& description, const Value& config,
                                  PackedValue& converted);

enum class SchemaForm { text, parsed };

// Adds to what `outline_manifest` gave. For `parsed`, the description has passed its check.
Value with_description(View outline, const PluginDescription& description, SchemaForm form);

// From a value that has the schemas as text.
PluginDescription description_from(View manifest);

} // namespace bulkhead
