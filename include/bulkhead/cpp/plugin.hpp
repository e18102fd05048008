// A plugin in C++ is a class. Each of these members is optional:
//
//   struct Greeter {
//     Greeter(bh::Context context, bh::View config);
//     bh::Task<> start();                    // or: void start(bh::Request request);
//     bh::Task<> stop();                     // or: void stop(bh::Request request);
//     static bh::Methods<Greeter> methods(); // see methods.hpp
//     void serve(const bh::Call& call);      // for the calls that `methods` lacks
//     void abandoned(bh_handle request);
//     bh::Value save_for_upgrade();          // or a bh::Task of it; see upgrade.hpp
//   };
//
//   BH_PLUGIN_ENTRY(greeter) {
//     static const bh::Manifest<Greeter> manifest(
//         {.id = "greeter", .version = "1.0", .provides = {{"greeter", 1}}});
//     return manifest.raw();
//   }
//
// These hooks must be public. A public function with the name of a hook and another form is a
// compile error, since it would never be called. An exception from the constructor, `start`,
// `stop`, `serve` or `save_for_upgrade` fails that request. `methods` must not throw: the entry
// function calls it.
#ifndef BULKHEAD_CPP_PLUGIN_HPP
#define BULKHEAD_CPP_PLUGIN_HPP

#include <type_traits>
#include <utility>
#include <vector>

#include "../plugin.h"
#include "context.hpp"
#include "methods.hpp"
#include "request.hpp"
#include "task.hpp"

namespace bh {

// What a Manifest declares, as in bh_plugin. Its texts must last as long as the Manifest.
struct ManifestFields {
  static constexpr std::size_t most_services = 16;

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

  const char* id = nullptr;
  const char* version = nullptr;
  Provides provides[most_services]{};
  Needs needs[most_services]{};
  std::uint32_t descriptor_reserve = 0;
  std::uint32_t descriptor_limit = 0;
  const char* summary = nullptr;       // one line
  const char* config_schema = nullptr; // the text of a JSON Schema
};

namespace detail {

// Each can be called only with what its name says. They are never evaluated, and stand in for
// nested requirements, which GCC 16 fails on if their expression is not valid.
template <class T> void take_task(Task<T>);
template <class T> std::enable_if_t<std::is_member_object_pointer_v<T>> take_data_member(T);
template <class T> std::enable_if_t<std::is_member_function_pointer_v<T>> take_function(T);
template <class T> std::enable_if_t<std::is_function_v<T>> take_function(T*);

// Passes for an argument of any type. It is never evaluated.
struct AnyArgument {
  template <class T> operator T&() const;
};

// The `methods` of a bh_service.
class MethodList {
public:
  const bh_method* const* keep(std::vector<bh_method> methods) {
    methods_ = std::move(methods);
    if (methods_.empty()) {
      return nullptr;
    }
    for (const bh_method& method : methods_) {
      list_.push_back(&method);
    }
    list_.push_back(nullptr);
    return list_.data();
  }

private:
  std::vector<bh_method> methods_;
  std::vector<const bh_method*> list_;
};

template <class T> Task<> answer(Request request, Task<T> task) {
  const Result<T> result = co_await task;
  request.attempt([&] { request.answer(result); });
}

} // namespace detail

// Whether the class has a public function of this name: a single one, or overloads that take up to
// three arguments.
// NOLINTBEGIN(bugprone-macro-parentheses): `Plugin` is a type
#define BH_HAS_FUNCTION(Plugin, name)                                                              \
  (!requires { detail::take_data_member(&Plugin::name); } &&                                       \
   (                                                                                               \
       requires { detail::take_function(&Plugin::name); } ||                                       \
       requires(Plugin & object) { object.name(); } ||                                             \
       requires(Plugin & object, detail::AnyArgument any) { object.name(any); } ||                 \
       requires(Plugin & object, detail::AnyArgument any) { object.name(any, any); } ||            \
       requires(Plugin & object, detail::AnyArgument any) { object.name(any, any, any); }))
// NOLINTEND(bugprone-macro-parentheses)

// Makes a class a plugin. It asks for the BH_ABI_VERSION of these headers, so the plugin needs a
// host of this release or a later one.
template <class Plugin> class Manifest {
public:
  explicit Manifest(const ManifestFields& fields) {
    const Methods<Plugin> table = method_table();
    for (std::size_t index = 0; index < most; ++index) {
      if (const auto& [name, version, flags, summary] = fields.provides[index]; name != nullptr) {
        const bh_method* const* const methods = methods_[index].keep(table.describe(name));
        services_[index] = {
            sizeof(bh_service), version, name, serve, abandoned, flags, 0, summary, methods};
        service_list_[index] = &services_[index];
      }
      if (const auto& [name, least, greatest, flags] = fields.needs[index]; name != nullptr) {
        needs_[index] = {sizeof(bh_need), flags, name, least, greatest};
        need_list_[index] = &needs_[index];
      }
    }
    raw_ = {sizeof(bh_plugin),
            BH_ABI_VERSION,
            fields.id,
            fields.version,
            service_list_,
            need_list_,
            fields.descriptor_reserve,
            fields.descriptor_limit,
            create,
            start,
            stop,
            destroy,
            save,
            fields.summary,
            fields.config_schema};
  }
  Manifest(const Manifest&) = delete;
  Manifest& operator=(const Manifest&) = delete;

  [[nodiscard]] const bh_plugin* raw() const noexcept { return &raw_; }

private:
  static constexpr std::size_t most = ManifestFields::most_services;

  // The tasks are destroyed before the plugin that they use.
  struct Instance {
    Plugin plugin;
    Methods<Plugin> methods;
    Tasks tasks;
  };

  static Plugin construct([[maybe_unused]] Context context, [[maybe_unused]] View config) {
    if constexpr (std::is_constructible_v<Plugin, Context, View>) {
      return Plugin(Context(context), View(config));
    } else {
      return Plugin();
    }
  }

  static Methods<Plugin> method_table() {
    if constexpr (requires { Methods<Plugin>(Plugin::methods()); }) {
      return Plugin::methods();
    } else {
      static_assert(!BH_HAS_FUNCTION(Plugin, methods),
                    "write `static bh::Methods<Plugin> methods()`, or make it private");
      return {};
    }
  }

  static bh_status BH_CALL create(const bh_context* context, const bh_value* config, void** self,
                                  bh_error* error) noexcept {
    try {
      *self = new Instance{construct(context, config), method_table(), Tasks(context)};
      return BH_OK;
    } catch (...) {
      return current_error().store(error);
    }
  }

  static void BH_CALL start(void* self, const bh_context* context, bh_handle handle) noexcept {
    const Request request(context, handle);
    [[maybe_unused]] Instance& instance = *static_cast<Instance*>(self);
    [[maybe_unused]] Plugin& plugin = instance.plugin;
    if constexpr (requires { plugin.start(request); }) {
      static_assert(!detail::is_task<decltype(plugin.start(request))>,
                    "a `start` that returns a bh::Task takes no parameter");
      static_assert(
          !requires { plugin.start(); },
          "`start()` is never called beside `start(bh::Request)`; keep one of them public");
      request.attempt([&] { plugin.start(request); });
    } else if constexpr (requires { detail::take_task(plugin.start()); }) {
      request.attempt([&] { instance.tasks.start(detail::answer(request, plugin.start())); });
    } else {
      static_assert(!BH_HAS_FUNCTION(Plugin, start),
                    "write `bh::Task<> start()` or `void start(bh::Request)`, or make it private");
      request.reply();
    }
  }

  static void BH_CALL stop(void* self, const bh_context* context, bh_handle handle) noexcept {
    const Request request(context, handle);
    [[maybe_unused]] Instance& instance = *static_cast<Instance*>(self);
    [[maybe_unused]] Plugin& plugin = instance.plugin;
    if constexpr (requires { plugin.stop(request); }) {
      static_assert(!detail::is_task<decltype(plugin.stop(request))>,
                    "a `stop` that returns a bh::Task takes no parameter");
      static_assert(
          !requires { plugin.stop(); },
          "`stop()` is never called beside `stop(bh::Request)`; keep one of them public");
      request.attempt([&] { plugin.stop(request); });
    } else if constexpr (requires { detail::take_task(plugin.stop()); }) {
      request.attempt([&] { instance.tasks.start(detail::answer(request, plugin.stop())); });
    } else {
      static_assert(!BH_HAS_FUNCTION(Plugin, stop),
                    "write `bh::Task<> stop()` or `void stop(bh::Request)`, or make it private");
      request.reply();
    }
  }

  static void BH_CALL save(void* self, const bh_context* context, bh_handle handle) noexcept {
    const Request request(context, handle);
    [[maybe_unused]] Instance& instance = *static_cast<Instance*>(self);
    [[maybe_unused]] Plugin& plugin = instance.plugin;
    if constexpr (requires { detail::take_task(plugin.save_for_upgrade()); }) {
      request.attempt(
          [&] { instance.tasks.start(detail::answer(request, plugin.save_for_upgrade())); });
    } else if constexpr (requires { plugin.save_for_upgrade(); }) {
      request.attempt(
          [&] { request.answer(detail::result_of([&] { return plugin.save_for_upgrade(); })); });
    } else {
      static_assert(!BH_HAS_FUNCTION(Plugin, save_for_upgrade),
                    "write `bh::Value save_for_upgrade()`, or make it private");
      request.reply();
    }
  }

  static void BH_CALL serve(void* self, const bh_context* context, const bh_request* raw) noexcept {
    const Call call(context, *raw);
    Instance& instance = *static_cast<Instance*>(self);
    Plugin& plugin = instance.plugin;
    call.request.attempt([&] {
      if (const Method<Plugin>* const method = instance.methods.find(call)) {
        method->handler(plugin, call, instance.tasks);
      } else if constexpr (requires { plugin.serve(call); }) {
        static_assert(!detail::is_task<decltype(plugin.serve(call))>,
                      "`serve` cannot be a bh::Task; put such a method in `methods`");
        plugin.serve(call);
      } else {
        static_assert(!BH_HAS_FUNCTION(Plugin, serve),
                      "write `void serve(const bh::Call&)`, or make it private");
        instance.methods.fail_unknown(call);
      }
    });
  }

  static void BH_CALL abandoned(void* self, [[maybe_unused]] const bh_context* context,
                                bh_handle request) noexcept {
    Instance& instance = *static_cast<Instance*>(self);
    [[maybe_unused]] Plugin& plugin = instance.plugin;
    instance.tasks.cancel(request);
    if constexpr (requires { plugin.abandoned(request); }) {
      static_assert(!detail::is_task<decltype(plugin.abandoned(request))>,
                    "`abandoned` cannot be a bh::Task");
      shield(context, [&] { plugin.abandoned(request); });
    } else {
      static_assert(!BH_HAS_FUNCTION(Plugin, abandoned),
                    "write `void abandoned(bh_handle)`, or make it private");
    }
  }

  static void BH_CALL destroy(void* self) noexcept { delete static_cast<Instance*>(self); }

  bh_service services_[most]{};
  detail::MethodList methods_[most];
  bh_need needs_[most]{};
  const bh_service* service_list_[most + 1]{};
  const bh_need* need_list_[most + 1]{};
  bh_plugin raw_{};
};

#undef BH_HAS_FUNCTION

} // namespace bh

#endif
