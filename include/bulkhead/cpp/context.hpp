// A context in C++: calls, events, timers, the report and JSON. Each other extension has a header
// of its own, with a class that is made from a Context.
//
// A refusal throws bh::Exception. An exception that leaves a callback never reaches the runtime: it
// fails the plugin, as `give_up` does. All is for the loop thread, unless it says otherwise.
#ifndef BULKHEAD_CPP_CONTEXT_HPP
#define BULKHEAD_CPP_CONTEXT_HPP

#include <functional>
#include <memory>

#include "../ext/fs.h"
#include "../ext/report.h"
#include "../ext/timer.h"
#include "../ext/work.h"
#include "callback.hpp"
#include "operation.hpp"
#include "refusal.hpp"
#include "value.hpp"

namespace bh {

template <class Arguments, class Reply> struct Signature;

// How long an operation waits for descriptors or a lock, unless it is given a `wait_ms`.
inline constexpr std::uint32_t default_wait_ms = 5000;

// As cheap to copy as the pointer that it is. A `template <class = void>` spares a plugin that does
// not call the function the time to compile it.
class Context {
public:
  Context(const bh_context* raw) : raw_(raw) {}

  [[nodiscard]] const bh_context* raw() const noexcept { return raw_; }
  [[nodiscard]] std::string id() const { return raw_->id; }
  [[nodiscard]] std::string home() const { return raw_->home; }

  void log(bh_log_level level, const std::string& message) const noexcept {
    raw_->log(raw_, level, message.c_str());
  }

  // Throws if a function of the context or of an extension was refused. From its name, such as
  // "fs.read_file", the error says which of its rules was broken.
  void check(bh_status status, std::string_view function) const {
    detail::check(raw_, status, function);
  }

  template <class Table> [[nodiscard]] const Table& extension(const char* id) const {
    const void* const table = raw_->extension(raw_, id);
    if (table == nullptr) {
      throw Exception(BH_ERROR_UNSUPPORTED, std::string("the host lacks the extension ") + id,
                      "update the host");
    }
    return *static_cast<const Table*>(table);
  }

  // Starts an operation of any C extension with a lambda, and gives its handle. `arguments` are
  // those between the context and `done`. The typed forms, such as bh::Files, are easier to use.
  //
  //   context.begin(fs.read_file, [](bh::Result<bh::View> file) { ... }, "notes.txt", 4096, 1000);
  template <class Function, class Done, class... Arguments>
  bh_handle begin(Function function, Done done, Arguments... arguments) const {
    return begin_named("", nullptr, function, std::move(done), arguments...);
  }

  // Takes a handle that is stale, or BH_NO_HANDLE.
  void cancel(bh_handle operation) const noexcept { raw_->cancel(raw_, operation); }

  void give_up(const Error& error) const noexcept {
    const bh_error raw = error.raw();
    raw_->give_up(raw_, &raw);
  }

  // ---- Services and events ----

  template <class = void>
  Operation<Value> call(const std::string& service, const std::string& method, View arguments = {},
                        std::uint32_t timeout_ms = BH_FOREVER) const {
    return Operation<Value>::begin(raw_, [&](auto done, void* user, bh_handle* operation) {
      detail::check(raw_,
                    raw_->call(raw_, service.c_str(), method.c_str(), arguments.raw(), timeout_ms,
                               done, user, operation),
                    "call", arguments.raw());
    });
  }

  // The same with a callback, which takes a Result<View>. This form does not copy the reply.
  template <class Done>
  requires(!std::is_arithmetic_v<Done>) bh_handle
      call(const std::string& service, const std::string& method, View arguments, Done done,
           std::uint32_t timeout_ms = BH_FOREVER)
  const {
    return begin_named("call", arguments.raw(), raw_->call, std::move(done), service.c_str(),
                       method.c_str(), arguments.raw(), timeout_ms);
  }

  // The typed forms: see signature.hpp.
  template <class Arguments, class Reply>
  Operation<Reply> call(const Signature<Arguments, Reply>& method,
                        const std::type_identity_t<Arguments>& arguments,
                        std::uint32_t timeout_ms = BH_FOREVER) const {
    return method.begin(raw_, &arguments, timeout_ms);
  }
  template <class Reply>
  Operation<Reply> call(const Signature<void, Reply>& method,
                        std::uint32_t timeout_ms = BH_FOREVER) const {
    return method.begin(raw_, nullptr, timeout_ms);
  }

  void publish(const std::string& topic, View value) const {
    detail::check(raw_, raw_->publish(raw_, topic.c_str(), value.raw()), "publish", value.raw());
  }

  template <class = void>
  Resource subscribe(const std::string& topic, std::function<void(const bh_event*)> receive) const {
    auto listener = std::make_shared<Listener<const bh_event*>>(raw_, std::move(receive));
    bh_handle handle = BH_NO_HANDLE;
    check(raw_->subscribe(raw_, topic.c_str(), listener->call, listener.get(), &handle),
          "subscribe");
    return {raw_, handle, std::move(listener)};
  }

  // ---- ext/timer.h ----

  [[nodiscard]] std::uint64_t now_ns() const {
    return extension<bh_timer_ext>(BH_EXT_TIMER).now_ns(raw_);
  }

  template <class = void> Operation<> sleep(std::uint32_t delay_ms) const {
    return {raw_, "timer.after", extension<bh_timer_ext>(BH_EXT_TIMER).after, delay_ms};
  }

  // `due` takes nothing, and does not run if the delay is cancelled.
  template <class Due> bh_handle after(std::uint32_t delay_ms, Due due) const {
    auto done = [due = std::move(due)](const Result<void>& result) mutable {
      if (result) {
        due();
      }
    };
    return begin_named("timer.after", nullptr, extension<bh_timer_ext>(BH_EXT_TIMER).after,
                       std::move(done), delay_ms);
  }

  template <class = void>
  Resource every(std::uint32_t period_ms, std::function<void()> tick) const {
    auto listener = std::make_shared<Listener<>>(raw_, std::move(tick));
    bh_handle handle = BH_NO_HANDLE;
    check(extension<bh_timer_ext>(BH_EXT_TIMER)
              .every(raw_, period_ms, listener->call, listener.get(), &handle),
          "timer.every");
    return {raw_, handle, std::move(listener)};
  }

  // ---- ext/work.h, with a callback. work.hpp has the form for `co_await`. ----

  // Runs `job(bh_job*)` off the loop. `done` takes a Result of what it returned or threw.
  template <class Job, class Done>
  bh_handle run(Job job, Done done, std::uint32_t descriptors = 0,
                std::uint32_t wait_ms = BH_FOREVER) const {
    using Yield = std::invoke_result_t<Job&, bh_job*>;
    struct Work {
      Job job;
      Done done;
      Result<Yield> result = Error{};

      void operator()(const Result<void>& ran) { done(ran ? std::move(result) : ran.error()); }
    };
    const bh_job_fn work = [](void* user, bh_job* running) noexcept {
      Work& self = static_cast<Completion<Work>*>(user)->done;
      try {
        if constexpr (std::is_void_v<Yield>) {
          self.job(running);
          self.result = {};
        } else {
          self.result = self.job(running);
        }
      } catch (...) {
        self.result = current_error();
      }
    };
    return begin_named("work.run", nullptr, extension<bh_work_ext>(BH_EXT_WORK).run,
                       Work{std::move(job), std::move(done)}, descriptors, wait_ms, work);
  }

  // ---- ext/report.h. After the plugin has stopped, the first three do nothing. ----

  void set_details(View details) const {
    check_unless_stopped(report().set_details(raw_, details.raw()), "report.set_details",
                         details.raw());
  }
  void set_loading(bool loading) const {
    check_unless_stopped(report().set_loading(raw_, loading ? 1 : 0), "report.set_loading");
  }
  void set_degraded(const std::optional<Error>& cause) const {
    const bh_error raw = cause ? cause->raw() : bh_error{};
    check_unless_stopped(report().set_degraded(raw_, cause ? &raw : nullptr),
                         "report.set_degraded");
  }
  void add_event(const std::string& code, const std::string& message) const {
    check(report().add_event(raw_, code.c_str(), message.c_str()), "report.add_event");
  }
  void conceal(std::string_view secret) const {
    check(
        report().conceal(raw_, secret.empty() ? "" : secret.data(), detail::size32(secret.size())),
        "report.conceal");
  }

  // ---- JSON, on any thread ----

  template <class = void> [[nodiscard]] Result<Value> from_json(std::string_view json) const {
    return take([&](bh_value** out, bh_error* error) {
      return raw_->value_from_json(json.empty() ? "" : json.data(), json.size(), out, error);
    });
  }

  template <class = void>
  [[nodiscard]] std::string to_json(View value, std::uint32_t flags = BH_JSON_COMPACT) const {
    return std::string(take([&](bh_value** out, bh_error* error) {
                         return raw_->value_to_json(value.raw(), flags, out, error);
                       })->string());
  }

  // For a C function that allocates a value: `make` takes its last two parameters.
  template <class Make> Result<Value> take(Make make) const {
    bh_value* made = nullptr;
    bh_error error;
    if (make(&made, &error) != BH_OK) {
      return Error::from(error);
    }
    const std::unique_ptr<bh_value, decltype(raw_->value_free)> owned(made, raw_->value_free);
    return Value(View(made));
  }

private:
  // `name` and `value` explain a refusal.
  template <class Function, class Done, class... Arguments>
  bh_handle begin_named(const char* name, const bh_value* value, Function function, Done done,
                        Arguments... arguments) const {
    std::unique_ptr<Completion<Done>> completion(new Completion<Done>{raw_, std::move(done)});
    bh_handle operation = BH_NO_HANDLE;
    bh_status status = BH_OK;
    if constexpr (std::is_same_v<Function, decltype(bh_fs_ext::watch)>) {
      status = function(raw_, arguments..., &Completion<Done>::call_for_watch, completion.get(),
                        &operation);
    } else {
      status = function(raw_, arguments..., &Completion<Done>::call, completion.get(), &operation);
    }
    if (status != BH_OK) {
      throw Exception(detail::refusal(raw_, status, name, value));
    }
    static_cast<void>(completion.release());
    return operation;
  }

  [[nodiscard]] const bh_report_ext& report() const {
    return extension<bh_report_ext>(BH_EXT_REPORT);
  }
  void check_unless_stopped(bh_status status, const char* function,
                            const bh_value* value = nullptr) const {
    detail::check(raw_, status == BH_ERROR_STOPPED ? BH_OK : status, function, value);
  }

  const bh_context* raw_;
};

} // namespace bh

#endif
