// What a plugin in C++ declares of itself. plugin.hpp makes a manifest of this and a class.
#ifndef BULKHEAD_CPP_MANIFEST_HPP
#define BULKHEAD_CPP_MANIFEST_HPP

#include <cstddef>
#include <cstdint>
#include <string>

#include "../plugin.h"
#include "handler.hpp"
#include "signature.hpp"

namespace bh {

// What a Manifest declares, as in bh_plugin. Its texts must last as long as the Manifest.
// A bh::Service may stand for an element of `provides` or `needs`.
struct ManifestFields {
  static constexpr std::size_t most_services = 16;

  using Provides = detail::Provides;
  using Needs = detail::Needs;

  const char* id = nullptr;
  const char* version = nullptr;
  Provides provides[most_services]{};
  Needs needs[most_services]{};
  std::uint32_t descriptor_reserve = 0;
  std::uint32_t descriptor_limit = 0;
  const char* summary = nullptr;       // one line
  const char* config_schema = nullptr; // a JSON Schema, if the class has no `Config` to make one of
  const char* grants = nullptr;        // a JSON object: what it needs in a sandbox
};

namespace detail {

// The bh_plugin, and all that it points to.
class ManifestData {
public:
  ManifestData(const ManifestData&) = delete;
  ManifestData& operator=(const ManifestData&) = delete;

  [[nodiscard]] const bh_plugin* raw() const noexcept { return &plugin_; }

protected:
  static constexpr std::size_t most = ManifestFields::most_services;

  // `functions` and `service_functions` have nothing else set.
  BH_COLD ManifestData(const ManifestFields& fields, const bh_plugin& functions,
                       const bh_service& service_functions, Describer config)
      : plugin_(functions) {
    plugin_.size = sizeof plugin_;
    plugin_.abi_version = BH_ABI_VERSION;
    plugin_.id = fields.id;
    plugin_.version = fields.version;
    plugin_.provides = service_list_;
    plugin_.needs = need_list_;
    plugin_.descriptor_reserve = fields.descriptor_reserve;
    plugin_.descriptor_limit = fields.descriptor_limit;
    plugin_.summary = fields.summary;
    plugin_.config_schema = schema(fields.config_schema, config, true, nullptr);
    plugin_.grants = fields.grants;
    for (std::size_t index = 0; index < most; ++index) {
      if (const Provides& given = fields.provides[index]; given.service != nullptr) {
        bh_service& service = services_[index] = service_functions;
        service.size = sizeof service;
        service.version = given.version;
        service.name = given.service;
        service.flags = given.flags;
        service.summary = given.summary;
        service_list_[index] = &service;
      }
      if (const auto& [name, least, greatest, flags] = fields.needs[index]; name != nullptr) {
        needs_[index] = {sizeof(bh_need), flags, name, least, greatest};
        need_list_[index] = &needs_[index];
      }
    }
  }

  BH_COLD ~ManifestData() {
    while (kept_ != nullptr) {
      delete std::exchange(kept_, kept_->next);
    }
    for (const bh_service& service : services_) {
      delete[] service.methods;
    }
  }

  // A method that is implemented for a version which `provides` lacks could never be called.
  BH_COLD void provide_unless_listed(const char* name, std::uint32_t version,
                                     const bh_service& functions) {
    for (std::size_t index = 0; index < most; ++index) {
      bh_service& service = services_[index];
      if (service.name == nullptr) {
        service = functions;
        service.size = sizeof service;
        service.version = version;
        service.name = name;
        service_list_[index] = &service;
      }
      if (std::string_view(service.name) == name && service.version >= version) {
        return;
      }
    }
  }

  BH_COLD void add_method(bh_service& service, bh_method method, Describer arguments,
                          Describer reply) {
    method.arguments = schema(method.arguments, arguments, true, &service);
    method.reply = schema(method.reply, reply, false, nullptr);
    kept_ = new Kept{kept_, method, {}};
    std::size_t count = 0;
    while (service.methods != nullptr && service.methods[count] != nullptr) {
      ++count;
    }
    auto** const list = new const bh_method*[count + 2]();
    for (std::size_t index = 0; index < count; ++index) {
      list[index] = service.methods[index];
    }
    list[count] = &kept_->method;
    delete[] std::exchange(service.methods, list);
  }

  bh_service services_[most]{};

private:
  // A list of its own, since a container would add to the time that each plugin takes to compile.
  struct Kept {
    Kept* next;
    bh_method method;
    std::string text;
  };

  // `taker` is the service that gets such a value, if any.
  BH_COLD const char* schema(const char* given, Describer describe, bool is_input,
                             bh_service* taker) {
    if (describe == nullptr) {
      return given;
    }
    SchemaText text;
    text.refuses_unknown_keys = is_input;
    describe(text);
    if (text.has_file && taker != nullptr) {
      taker->flags |= BH_SERVICE_TAKES_FILES;
    }
    kept_ = new Kept{kept_, {}, text.finish()};
    return given != nullptr ? given : kept_->text.c_str();
  }

  Kept* kept_ = nullptr;
  bh_need needs_[most]{};
  const bh_service* service_list_[most + 1]{};
  const bh_need* need_list_[most + 1]{};
  bh_plugin plugin_;
};

} // namespace detail
} // namespace bh

#endif
