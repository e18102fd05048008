// host.h, config.h, change.h, describe.h and upgrade.h in C++. A host links to libbulkhead. A
// failure throws bh::Exception, unless the function returns a Result. Each function is for the
// thread that its C namesake is for.
//
//   bh::Host host({.home = "/var/lib/app"});
//   host.configure_file("bulkhead.yaml");
//   host.boot();
//   bh::Value greeting = *host.call("greeter", "greet", bh::map({{"name", "Ada"}}));
#ifndef BULKHEAD_CPP_HOST_HPP
#define BULKHEAD_CPP_HOST_HPP

#include <atomic>
#include <list>
#include <memory>
#include <vector>

#include "../change.h"
#include "../config.h"
#include "../describe.h"
#include "../host.h"
#include "../upgrade.h"
#include "plugin.hpp"
#include "task.hpp"

namespace bh {

// bh_host_options, with functions.
struct HostOptions {
  std::string home{};
  std::uint32_t flags = 0;
  std::function<void(bh_log_level level, const char* source, const char* message)> log{};
  bh_log_level log_level = BH_LOG_INFO;
  std::function<void()> wake{};
  std::uint32_t descriptor_ceiling = 0;
  std::string helper{};
  std::string python{};
};

// bh_config_layer. Set exactly one of `path`, `value` and `setting`.
struct ConfigLayer {
  std::optional<std::string> path{};    // a YAML file
  std::optional<Value> value{};         // of the same shape
  std::optional<std::string> setting{}; // such as "plugins.sessions.config.batch=16"
  std::uint32_t flags = 0;              // BH_LAYER_OPTIONAL
};

// bh_change_request, for Host::begin_change.
struct Change {
  bh_change_kind kind;
  std::string id{};
  std::vector<ConfigLayer> layers{};

  static Change reload(std::vector<ConfigLayer> config) {
    return {BH_CHANGE_KIND_RELOAD, {}, std::move(config)};
  }
  static Change restart(std::string plugin) { return {BH_CHANGE_KIND_RESTART, std::move(plugin)}; }
  static Change enable(std::string plugin) { return {BH_CHANGE_KIND_ENABLE, std::move(plugin)}; }
  static Change disable(std::string plugin) { return {BH_CHANGE_KIND_DISABLE, std::move(plugin)}; }

  // With `config`, the plugin gets the entry that it has there.
  static Change upgrade(std::string plugin, std::vector<ConfigLayer> config = {}) {
    return {BH_CHANGE_KIND_UPGRADE, std::move(plugin), std::move(config)};
  }
};

class Host {
public:
  explicit Host(HostOptions options = {}) {
    const HostOptions& given = callbacks_->options = std::move(options);
    bh_host_options raw{};
    raw.size = sizeof raw;
    raw.flags = given.flags | BH_HOST_TAKES_FILES; // a Value keeps them open
    raw.home = given.home.c_str();
    raw.user = callbacks_.get();
    raw.log = given.log ? log : nullptr;
    raw.wake = given.wake ? wake : nullptr;
    raw.log_level = given.log_level;
    raw.descriptor_ceiling = given.descriptor_ceiling;
    raw.helper = given.helper.c_str();
    raw.python = given.python.c_str();
    attempt(bh_runtime_create, &raw, &runtime_).check();
  }
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;

  // Stops the runtime, and joins the thread of `run_thread`. The runtime cannot be destroyed inside
  // one of its callbacks, on a thread that does not own it, or while a job is stuck. It is then
  // leaked, and it calls the functions of `HostOptions` and `provide` no more.
  ~Host() {
    bh_status status = bh_runtime_destroy(runtime_);
    if (status == BH_ERROR_WRONG_THREAD || status == BH_ERROR_STATE) {
      stop();
      if (bh_runtime_join(runtime_) == BH_OK) {
        status = bh_runtime_destroy(runtime_);
      }
    }
    if (status != BH_OK) {
      Callbacks::leak(std::move(callbacks_));
    }
  }

  [[nodiscard]] bh_runtime* raw() const noexcept { return runtime_; }
  [[nodiscard]] Context context() const noexcept { return bh_runtime_context(runtime_); }

  // Calls a function of host.h whose last parameter is the error.
  template <class Function, class... Arguments>
  static Result<void> attempt(Function function, Arguments... arguments) {
    bh_error error;
    return function(arguments..., &error) == BH_OK ? Result<void>() : Error::from(error);
  }

  void add_plugin(const bh_plugin* plugin) const {
    attempt(bh_runtime_add_plugin, runtime_, plugin).check();
  }

  // `abandoned`, if given, gets the handle of each request that nobody waits for any more.
  // `flags` are those of bh_service.
  void provide(std::string name, std::uint32_t version, std::function<void(const Call&)> serve,
               std::function<void(bh_handle)> abandoned = {}, std::uint32_t flags = 0) {
    Service& service = callbacks_->services.emplace_back(
        Service{*callbacks_, std::move(name), std::move(serve), std::move(abandoned), {}});
    service.raw = {sizeof(bh_service),
                   version,
                   service.name.c_str(),
                   Service::on_call,
                   service.abandoned ? Service::on_abandoned : nullptr,
                   flags,
                   0,
                   nullptr,
                   nullptr};
    attempt(bh_runtime_provide, runtime_, &service.raw, &service).check();
  }

  void add_extension(const std::string& id, const void* table) const {
    attempt(bh_runtime_add_extension, runtime_, id.c_str(), table).check();
  }
  void load_extension(const std::string& id, const std::string& library) const {
    attempt(bh_runtime_load_extension, runtime_, id.c_str(), library.c_str()).check();
  }

  // ---- The config. After the start, these reload it. ----

  void configure(View config) const {
    attempt(bh_runtime_configure, runtime_, config.raw()).check();
  }
  void configure_file(const std::string& path) const {
    attempt(bh_runtime_configure_file, runtime_, path.c_str()).check();
  }
  void configure_layers(const std::vector<ConfigLayer>& layers) const {
    attempt(bh_runtime_configure_layers, runtime_, RawLayers(layers).list.data()).check();
  }

  // ---- Running ----

  void start() const { attempt(bh_runtime_start, runtime_).check(); }

  // In place of `start`: makes the plan, and starts no plugin. Then run to BH_PHASE_BOOTED.
  void plan() const { attempt(bh_runtime_plan, runtime_).check(); }

  void run(bh_phase until) const {
    context().check(bh_runtime_run(runtime_, until), "bh_runtime_run");
  }
  void step(std::uint32_t wait_ms = BH_FOREVER) const {
    context().check(bh_runtime_step(runtime_, wait_ms), "bh_runtime_step");
  }
  [[nodiscard]] std::uint32_t next_timeout_ms() const {
    std::uint32_t timeout_ms = 0;
    context().check(bh_runtime_next_timeout(runtime_, &timeout_ms), "bh_runtime_next_timeout");
    return timeout_ms;
  }

  // Readable whenever a step is due. On Windows it is a HANDLE, and signalled.
  [[nodiscard]] int descriptor() const {
    std::int32_t number = -1;
    attempt(bh_runtime_descriptor, runtime_, &number).check();
    return number;
  }

  // Moves the loop to a new thread. Reach it with `call_from_any_thread`, or through a bh::Poster
  // that you made beforehand.
  void run_thread() const { attempt(bh_runtime_run_thread, runtime_).check(); }
  void join() const { context().check(bh_runtime_join(runtime_), "bh_runtime_join"); }

  void stop() const noexcept { bh_runtime_stop(runtime_); }

  bh_outcome boot(bh_phase until = BH_PHASE_SETTLED) const {
    start();
    run(until);
    return outcome();
  }

  // Runs the loop until `finished()` holds or the runtime has stopped.
  template <class Finished> void run_until(Finished finished) const {
    while (!finished() && phase() != BH_PHASE_STOPPED) {
      step();
    }
  }

  // Runs the loop until an Operation, a Task or a job has ended. If the runtime stops first, the
  // Result is BH_ERROR_CANCELLED.
  template <class Awaitable> typename Awaitable::Outcome wait(Awaitable awaitable) const {
    std::optional<typename Awaitable::Outcome> outcome;
    Tasks tasks(context());
    tasks.start(await_into(std::move(awaitable), outcome));
    run_until([&] { return tasks.size() == 0; });
    if (!outcome) {
      return Error{BH_ERROR_CANCELLED, "interrupted"};
    }
    return std::move(*outcome);
  }

  // Makes a call, and runs the loop until it has completed. [loop thread, outside callbacks]
  Result<Value> call(const std::string& service, const std::string& method, View arguments = {},
                     std::uint32_t timeout_ms = BH_FOREVER) const {
    const auto reply = std::make_shared<std::optional<Result<Value>>>();
    const auto keep = [reply](const Result<View>& result) {
      *reply = result ? Result<Value>(Value(*result)) : result.error();
    };
    context().call(service, method, arguments, keep, timeout_ms);
    run_until([&] { return reply->has_value(); });
    return std::move(*reply).value_or(Error{BH_ERROR_STOPPED, "the runtime has stopped"});
  }

  // The typed forms: see signature.hpp.
  template <class Arguments, class Reply>
  Result<Reply> call(const Signature<Arguments, Reply>& method,
                     const std::type_identity_t<Arguments>& arguments,
                     std::uint32_t timeout_ms = BH_FOREVER) const {
    return wait(context().call(method, arguments, timeout_ms));
  }
  template <class Reply>
  Result<Reply> call(const Signature<void, Reply>& method,
                     std::uint32_t timeout_ms = BH_FOREVER) const {
    return wait(context().call(method, timeout_ms));
  }

  // bh_runtime_call: on the loop thread it does the same, and on any other it waits for the loop.
  Result<Value> call_from_any_thread(const std::string& service, const std::string& method,
                                     View arguments = {},
                                     std::uint32_t timeout_ms = BH_FOREVER) const {
    return take(bh_runtime_call, runtime_, service.c_str(), method.c_str(), arguments.raw(),
                timeout_ms);
  }

  // bh_runtime_begin_call: the same without waiting. Unless this throws, `done` runs once, on the
  // loop thread.
  void begin_call(const std::string& service, const std::string& method, View arguments,
                  std::function<void(const Result<View>&)> done,
                  std::uint32_t timeout_ms = BH_FOREVER) const {
    using Begun = Completion<decltype(done)>;
    auto begun = std::make_unique<Begun>(Begun{context().raw(), std::move(done)});
    const bh_value_fn on_done = &Begun::call;
    attempt(bh_runtime_begin_call, runtime_, service.c_str(), method.c_str(), arguments.raw(),
            timeout_ms, on_done, begun.get())
        .check();
    static_cast<void>(begun.release());
  }

  // Begins a change, or throws its refusal. Dropping the Operation ends only the wait for its
  // result.
  //
  //   bh::Result<bh::Value> result = host.wait(host.begin_change(bh::Change::restart("greeter")));
  Operation<Value> begin_change(const Change& wanted) const {
    const RawLayers layers(wanted.layers);
    const bh_change_request raw{sizeof raw, wanted.kind,
                                wanted.kind == BH_CHANGE_KIND_RELOAD ? nullptr : wanted.id.c_str(),
                                wanted.layers.empty() ? nullptr : layers.list.data()};
    return Operation<Value>::begin(
        context().raw(), [&](bh_value_fn done, void* user, bh_handle* operation) {
          attempt(bh_runtime_change, runtime_, &raw, done, user, operation).check();
        });
  }

  // Each changes one plugin as the loop runs, and gives no result.
  void enable(const std::string& id) const {
    attempt(bh_runtime_enable, runtime_, id.c_str()).check();
  }
  void disable(const std::string& id) const {
    attempt(bh_runtime_disable, runtime_, id.c_str()).check();
  }
  void restart(const std::string& id) const {
    attempt(bh_runtime_restart, runtime_, id.c_str()).check();
  }

  Operation<> upgrade(const std::string& id) const {
    return Operation<>::begin(context().raw(), [&](auto done, void* user, bh_handle* operation) {
      context().check(bh_runtime_upgrade(runtime_, id.c_str(), done, user, operation),
                      "bh_runtime_upgrade");
    });
  }

  // ---- Observing ----

  [[nodiscard]] bh_phase phase() const noexcept {
    bh_phase phase = BH_PHASE_STOPPED;
    bh_runtime_phase(runtime_, &phase);
    return phase;
  }

  [[nodiscard]] bh_outcome outcome() const noexcept {
    bh_outcome outcome = BH_OUTCOME_FAILED;
    bh_runtime_outcome(runtime_, &outcome);
    return outcome;
  }

  [[nodiscard]] Value report() const { return *take(bh_runtime_report, runtime_); }
  [[nodiscard]] std::string report_text() const { return report_to_text(report()); }

  // What the plugin of one entry offers, and a map of that for all entries.
  [[nodiscard]] Value describe(const std::string& id) const {
    return *take(bh_runtime_describe, runtime_, id.c_str());
  }
  [[nodiscard]] Value describe() const { return *take(bh_runtime_describe, runtime_, nullptr); }

  // ---- Without a runtime, on any thread ----

  // `use` is the path of a library, or the name of a bundled plugin.
  static Result<Value> describe_plugin(const std::string& use, const std::string& helper = {}) {
    return take(bh_plugin_describe, use.c_str(), helper.c_str());
  }
  static Result<void> check_schema(View schema, View value, const std::string& name = {}) {
    return attempt(bh_schema_check, schema.raw(), value.raw(), name.c_str());
  }

  // The newest report that is stored in a home, and a list of all of them.
  static Result<Value> load_report(const std::string& home) {
    return take(bh_report_load, home.c_str());
  }
  static Result<Value> load_all_reports(const std::string& home) {
    return take(bh_report_load_all, home.c_str());
  }

  static std::string report_to_text(View stored) {
    return std::string(take(bh_report_to_text, stored.raw())->string());
  }
  static std::string report_to_html(View stored) {
    return std::string(take(bh_report_to_html, stored.raw())->string());
  }

  static Result<Value> from_json(std::string_view json) {
    return take(bh_value_from_json, json.empty() ? "" : json.data(), json.size());
  }
  static std::string to_json(View value, std::uint32_t flags = BH_JSON_COMPACT) {
    return std::string(take(bh_value_to_json, value.raw(), flags)->string());
  }

  static std::string_view library_version() noexcept { return bh_version(); }
  static std::string_view status_name(bh_status status) noexcept { return bh_status_name(status); }

private:
  struct Callbacks;

  // They point into the layers that they are made from.
  struct RawLayers {
    explicit RawLayers(const std::vector<ConfigLayer>& layers) {
      for (const auto& [path, value, setting, flags] : layers) {
        each.push_back({sizeof(bh_config_layer), flags, path ? path->c_str() : nullptr,
                        value ? value->raw() : nullptr, setting ? setting->c_str() : nullptr});
        list.push_back(&each.back());
      }
      list.push_back(nullptr);
    }

    std::list<bh_config_layer> each;
    std::vector<const bh_config_layer*> list;
  };

  struct Service {
    const Callbacks& owner;
    std::string name;
    std::function<void(const Call&)> serve;
    std::function<void(bh_handle)> abandoned;
    bh_service raw;

    static void BH_CALL on_call(void* self, const bh_context* context,
                                const bh_request* raw) noexcept {
      const Service& service = *static_cast<Service*>(self);
      const Call call(context, *raw);
      call.request.attempt([&] {
        if (service.owner.leaked) {
          throw Exception(BH_ERROR_UNAVAILABLE, "the host has been destroyed");
        }
        service.serve(call);
      });
    }

    static void BH_CALL on_abandoned(void* self, const bh_context* context,
                                     bh_handle request) noexcept {
      if (const Service& service = *static_cast<Service*>(self); !service.owner.leaked) {
        shield(context, [&] { service.abandoned(request); });
      }
    }
  };

  // All that the runtime points to. It has to stay for as long as the runtime does.
  struct Callbacks {
    HostOptions options;
    std::list<Service> services;
    std::atomic<bool> leaked = false;
    Callbacks* leaked_before = nullptr;

    // The list keeps them reachable, so that a leak checker does not report them.
    static void leak(std::unique_ptr<Callbacks> callbacks) noexcept {
      static std::atomic<Callbacks*> last_leaked = nullptr;
      Callbacks* const kept = callbacks.release();
      kept->leaked = true;
      kept->leaked_before = last_leaked.exchange(kept);
    }
  };

  // Calls a function of host.h that allocates a value. `arguments` are all but its last two.
  template <class Function, class... Arguments>
  static Result<Value> take(Function function, Arguments... arguments) {
    bh_value* made = nullptr;
    if (const Result<> result = attempt(function, arguments..., &made); !result) {
      return result.error();
    }
    const std::unique_ptr<bh_value, decltype(&bh_value_free)> owned(made, bh_value_free);
    return Value(View(made));
  }

  template <class Awaitable>
  static Task<> await_into(Awaitable awaitable,
                           std::optional<typename Awaitable::Outcome>& outcome) {
    try {
      auto result = co_await awaitable;
      outcome.emplace(std::move(result));
    } catch (...) {
      outcome.emplace(current_error());
    }
  }

  // The runtime has nowhere to report an exception from these two.
  static void BH_CALL log(void* user, bh_log_level level, const char* source,
                          const char* message) noexcept try {
    if (const Callbacks& callbacks = *static_cast<Callbacks*>(user); !callbacks.leaked) {
      callbacks.options.log(level, source, message);
    }
  } catch (...) {
  }
  static void BH_CALL wake(void* user) noexcept try {
    if (const Callbacks& callbacks = *static_cast<Callbacks*>(user); !callbacks.leaked) {
      callbacks.options.wake();
    }
  } catch (...) {
  }

  std::unique_ptr<Callbacks> callbacks_ = std::make_unique<Callbacks>();
  bh_runtime* runtime_ = nullptr;
};

} // namespace bh

#endif
