#include "services/declared_schemas.hpp"

#include <fmt/format.h>

namespace bulkhead {
namespace {

Error misfit_of(std::string_view name, const schema::Mismatch& mismatch) {
  return {BH_ERROR_ARGUMENT, mismatch.sentence(name), mismatch.fix};
}

Error uncheckable(std::string_view name, const Error& cause) {
  return {
      cause.status,
      fmt::format("the {} cannot be checked against the method's schema: {}", name, cause.reason),
      "ask the plugin's author for a simpler schema"};
}

} // namespace

const schema::Schema* DeclaredMethod::LazySchema::get() {
  if (text) [[unlikely]] {
    compiled = *schema::Schema::parse(*text);
    text.reset();
  }
  return compiled ? &*compiled : nullptr;
}

Result<void> DeclaredMethod::admit_arguments(PackedValue& arguments) try {
  if (const schema::Schema* const declared = arguments_.get()) {
    if (const auto mismatch = checker_.admit_arguments(*declared, arguments)) {
      return misfit_of("arguments", *mismatch);
    }
  }
  return {};
} catch (const bh::Exception& failure) {
  return uncheckable("arguments", failure.error());
}

Result<void> DeclaredMethod::admit_item(PackedValue& item) try {
  if (const schema::Schema* const declared = item_.get()) {
    if (const auto mismatch = checker_.admit(*declared, item)) {
      return misfit_of("item", *mismatch);
    }
  }
  return {};
} catch (const bh::Exception& failure) {
  return uncheckable("item", failure.error());
} catch (const std::bad_alloc&) {
  return bh::current_error();
}

void DeclaredSchemas::add(const std::string& service, const std::string& method,
                          const std::optional<std::string>& arguments,
                          const std::optional<std::string>& item) {
  if (arguments || item) {
    const auto [place, is_new] = services_[service].try_emplace(method, checker_, arguments, item);
    if (!is_new) {
      place->second.declare(arguments, item);
    }
  }
}

void DeclaredSchemas::forget_schemas() {
  for (auto& [service, methods] : services_) {
    for (auto& [name, method] : methods) {
      method.declare({}, {});
    }
  }
}

DeclaredMethod* DeclaredSchemas::find(std::string_view service, std::string_view method) {
  const auto methods = services_.find(service);
  if (methods == services_.end()) {
    return nullptr;
  }
  const auto found = methods->second.find(method);
  return found != methods->second.end() ? &found->second : nullptr;
}

} // namespace bulkhead
