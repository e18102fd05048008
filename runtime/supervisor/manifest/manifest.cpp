#include "supervisor/manifest/manifest.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "base/flags.hpp"
#include "base/sized.hpp"

namespace bulkhead {
namespace {

Error malformed(std::string_view what) {
  return {BH_ERROR_ARGUMENT, fmt::format("the manifest is malformed: {}", what),
          "ask the plugin's author for a corrected build"};
}

bool is_blank(const char* text) {
  return text == nullptr || *text == '\0';
}

Result<void> read_provides(const bh_service* const* list, Manifest& manifest) {
  for (; list != nullptr && *list != nullptr; ++list) {
    Result<Provided> service = read_service(*list);
    if (!service) {
      return malformed(service.error().reason);
    }
    manifest.provides.push_back(std::move(*service));
  }
  return {};
}

// Of several versions of one service, each but the earliest gets a name such as `notes#2`.
void name_later_versions(std::vector<Provided>& services) {
  std::unordered_map<std::string, std::uint32_t> earliest;
  if (services.size() == 1) {
    return;
  }
  for (const Provided& service : services) {
    std::uint32_t& version = earliest.try_emplace(service.name, service.version).first->second;
    version = std::min(version, service.version);
  }
  for (Provided& service : services) {
    if (service.version != earliest.at(service.name)) {
      service.name = with_version(service.name, service.version);
    }
  }
}

// A helper's manifest passes here too, since nobody claims a later version apart from the first.
Result<void> check_service_names(const std::vector<Provided>& services) {
  for (const Provided& service : services) {
    if (std::ranges::count(services, service.name, &Provided::name) != 1) {
      return malformed(fmt::format("it provides `{}` twice", service.name));
    }
    if (const std::optional<VersionedAddress> later = VersionedAddress::parse(service.name);
        later && (service.name != with_version(later->name, service.version) ||
                  VersionedAddress::parse(later->name) ||
                  std::ranges::count(services, later->name, &Provided::name) == 0)) {
      return malformed(fmt::format("`{}` is no version of one of its services", service.name));
    }
  }
  return {};
}

Result<void> read_needs(const bh_need* const* list, Manifest& manifest) {
  for (; list != nullptr && *list != nullptr; ++list) {
    const bh_need need = read_sized(**list);
    if (is_blank(need.service)) {
      return malformed("a need lacks its `size` or `service`");
    }
    if (const Result<> flags = check_known_flags(need.flags, BH_NEED_OPTIONAL); !flags) {
      return malformed(fmt::format("its need of `{}` has {}", need.service, flags.error().reason));
    }
    manifest.needs.push_back(
        {need.service, need.min_version, need.max_version, (need.flags & BH_NEED_OPTIONAL) != 0});
  }
  return {};
}

void mark_services_that_take_items(Manifest& manifest) {
  for (const ServiceDescription& service : manifest.description.services) {
    if (std::ranges::any_of(service.methods, [](const MethodDescription& method) {
          return method.takes.has_value();
        })) {
      std::ranges::find(manifest.provides, service.name, &Provided::name)->flags |=
          BH_SERVICE_TAKES_ITEMS;
    }
  }
}

std::uint32_t count_in(View value) {
  return static_cast<std::uint32_t>(value.integer_or(0));
}

std::string name_in(View value) {
  if (value.size() == 0 || value.size() > 1024 || !value.is(BH_STRING)) {
    throw bh::Exception(BH_ERROR_CORRUPT, "a name in its manifest is empty or too long");
  }
  return std::string(value.string());
}

} // namespace

Result<Provided> read_service(const bh_service* service) {
  const bh_service whole = service != nullptr ? read_sized(*service) : bh_service{};
  if (is_blank(whole.name) || whole.serve == nullptr || whole.version == 0) {
    return Error{BH_ERROR_ARGUMENT, "a service lacks its `size`, `version`, `name` or `serve`"};
  }
  if (VersionedAddress::parse(whole.name)) {
    return Error{
        BH_ERROR_ARGUMENT,
        fmt::format("the name `{}` ends in a version; give that as `version`", whole.name)};
  }
  if (const Result<> flags = check_known_flags(
          whole.flags, BH_SERVICE_SHARED | BH_SERVICE_TAKES_ITEMS | BH_SERVICE_TAKES_FILES);
      !flags) {
    return Error{BH_ERROR_ARGUMENT,
                 fmt::format("the service `{}` has {}", whole.name, flags.error().reason)};
  }
  return Provided{whole.name, whole.version, whole.serve, whole.abandoned, whole.flags};
}

bool are_same_for_plan(const Manifest* one, const Manifest* other) {
  const auto as_planned = [](const Provided& service) {
    return std::tie(service.name, service.version, service.flags);
  };
  return one == other ||
         (one != nullptr && other != nullptr && one->needs == other->needs &&
          one->reserve == other->reserve && one->limit == other->limit &&
          std::ranges::equal(one->provides, other->provides, {}, as_planned, as_planned));
}

Manifest provisional_manifest(const std::string& id) {
  Manifest manifest;
  manifest.id = id;
  manifest.provides.push_back({.name = id, .version = 1});
  manifest.is_provisional = true;
  return manifest;
}

Result<Manifest> read_manifest(const bh_plugin* plugin) {
  if (plugin == nullptr) {
    return malformed("it is null");
  }
  const bh_plugin whole = read_sized(*plugin);
  if (whole.abi_version > BH_ABI_VERSION) {
    return Error{BH_ERROR_UNSUPPORTED,
                 fmt::format("the plugin needs ABI version {}, and this host has version {}",
                             whole.abi_version, BH_ABI_VERSION),
                 "update the host or install an older build of the plugin"};
  }
  if (whole.abi_version == 0 || is_blank(whole.id)) {
    return malformed("it lacks its `size`, `abi_version` or `id`");
  }
  Manifest manifest{.id = whole.id,
                    .version = whole.version != nullptr ? whole.version : "",
                    .provides = {},
                    .needs = {},
                    .reserve = whole.descriptor_reserve,
                    .limit = whole.descriptor_limit,
                    .create = whole.create,
                    .start = whole.start,
                    .stop = whole.stop,
                    .destroy = whole.destroy,
                    .save = whole.save};
  Result<void> read = read_provides(whole.provides, manifest);
  if (read) {
    name_later_versions(manifest.provides);
    read = check_service_names(manifest.provides);
  }
  if (read) {
    read = read_needs(whole.needs, manifest);
  }
  if (!read) {
    return read.error();
  }
  manifest.description = read_description(whole, manifest.provides);
  manifest.knows_lent_files = whole.abi_version >= 3;
  mark_services_that_take_items(manifest);
  return manifest;
}

Value outline_manifest(const Manifest& manifest) {
  Value provides = bh::list();
  Value needs = bh::list();
  for (const Provided& service : manifest.provides) {
    provides.push(bh::map({{"service", service.name},
                           {"version", service.version},
                           {"shared", (service.flags & BH_SERVICE_SHARED) != 0},
                           {"takes_items", (service.flags & BH_SERVICE_TAKES_ITEMS) != 0},
                           {"takes_files", (service.flags & BH_SERVICE_TAKES_FILES) != 0}}));
  }
  for (const Need& need : manifest.needs) {
    needs.push(bh::map({{"service", need.service},
                        {"min_version", need.min_version},
                        {"max_version", need.max_version},
                        {"optional", need.optional}}));
  }
  return bh::map({{"id", manifest.id},
                  {"version", manifest.version},
                  {"provides", std::move(provides)},
                  {"needs", std::move(needs)},
                  {"reserve", manifest.reserve},
                  {"limit", manifest.limit}});
}

Value describe_manifest(const Manifest& manifest, SchemaForm form) {
  return with_description(outline_manifest(manifest), manifest.description, form);
}

Manifest manifest_from(View description) {
  Manifest manifest;
  manifest.id = name_in(description["id"]);
  manifest.version = description["version"].string().substr(0, 1024);
  manifest.reserve = count_in(description["reserve"]);
  manifest.limit = count_in(description["limit"]);
  manifest.description = description_from(description);
  for (const View service : description["provides"].items()) {
    Provided& provided = manifest.provides.emplace_back();
    provided.name = name_in(service["service"]);
    provided.version = count_in(service["version"]);
    provided.flags =
        (service["shared"].bool_or(false) ? std::uint32_t{BH_SERVICE_SHARED} : 0U) |
        (service["takes_items"].bool_or(false) ? std::uint32_t{BH_SERVICE_TAKES_ITEMS} : 0U) |
        (service["takes_files"].bool_or(false) ? std::uint32_t{BH_SERVICE_TAKES_FILES} : 0U);
  }
  if (const Result<void> sound = check_service_names(manifest.provides); !sound) {
    throw bh::Exception(BH_ERROR_CORRUPT, sound.error().reason);
  }
  for (const View need : description["needs"].items()) {
    manifest.needs.push_back({name_in(need["service"]), count_in(need["min_version"]),
                              count_in(need["max_version"]), need["optional"].bool_or(false)});
  }
  return manifest;
}

} // namespace bulkhead
