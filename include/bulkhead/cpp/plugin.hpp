// A plugin in C++ is a class. Each of these members is optional:
//
//   struct Greeter {
//     struct Config { ... };                 // see fields.hpp
//     Greeter(bh::Context, const Config&);   // without a Config: (bh::Context, bh::View config)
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
// Copy the Config: it lasts only until the constructor returns.
//
// These hooks must be public. A public function with the name of a hook and another form is a
// compile error, since it would never be called. An exception from the constructor, `start`,
// `stop`, `serve` or `save_for_upgrade` fails that request. `methods` must not throw: the entry
// function calls it.
#ifndef BULKHEAD_CPP_PLUGIN_HPP
#define BULKHEAD_CPP_PLUGIN_HPP

#include <exception>
#include <type_traits>
#include <utility>

#include "../plugin.h"
#include "context.hpp"
#include "manifest.hpp"
#include "methods.hpp"
#include "request.hpp"
#include "task.hpp"

namespace bh {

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

template <class Plugin>
concept HasConfig = HasFields<typename Plugin::Config>;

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
template <class Plugin> class Manifest : public detail::ManifestData {
public:
  BH_COLD explicit Manifest(const ManifestFields& fields)
      : ManifestData(fields, plugin_functions(), service_functions(), config_describer()) {
    if constexpr (has_table) {
      const Methods<Plugin> table = Plugin::methods();
      for (const Method<Plugin>& method : table.entries()) {
        if (method.version != 0 && method.service != nullptr) {
          provide_unless_listed(method.service, method.version, service_functions());
        }
      }
      for (std::size_t index = 0; index < most && services_[index].name != nullptr; ++index) {
        bh_service& service = services_[index];
        table.for_each_of(service.name, service.version, [&](const Method<Plugin>& method) {
          add_method(service,
                     {sizeof(bh_method), 0, method.name, method.summary, method.arguments,
                      method.reply, method.yields, method.takes, method.details,
                      method.annotations},
                     method.handler.describe_arguments, method.handler.describe_reply);
        });
      }
    }
  }

private:
  static constexpr bool has_table = requires { Methods<Plugin>(Plugin::methods()); };

  static bh_plugin plugin_functions() {
    bh_plugin functions{};
    functions.create = create;
    functions.start = start;
    functions.stop = stop;
    functions.destroy = destroy;
    functions.save = save;
    return functions;
  }

  static bh_service service_functions() {
    bh_service functions{};
    functions.serve = serve;
    functions.abandoned = abandoned;
    return functions;
  }

  static constexpr detail::Describer config_describer() {
    if constexpr (detail::HasConfig<Plugin>) {
      return detail::describer_of<typename Plugin::Config>();
    } else {
      return nullptr;
    }
  }

  // The tasks are destroyed before the plugin that they use.
  struct Instance {
    Plugin plugin;
    Methods<Plugin> methods;
    Tasks tasks;
  };

  static Plugin construct([[maybe_unused]] Context context, [[maybe_unused]] View config) {
    if constexpr (detail::HasConfig<Plugin>) {
      using Config = typename Plugin::Config;
      constexpr bool takes_it = std::is_constructible_v<Plugin, Context, Config>;
      static_assert(takes_it,
                    "a class with a `Config` needs the constructor (bh::Context, const Config&)");
      if constexpr (takes_it) {
        return Plugin(Context(context), detail::read_as<Config>(config, BH_ERROR_CONFIG, "config"));
      } else {
        std::terminate();
      }
    } else if constexpr (std::is_constructible_v<Plugin, Context, View>) {
      return Plugin(Context(context), View(config));
    } else if constexpr (std::is_default_constructible_v<Plugin>) {
      return Plugin();
    } else {
      static_assert(std::is_default_constructible_v<Plugin>,
                    "write the constructor (bh::Context, bh::View config), or (bh::Context, const "
                    "Config&) with a public `struct Config` that has BH_FIELDS(...)");
      std::terminate();
    }
  }

  static Methods<Plugin> method_table() {
    if constexpr (has_table) {
      return Plugin::methods();
    } else {
      static_assert(!BH_HAS_FUNCTION(Plugin, methods),
                    "write `static bh::Methods<Plugin> methods()`, or make it private");
      return {};
    }
  }

  BH_COLD static bh_status BH_CALL create(const bh_context* context, const bh_value* config,
                                          void** self, bh_error* error) noexcept {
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

  BH_COLD static void BH_CALL destroy(void* self) noexcept { delete static_cast<Instance*>(self); }
};

#undef BH_HAS_FUNCTION

} // namespace bh

#endif
