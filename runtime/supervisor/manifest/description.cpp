#include "supervisor/manifest/description.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <set>

#include "base/sized.hpp"
#include "config/requested_grants.hpp"
#include "schema/checker.hpp"
#include "services/declared_schemas.hpp"
#include "services/directory.hpp"
#include "text/printable.hpp"
#include "value/json.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t longest_summary = 512;
constexpr std::size_t longest_details = std::size_t{64} * 1024;
constexpr std::size_t longest_method_name = 1024;
constexpr std::size_t largest_schema = std::size_t{256} * 1024;
constexpr std::size_t largest_sum_of_schemas = std::size_t{1024} * 1024;
constexpr std::size_t most_described_methods = 1024;

struct MethodSchema {
  const char* key;
  const char* bh_method::*given;
  SchemaText MethodDescription::*kept;
};

constexpr std::array<MethodSchema, 4> method_schemas{
    {{"arguments", &bh_method::arguments, &MethodDescription::arguments},
     {"reply", &bh_method::reply, &MethodDescription::reply},
     {"yields", &bh_method::yields, &MethodDescription::yields},
     {"takes", &bh_method::takes, &MethodDescription::takes}}};

std::string text_up_to(const char* text, std::size_t limit) {
  return text != nullptr ? std::string(text, ::strnlen(text, limit + 1)) : "";
}

class DescriptionReader {
public:
  SchemaText schema(const char* text) {
    if (text == nullptr) {
      return std::nullopt;
    }
    std::string kept = text_up_to(text, std::min(largest_schema, bytes_left_));
    bytes_left_ -= std::min(kept.size(), bytes_left_);
    return kept;
  }

  ServiceDescription service(const bh_service& given) {
    ServiceDescription service{given.name, text_up_to(given.summary, longest_summary), {}};
    for (const bh_method* const* list = given.methods;
         list != nullptr && *list != nullptr && methods_read_ <= most_described_methods; ++list) {
      ++methods_read_;
      const bh_method raw = read_sized(**list);
      MethodDescription& method = service.methods.emplace_back();
      method.name = text_up_to(raw.name, longest_method_name);
      method.summary = text_up_to(raw.summary, longest_summary);
      for (const MethodSchema& each : method_schemas) {
        method.*each.kept = schema(raw.*each.given);
      }
      method.details = schema(raw.details).value_or("");
      method.annotations = schema(raw.annotations);
    }
    return service;
  }

private:
  std::size_t bytes_left_ = largest_sum_of_schemas;
  std::size_t methods_read_ = 0;
};

// Its functions throw.
class DescriptionCheck {
public:
  void plugin(const PluginDescription& description) {
    summary(description.summary, "the plugin");
    schema(description.config, "config", "the plugin");
    if (description.grants) {
      grants(*description.grants);
    }
    for (const ServiceDescription& each : description.services) {
      service(each);
    }
  }

  void service(const ServiceDescription& service) {
    summary(service.summary, service.name);
    std::set<std::string_view> names;
    for (const MethodDescription& method : service.methods) {
      if (++methods_ > most_described_methods) {
        refuse("it describes more than 1,024 methods");
      }
      if (method.name.empty() || method.name.size() > longest_method_name) {
        refuse(fmt::format("a method of {} lacks its `size`, or a `name` of at most 1,024 bytes",
                           service.name));
      }
      const std::string owner =
          fmt::format("{:.80}.{:.80}", printable_line(service.name), printable_line(method.name));
      if (!names.insert(method.name).second) {
        refuse(fmt::format("it describes {} twice", owner));
      }
      summary(method.summary, owner);
      for (const MethodSchema& each : method_schemas) {
        schema(method.*each.kept, each.key, owner);
      }
      remarks(method, owner);
    }
  }

private:
  [[noreturn]] static void refuse(const std::string& what) {
    throw bh::Exception(BH_ERROR_ARGUMENT, printable_line(what));
  }

  static void summary(std::string_view text, std::string_view owner) {
    if (text.size() > longest_summary || text.find('\n') != std::string_view::npos) {
      refuse(fmt::format("the summary of {} is not one line of at most 512 bytes", owner));
    }
  }

  void grants(std::string_view text) {
    if (text.size() > largest_schema) {
      refuse("`grants` has more than 256 KiB");
    }
    count(text);
    if (const Result<SandboxGrants> read = read_requested_grants(text, {}); !read) {
      refuse(read.error().reason);
    }
  }

  void count(std::string_view text) {
    bytes_ += text.size();
    if (bytes_ > largest_sum_of_schemas) {
      refuse("its schemas, details and annotations together have more than 1 MiB");
    }
  }

  void remarks(const MethodDescription& method, std::string_view owner) {
    if (method.details.size() > longest_details) {
      refuse(fmt::format("the details of {} have more than 64 KiB", owner));
    }
    count(method.details);
    if (method.annotations) {
      count(*method.annotations);
      const Result<Value> parsed = parse_json(*method.annotations, LargeIntegers::round);
      if (!parsed || !parsed->is(BH_MAP) || method.annotations->size() > largest_schema) {
        refuse(fmt::format("the annotations of {} are no JSON object of at most 256 KiB", owner));
      }
    }
  }

  void schema(const SchemaText& text, std::string_view key, std::string_view owner) {
    if (!text) {
      return;
    }
    if (text->size() > largest_schema) {
      refuse(fmt::format("the `{}` schema of {} has more than 256 KiB", key, owner));
    }
    count(*text);
    if (const Result<schema::Schema> parsed = schema::Schema::parse(*text); !parsed) {
      refuse(
          fmt::format("the `{}` schema of {} is invalid: {}", key, owner, parsed.error().reason));
    }
  }

  std::size_t bytes_ = 0;
  std::size_t methods_ = 0;
};

Value schema_as_value(const SchemaText& text, SchemaForm form) {
  return text && form == SchemaForm::parsed ? *parse_json(*text, LargeIntegers::round)
                                            : Value(text);
}

bool has_a_double(View value) {
  return value.is(BH_DOUBLE) || std::ranges::any_of(value.items(), has_a_double) ||
         std::ranges::any_of(value.members(), has_a_double, &bh_member::value);
}

SchemaText schema_text_from(View text) {
  return text.is(BH_STRING) ? SchemaText(text.string()) : std::nullopt;
}

} // namespace

PluginDescription read_description(const bh_plugin& plugin, std::span<const Provided> provided) {
  DescriptionReader reader;
  PluginDescription description{text_up_to(plugin.summary, longest_summary),
                                reader.schema(plugin.config_schema),
                                {},
                                reader.schema(plugin.grants)};
  for (std::size_t index = 0; index < provided.size(); ++index) {
    bh_service service = read_sized(*plugin.provides[index]);
    service.name = provided[index].name.c_str();
    if (service.summary != nullptr || service.methods != nullptr) {
      description.services.push_back(reader.service(service));
    }
  }
  return description;
}

ServiceDescription read_description(const char* service, const char* summary,
                                    const bh_method* const* methods) {
  bh_service given{};
  given.name = service;
  given.summary = summary;
  given.methods = methods;
  return DescriptionReader().service(given);
}

Result<void> check_description(const PluginDescription& description) try {
  DescriptionCheck().plugin(description);
  return {};
} catch (const bh::Exception& refusal) {
  return Error{BH_ERROR_ARGUMENT, "the manifest is malformed: " + refusal.error().reason,
               "ask the plugin's author for a corrected build"};
} catch (...) {
  return bh::current_error();
}

Result<ServiceDescription> read_host_service_description(const bh_service& service) try {
  ServiceDescription description = DescriptionReader().service(read_sized(service));
  DescriptionCheck().service(description);
  return description;
} catch (const bh::Exception& refusal) {
  return Error{BH_ERROR_ARGUMENT, refusal.error().reason};
}

void enforce_schemas(const ServiceDescription& service, DeclaredSchemas& of_provider) {
  for (const MethodDescription& method : service.methods) {
    of_provider.add(service.name, method.name, method.arguments, method.takes);
  }
}

const bh_value* config_for_create(const PluginDescription& description, const Value& config,
                                  PackedValue& converted) {
  if (!description.config || !has_a_double(config)) {
    return config.raw();
  }
  converted.assign(config).check();
  if (const auto wrong =
          schema::Checker().admit(*schema::Schema::parse(*description.config), converted)) {
    throw bh::Exception(BH_ERROR_CONFIG, wrong->sentence("config"), wrong->fix);
  }
  return converted.raw();
}

Value with_description(View outline, const PluginDescription& description, SchemaForm form) {
  Value provides = bh::list();
  for (const View outlined : outline["provides"].items()) {
    Value service = outlined;
    Value methods = bh::list();
    const auto described = std::ranges::find(description.services, outlined["service"].string(),
                                             &ServiceDescription::name);
    const ServiceDescription none;
    const ServiceDescription& found = described != description.services.end() ? *described : none;
    for (const MethodDescription& method : found.methods) {
      Value entry = bh::map({{"name", method.name}, {"summary", method.summary}});
      for (const MethodSchema& each : method_schemas) {
        entry.add(each.key, schema_as_value(method.*each.kept, form));
      }
      entry.add("details", method.details)
          .add("annotations", schema_as_value(method.annotations, form));
      methods.push(std::move(entry));
    }
    service.add("summary", found.summary).add("methods", std::move(methods));
    provides.push(std::move(service));
  }
  Value whole = outline;
  whole.set("provides", std::move(provides))
      .add("summary", description.summary)
      .add("config", schema_as_value(description.config, form))
      .add("grants", schema_as_value(description.grants, form));
  return whole;
}

PluginDescription description_from(View manifest) {
  PluginDescription description{std::string(manifest["summary"].string()),
                                schema_text_from(manifest["config"]),
                                {},
                                schema_text_from(manifest["grants"])};
  for (const View given : manifest["provides"].items()) {
    ServiceDescription& service = description.services.emplace_back();
    service.name = given["service"].string();
    service.summary = given["summary"].string();
    for (const View entry : given["methods"].items()) {
      MethodDescription& method = service.methods.emplace_back();
      method.name = entry["name"].string();
      method.summary = entry["summary"].string();
      method.details = entry["details"].string();
      method.annotations = schema_text_from(entry["annotations"]);
      for (const MethodSchema& each : method_schemas) {
        method.*each.kept = schema_text_from(entry[each.key]);
      }
    }
  }
  return description;
}

} // namespace bulkhead
