// A service's interface, declared once for its providers and its callers:
//
//   struct Notes {
//     static constexpr bh::Service service{"notes", 1};
//     static constexpr bh::Signature<Note, std::int64_t> add{service, "add", "Stores a note."};
//     static constexpr bh::Signature<void, std::vector<Note>> list{service, "list"};
//   };
//
//   return {bh::implement(Notes::add, &Store::add)};              // in a provider's `methods`
//   .provides = {Notes::service}                                  // in its manifest
//   std::int64_t id = *co_await context.call(Notes::add, note);   // in a plugin
//   std::int64_t id = *host.call(Notes::add, {.text = "milk"});   // in a host
//
// Such a call asks for the service's version or a later one, and fails with BH_ERROR_UNSUPPORTED if
// the provider is older. A reply that is not of the declared type fails it with BH_ERROR_CORRUPT.
#ifndef BULKHEAD_CPP_SIGNATURE_HPP
#define BULKHEAD_CPP_SIGNATURE_HPP

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#include "context.hpp"
#include "conversion.hpp"

namespace bh {

namespace detail {

// ManifestFields has these two under the same names.
struct Provides {
  const char* service = nullptr;
  std::uint32_t version = 1;
  std::uint32_t flags = 0;       // such as BH_SERVICE_SHARED
  const char* summary = nullptr; // one line
};
struct Needs {
  const char* service = nullptr;
  std::uint32_t min_version = 1;
  std::uint32_t max_version = 0;
  std::uint32_t flags = 0;
};

} // namespace detail

// One version of a service. As a need it stands for that version or a later one.
struct Service {
  const char* name;
  std::uint32_t version = 1;
  const char* summary = nullptr; // one line
  std::uint32_t flags = 0;       // such as BH_SERVICE_SHARED

  constexpr operator detail::Provides() const { return {name, version, flags, summary}; }
  constexpr operator detail::Needs() const { return {name, version}; }
};

// `Arguments` and `Reply` are types of conversion.hpp, or void.
template <class Arguments, class Reply> struct Signature {
  Service service;
  const char* name;
  const char* summary = nullptr; // one line
  std::string_view provider{};

  // The same method of one provider, by its id in the config. The id is borrowed.
  [[nodiscard]] constexpr Signature at(std::string_view id) const {
    return {service, name, summary, id};
  }

  // For Context::call. `arguments` is null if the method takes none.
  Operation<Reply> begin(const bh_context* context, const Arguments* arguments,
                         std::uint32_t timeout_ms) const {
    Value given;
    if constexpr (!std::is_void_v<Arguments>) {
      given = to_value(*arguments);
    }
    std::string address = service.name;
    address.append("#").append(std::to_string(service.version));
    address.append(provider.empty() ? "" : "@").append(provider);
    return Operation<Reply>::begin(context, [&](auto, void* user, bh_handle* operation) {
      detail::check(context,
                    context->call(context, address.c_str(), name, given.raw(), timeout_ms, receive,
                                  user, operation),
                    "call", given.raw());
    });
  }

private:
  static void BH_CALL receive(void* user, const bh_error* error,
                              [[maybe_unused]] const bh_value* reply) noexcept {
    Operation<Reply>::complete(user, detail::result_of([&]() -> Result<Reply> {
                                 if (error != nullptr) {
                                   return Error::from(*error);
                                 }
                                 if constexpr (std::is_void_v<Reply>) {
                                   return {};
                                 } else {
                                   return detail::read_as<Reply>(reply, BH_ERROR_CORRUPT, "reply");
                                 }
                               }));
  }
};

} // namespace bh

#endif
