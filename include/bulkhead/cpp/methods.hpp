// A plugin's methods as a table. Its class returns one from a static function:
//
//   static bh::Methods<Notes> methods() {
//     return {{"count", &Notes::count}, {"add", &Notes::add}};
//   }
//
//   std::size_t count() const;                    // what it returns is the reply
//   bh::Task<std::int64_t> add(const Note& note); // it may `co_await`
//
// handler.hpp has the forms that a method may have. Its schemas follow from its types.
#ifndef BULKHEAD_CPP_METHODS_HPP
#define BULKHEAD_CPP_METHODS_HPP

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "handler.hpp"
#include "signature.hpp"

namespace bh {

// One entry of the table. Later releases add members at its end, each with a default. Their
// text is a `const char*`, since GCC 12 fails to link a default `std::string_view` here.
template <class Plugin> struct Method {
  const char* name;
  Handler<Plugin> handler;
  const char* service = nullptr; // for a plugin with several services; null for all of them

  // Its description, as in bh_method. Give these by name: {.name = "add", .handler = ...}.
  // `arguments` and `reply` take the place of the schemas that follow from the handler.
  const char* summary = nullptr;
  const char* arguments = nullptr;
  const char* reply = nullptr;
  const char* yields = nullptr;
  const char* takes = nullptr;
  const char* details = nullptr;
  const char* annotations = nullptr;

  // It serves this version of its service and later ones, up to the next entry of the same name.
  std::uint32_t version = 0;

  // `called` may have a version behind it, as in "notes#2".
  [[nodiscard]] bool belongs_to(std::string_view called,
                                std::uint32_t called_version) const noexcept {
    return version <= called_version && (service == nullptr || service == called ||
                                         service == called.substr(0, called.rfind('#')));
  }
};

namespace detail {

// Becomes the Method of whichever plugin's table it is put in.
template <class Arguments, class Reply, class Function> struct Implementation {
  Signature<Arguments, Reply> signature;
  Function function;

  template <class Plugin> operator Method<Plugin>() const {
    Method<Plugin> method{signature.name, function, signature.service.name, signature.summary};
    method.version = signature.service.version;
    using Its = FormOf<Function, Plugin>;
    if constexpr (!std::is_same_v<Its, WrongForm>) {
      using Returned = ReturnOf<Function, Plugin>;
      static_assert(
          std::is_same_v<typename Its::Arguments,
                         std::conditional_t<std::is_void_v<Arguments>, NoArguments, Arguments>>,
          "the method must take the arguments that its bh::Signature declares");
      static_assert(std::is_same_v<typename ReplyOf<Returned>::Type, Reply> ||
                        (std::is_void_v<Returned> && Its::takes_call),
                    "the method must return the reply that its bh::Signature declares, or a "
                    "bh::Result or bh::Task of it");
      method.handler.describe_reply = describer_of<Reply>();
    }
    return method;
  }
};

} // namespace detail

// The entry of the table for a method of a declared interface: see signature.hpp.
template <class Arguments, class Reply, class Function>
detail::Implementation<Arguments, Reply, Function>
implement(const Signature<Arguments, Reply>& signature, Function handler) {
  return {signature, handler};
}

template <class Plugin> class Methods {
public:
  Methods() = default;
  Methods(std::initializer_list<Method<Plugin>> methods) : methods_(methods) {}

  // Null if the table lacks the method.
  [[nodiscard]] const Method<Plugin>* find(const Call& call) const noexcept {
    return find(call.service, call.version, call.method);
  }
  [[nodiscard]] const Method<Plugin>* find(std::string_view service, std::uint32_t version,
                                           std::string_view name) const noexcept {
    const Method<Plugin>* found = nullptr;
    for (const Method<Plugin>& method : methods_) {
      if (method.name == name && method.belongs_to(service, version) &&
          (found == nullptr || method.version > found->version)) {
        found = &method;
      }
    }
    return found;
  }

  [[nodiscard]] const std::vector<Method<Plugin>>& entries() const noexcept { return methods_; }

  // Calls `visit` with each entry that calls of this service reach.
  template <class Visit>
  void for_each_of(std::string_view service, std::uint32_t version, Visit visit) const {
    for (const Method<Plugin>& method : methods_) {
      if (find(service, version, method.name) == &method) {
        visit(method);
      }
    }
  }

  // Fails the call with BH_ERROR_UNSUPPORTED, and names the methods that its service has.
  BH_COLD void fail_unknown(const Call& call) const {
    std::string fix;
    for_each_of(call.service, call.version, [&](const Method<Plugin>& method) {
      fix.append(fix.empty() ? "use one of: " : ", ").append(method.name);
    });
    call.fail_unknown_method(fix.empty() ? "give the plugin's class a public `methods` or `serve`"
                                         : fix.c_str());
  }

private:
  std::vector<Method<Plugin>> methods_;
};

} // namespace bh

#endif
