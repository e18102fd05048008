// A plugin's methods as a table. Its class returns one from a static function:
//
//   static bh::Methods<Notes> methods() {
//     return {{"count", &Notes::count}, {"add", &Notes::add}};
//   }
//
//   std::size_t count() const;                      // what it returns is the reply
//   bh::Task<bh::Value> add(const bh::Call& call);  // it may `co_await`
//
// A method takes a `const bh::Call&`, or nothing. It returns one of these, or throws to fail:
//   a T that makes a Value, or a Result<T>   the reply, at once
//   Task<T>                                  the reply, when the task has finished
//   void, with a Call                        it answers `call.request` itself, now or later
//   void, without a Call                     the reply is null
//
// A task's Call lasts as long as the task, which is cancelled if the caller no longer waits.
#ifndef BULKHEAD_CPP_METHODS_HPP
#define BULKHEAD_CPP_METHODS_HPP

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "request.hpp"
#include "task.hpp"

namespace bh {
namespace detail {

template <class T> inline constexpr bool is_task = false;
template <class T> inline constexpr bool is_task<Task<T>> = true;

// A copy of all that a Call borrows.
class KeptCall {
public:
  explicit KeptCall(const Call& call)
      : caller_(call.caller), service_(call.service), method_(call.method),
        arguments_(call.arguments), call_(call) {}

  // It points into this object, which must not move afterwards.
  const Call& call() noexcept {
    call_.caller = caller_;
    call_.service = service_;
    call_.method = method_;
    call_.arguments = arguments_;
    return call_;
  }

private:
  std::string caller_;
  std::string service_;
  std::string method_;
  Value arguments_;
  Call call_;
};

} // namespace detail

// A member function of Plugin, or any function whose first parameter is the Plugin.
template <class Plugin> class Handler {
public:
  template <class Function>
  requires(std::is_invocable_v<const Function&, Plugin&, const Call&> ||
           std::is_invocable_v<const Function&, Plugin&>) Handler(Function function)
      : serve_([function](Plugin& plugin, const Call& call, Tasks& tasks) {
          serve(function, plugin, call, tasks);
        }) {}

  // A task is started in `tasks`, with the request's handle as its key.
  void operator()(Plugin& plugin, const Call& call, Tasks& tasks) const {
    serve_(plugin, call, tasks);
  }

private:
  template <class Function>
  static constexpr bool takes_call = std::is_invocable_v<const Function&, Plugin&, const Call&>;

  template <class Function>
  static auto invoke(const Function& function, Plugin& plugin, [[maybe_unused]] const Call& call) {
    if constexpr (takes_call<Function>) {
      return std::invoke(function, plugin, call);
    } else {
      return std::invoke(function, plugin);
    }
  }

  template <class Function>
  static void serve(const Function& function, Plugin& plugin, const Call& call,
                    [[maybe_unused]] Tasks& tasks) {
    using Returned = decltype(invoke(function, plugin, call));
    if constexpr (detail::is_task<Returned>) {
      tasks.start(serve_as_task(function, plugin, detail::KeptCall(call)), call.request.handle());
    } else if constexpr (std::is_void_v<Returned> && takes_call<Function>) {
      invoke(function, plugin, call);
    } else {
      call.request.answer(detail::result_of([&] { return invoke(function, plugin, call); }));
    }
  }

  template <class Function>
  static Task<> serve_as_task(const Function& function, Plugin& plugin, detail::KeptCall kept) {
    const Call& call = kept.call();
    try {
      auto task = invoke(function, plugin, call);
      const auto result = co_await task;
      call.request.answer(result);
    } catch (...) {
      call.request.fail(current_error());
    }
  }

  std::function<void(Plugin&, const Call&, Tasks&)> serve_;
};

// One entry of the table. Later releases add members at its end, each with a default. Their
// text is a `const char*`, since GCC 12 fails to link a default `std::string_view` here.
template <class Plugin> struct Method {
  const char* name;
  Handler<Plugin> handler;
  const char* service = nullptr; // for a plugin with several services; null for all of them

  // Its description, as in bh_method. Give these by name: {.name = "add", .handler = ...}.
  const char* summary = nullptr;
  const char* arguments = nullptr;
  const char* reply = nullptr;
  const char* yields = nullptr;
  const char* takes = nullptr;
  const char* details = nullptr;
  const char* annotations = nullptr;

  [[nodiscard]] bool belongs_to(std::string_view called) const noexcept {
    return service == nullptr || service == called;
  }
};

template <class Plugin> class Methods {
public:
  Methods() = default;
  Methods(std::initializer_list<Method<Plugin>> methods) : methods_(methods) {}

  // Null if the table lacks the method.
  [[nodiscard]] const Method<Plugin>* find(const Call& call) const noexcept {
    return find(call.service, call.method);
  }
  [[nodiscard]] const Method<Plugin>* find(std::string_view service,
                                           std::string_view name) const noexcept {
    for (const Method<Plugin>& method : methods_) {
      if (method.name == name && method.belongs_to(service)) {
        return &method;
      }
    }
    return nullptr;
  }

  // The methods that calls of this service reach, for a manifest.
  [[nodiscard]] std::vector<bh_method> describe(std::string_view service) const {
    std::vector<bh_method> described;
    for (const Method<Plugin>& method : methods_) {
      if (find(service, method.name) == &method) {
        described.push_back({sizeof(bh_method), 0, method.name, method.summary, method.arguments,
                             method.reply, method.yields, method.takes, method.details,
                             method.annotations});
      }
    }
    return described;
  }

  // Fails the call with BH_ERROR_UNSUPPORTED, and names the methods that its service has.
  void fail_unknown(const Call& call) const {
    std::string names;
    for (const Method<Plugin>& method : methods_) {
      if (method.belongs_to(call.service)) {
        names.append(names.empty() ? "" : ", ").append(method.name);
      }
    }
    call.fail_unknown_method(names.empty() ? "give the plugin's class a public `methods` or `serve`"
                                           : "use one of: " + names);
  }

private:
  std::vector<Method<Plugin>> methods_;
};

} // namespace bh

#endif
