// The function behind a method. After the plugin, it takes
//   nothing, or a `const bh::Call&`
//   its arguments, as a type of conversion.hpp, and then perhaps the `const bh::Call&`
//
// It returns one of these, or throws to fail:
//   a T, or a Result<T>    the reply, at once. T is a type of conversion.hpp, or makes a Value
//   Task<T>                the reply, when the task has finished
//   void, with a Call      it answers `call.request` itself, now or later
//   void, without a Call   the reply is null
//
// A task's arguments and Call last as long as the task, which is cancelled if the caller no longer
// waits.
#ifndef BULKHEAD_CPP_HANDLER_HPP
#define BULKHEAD_CPP_HANDLER_HPP

#include <functional>
#include <string>
#include <type_traits>
#include <utility>

#include "conversion.hpp"
#include "request.hpp"
#include "task.hpp"

namespace bh {
namespace detail {

template <class T> inline constexpr bool is_task = false;
template <class T> inline constexpr bool is_task<Task<T>> = true;

template <class T> struct ReplyOf { using Type = T; };
template <class T> struct ReplyOf<Task<T>> { using Type = T; };
template <class T> struct ReplyOf<Result<T>> { using Type = T; };

// Each gives a pointer to the type of the first parameter after the plugin. None is evaluated.
template <class R, class C, class First, class... Rest>
std::remove_cvref_t<First>* first_parameter(R (C::*)(First, Rest...));
template <class R, class C, class First, class... Rest>
std::remove_cvref_t<First>* first_parameter(R (C::*)(First, Rest...) const);
template <class R, class C, class First, class... Rest>
std::remove_cvref_t<First>* first_parameter(R (C::*)(First, Rest...) &);
template <class R, class C, class First, class... Rest>
std::remove_cvref_t<First>* first_parameter(R (C::*)(First, Rest...) const&);
template <class R, class Plugin, class First, class... Rest>
std::remove_cvref_t<First>* first_parameter(R (*)(Plugin, First, Rest...));
template <class R, class C, class Plugin, class First, class... Rest>
std::remove_cvref_t<First>* first_of_lambda(R (C::*)(Plugin, First, Rest...) const);
template <class Lambda>
auto first_parameter(Lambda) -> decltype(first_of_lambda(&Lambda::operator()));

struct NoArguments {};
struct WrongForm {};

// How a function is called: with which arguments, and whether with the Call.
template <class Given, bool WithCall> struct Form {
  using Arguments = Given;
  static constexpr bool takes_call = WithCall;

  template <class Function, class Plugin>
  static auto invoke(const Function& function, Plugin& plugin, [[maybe_unused]] Given& arguments,
                     [[maybe_unused]] const Call& call) {
    if constexpr (std::is_same_v<Given, NoArguments> && WithCall) {
      return std::invoke(function, plugin, call);
    } else if constexpr (std::is_same_v<Given, NoArguments>) {
      return std::invoke(function, plugin);
    } else if constexpr (WithCall) {
      return std::invoke(function, plugin, std::move(arguments), call);
    } else {
      return std::invoke(function, plugin, std::move(arguments));
    }
  }

  static Given read([[maybe_unused]] const Call& call) {
    if constexpr (std::is_same_v<Given, NoArguments>) {
      return {};
    } else {
      return read_as<Given>(call.arguments, BH_ERROR_ARGUMENT, "arguments");
    }
  }
};

template <class Function, class Plugin> auto find_form() {
  using Callee = const Function&;
  if constexpr (std::is_invocable_v<Callee, Plugin&, const Call&>) {
    return Form<NoArguments, true>();
  } else if constexpr (std::is_invocable_v<Callee, Plugin&>) {
    return Form<NoArguments, false>();
  } else if constexpr (requires(Callee function) { first_parameter(function); }) {
    using Given = std::remove_pointer_t<decltype(first_parameter(std::declval<Callee>()))>;
    if constexpr (std::is_invocable_v<Callee, Plugin&, Given>) {
      return Form<Given, false>();
    } else if constexpr (std::is_invocable_v<Callee, Plugin&, Given, const Call&>) {
      return Form<Given, true>();
    } else {
      return WrongForm();
    }
  } else {
    return WrongForm();
  }
}

template <class Function, class Plugin> using FormOf = decltype(find_form<Function, Plugin>());

template <class Function, class Plugin, class Its = FormOf<Function, Plugin>>
using ReturnOf =
    decltype(Its::invoke(std::declval<Function>(), std::declval<Plugin&>(),
                         std::declval<typename Its::Arguments&>(), std::declval<const Call&>()));

// A copy of all that a Call borrows.
class KeptCall {
public:
  BH_NOT_INLINED explicit KeptCall(const Call& call)
      : caller_(call.caller), service_(call.service), method_(call.method),
        arguments_(call.arguments), call_(call) {}
  BH_NOT_INLINED KeptCall(KeptCall&&) noexcept = default;
  BH_NOT_INLINED ~KeptCall() = default;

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

// Writes the schema of one type. Null where a type says nothing.
using Describer = void (*)(SchemaText&);

template <class T> constexpr Describer describer_of() {
  if constexpr (Convertible<T> && !std::is_same_v<T, Value>) {
    return [](SchemaText& schema) { Conversion<T>::describe(schema, {}); };
  } else {
    return nullptr;
  }
}

} // namespace detail

// A member function of Plugin, or any function whose first parameter is the Plugin.
template <class Plugin> class Handler {
public:
  template <class Function>
  requires(!std::is_same_v<Function, Handler>) Handler(Function function) {
    using Its = detail::FormOf<Function, Plugin>;
    if constexpr (std::is_same_v<Its, detail::WrongForm>) {
      static_assert(!std::is_same_v<Its, detail::WrongForm>,
                    "a method takes nothing, (const bh::Call&), (const Arguments&) or (const "
                    "Arguments&, const bh::Call&). A lambda takes the plugin before these");
    } else {
      using Arguments = typename Its::Arguments;
      using Reply = typename detail::ReplyOf<detail::ReturnOf<Function, Plugin>>::Type;
      if constexpr (!std::is_same_v<Arguments, detail::NoArguments> &&
                    !detail::Convertible<Arguments>) {
        detail::must_be_convertible<Arguments>();
      } else if constexpr (!std::is_void_v<Reply> && !detail::Convertible<Reply> &&
                           !std::is_constructible_v<Value, Reply>) {
        detail::must_be_convertible<Reply>();
      } else {
        describe_arguments = detail::describer_of<Arguments>();
        describe_reply = detail::describer_of<Reply>();
        serve_ = [function](Plugin& plugin, const Call& call, Tasks& tasks) {
          serve(function, plugin, call, tasks);
        };
      }
    }
  }

  // A task is started in `tasks`, with the request's handle as its key.
  void operator()(Plugin& plugin, const Call& call, Tasks& tasks) const {
    serve_(plugin, call, tasks);
  }

  detail::Describer describe_arguments = nullptr;
  detail::Describer describe_reply = nullptr;

private:
  template <class Function>
  static void serve(const Function& function, Plugin& plugin, const Call& call,
                    [[maybe_unused]] Tasks& tasks) {
    using Its = detail::FormOf<Function, Plugin>;
    using Returned = detail::ReturnOf<Function, Plugin>;
    if constexpr (detail::is_task<Returned>) {
      tasks.start(serve_as_task(function, plugin, detail::KeptCall(call)), call.request.handle());
    } else {
      auto arguments = Its::read(call);
      if constexpr (std::is_void_v<Returned>) {
        Its::invoke(function, plugin, arguments, call);
        if constexpr (!Its::takes_call) {
          call.request.reply();
        }
      } else if constexpr (std::is_same_v<typename detail::ReplyOf<Returned>::Type, Returned>) {
        call.request.reply(Its::invoke(function, plugin, arguments, call));
      } else {
        call.request.answer(Its::invoke(function, plugin, arguments, call));
      }
    }
  }

  template <class Function>
  static Task<> serve_as_task(const Function& function, Plugin& plugin, detail::KeptCall kept) {
    using Its = detail::FormOf<Function, Plugin>;
    const Call& call = kept.call();
    try {
      auto arguments = Its::read(call);
      auto task = Its::invoke(function, plugin, arguments, call);
      const auto result = co_await task;
      call.request.answer(result);
    } catch (...) {
      call.request.fail(current_error());
    }
  }

  std::function<void(Plugin&, const Call&, Tasks&)> serve_;
};

} // namespace bh

#endif
