// One runtime, as src/native.ts declares it. It is as thin as it can be: the rest is in TypeScript.
//
// No callback of the runtime's runs JavaScript, except the constructor of LentFile. Each adds a
// record to a list, which `step` returns. So user code never runs inside a step, and may do
// anything, also close the host.
#pragma once

#include <bulkhead/ext/items.h>
#include <bulkhead/host.h>
#include <napi.h>

#include <deque>
#include <memory>
#include <string>
#include <unordered_map>

#include "log_queue.hpp"
#include "readiness_watch.hpp"

namespace bulkhead::node {

class Runtime : public Napi::ObjectWrap<Runtime> {
public:
  static Napi::Function define(Napi::Env env);

  explicit Runtime(const Napi::CallbackInfo& info);
  ~Runtime() override { destroy(); }

private:
  using Arguments = const Napi::CallbackInfo&;

  // As `Kind` in src/native.ts.
  enum class Kind : std::uint8_t {
    done,
    failed,
    event,
    request,
    abandoned,
    item,
    finished,
    credit
  };

  // An operation, a subscription, a lock or a request. JavaScript knows it by its id.
  struct Target {
    Runtime* runtime;
    double id;
    bh_handle handle = BH_NO_HANDLE;
    std::size_t unread = 0;  // of the items since it was last resumed
    bool is_paused = false;  // its stream
    std::int64_t missed = 0; // events that JavaScript cannot hold, since the last that it got
    std::unique_ptr<bh_error> refusal{}; // of such an item, which has ended the call
  };

  struct Service {
    std::string name;
    bh_service raw;
  };

  // ---- runtime_object.cpp: its life ----

  void destroy();
  static void destroy_at_exit(void* self);
  [[nodiscard]] bh_runtime* raw(Napi::Env env) const;
  static Napi::Object error_record(Napi::Env env, const bh_error& error);
  static void check(Napi::Env env, bh_status status, const bh_error& error);
  static void check(Napi::Env env, bh_status status, const char* what);
  static std::string text(Napi::Value value, const char* name);
  static Napi::Value take(Napi::Env env, bh_value* value);

  void configure(Arguments info);
  void start(Arguments info);
  Napi::Value step(Arguments info);
  void stop(Arguments info);
  void close(Arguments arguments);
  void keep_alive(Arguments info);
  Napi::Value phase(Arguments info);
  Napi::Value outcome(Arguments info);
  Napi::Value report(Arguments info);
  Napi::Value describe(Arguments info);

  // ---- services.cpp: calls, streams, events and locks ----

  template <class Begin> Napi::Value begin(Napi::Env env, const char* what, Begin begin_with);
  [[nodiscard]] bh_handle handle_of(Napi::Value id) const;
  template <class Make> void record(Kind kind, double id, Make make) noexcept;
  void ended(const Target& target, const bh_error* error, const bh_value* value);
  void refuse_item(Target& target, const bh_error& refusal);
  static void BH_CALL on_event(void* user, const bh_event* event);
  void pause(Target& target);
  static bh_item_callbacks item_callbacks(Target& target);
  static void BH_CALL on_value(void* user, const bh_error* error, const bh_value* value);
  static void BH_CALL on_request(void* self, const bh_context*, const bh_request* request);
  static void BH_CALL on_abandoned(void* self, const bh_context*, bh_handle request);

  void provide(Arguments info);
  Napi::Value call(Arguments info);
  Napi::Value providers(Arguments info);
  Napi::Value change(Arguments info);
  Napi::Value lock(Arguments info);
  Napi::Value subscribe(Arguments info);
  void publish(Arguments info);
  void cancel(Arguments info);
  void release(Arguments info);
  void reply(Arguments info);
  void fail(Arguments info);
  void refuse_request(bh_handle request) const;
  void forget_request(bh_handle request);
  void accept(Arguments info);
  Napi::Value send(Arguments info);
  void finish(Arguments info);
  void resume(Arguments info);

  bh_runtime* runtime_ = nullptr; // null once it is destroyed
  const bh_context* context_ = nullptr;
  const bh_items_ext* items_ = nullptr;
  bool has_exit_hook_ = false;
  ReadinessWatch::Owned watch_;
  std::shared_ptr<LogQueue> log_;  // null if the program takes no log
  Napi::Array* records_ = nullptr; // during a step
  std::uint32_t record_count_ = 0;
  double last_id_ = 0;
  std::unordered_map<double, Target> targets_;
  std::unordered_map<bh_handle, double> request_ids_;
  std::deque<Service> services_;
};

} // namespace bulkhead::node
