#include "readiness_watch.hpp"

#include <string>

namespace bulkhead::node {

ReadinessWatch::Owned ReadinessWatch::start(std::int32_t descriptor, Napi::Function on_ready) {
  uv_loop_t* loop = nullptr;
  napi_get_uv_event_loop(on_ready.Env(), &loop);
  std::unique_ptr<ReadinessWatch> made(new ReadinessWatch(on_ready));
  if (const int failure = made->watch(loop, descriptor)) {
    throw Napi::Error::New(on_ready.Env(),
                           std::string("cannot watch the runtime: ") + uv_strerror(failure));
  }
  made->watcher_.data = made.get();
  made->keep_alive(false);
  return Owned(made.release());
}

#ifdef _WIN32
int ReadinessWatch::watch(uv_loop_t* loop, std::int32_t descriptor) {
  const auto wake = [](PTP_CALLBACK_INSTANCE, void* self, PTP_WAIT, TP_WAIT_RESULT) {
    uv_async_send(&static_cast<ReadinessWatch*>(self)->watcher_);
  };
  wait_ = ::CreateThreadpoolWait(wake, this, nullptr);
  if (wait_ == nullptr) {
    return UV_ENOMEM;
  }
  // The handle stays signalled until the step, so the next wait begins only after that.
  const int failure = uv_async_init(loop, &watcher_, [](uv_async_t* woken) {
    auto& self = *static_cast<ReadinessWatch*>(woken->data);
    self.call();
    if (self.wait_ != nullptr) {
      ::SetThreadpoolWait(self.wait_, self.signalled_, nullptr);
    }
  });
  if (failure != 0) {
    ::CloseThreadpoolWait(wait_);
    return failure;
  }
  signalled_ = LongToHandle(descriptor);
  ::SetThreadpoolWait(wait_, signalled_, nullptr);
  return 0;
}
#else
int ReadinessWatch::watch(uv_loop_t* loop, std::int32_t descriptor) {
  if (const int failure = uv_poll_init(loop, &watcher_, descriptor)) {
    return failure;
  }
  uv_poll_start(&watcher_, UV_READABLE, [](uv_poll_t* ready, int, int) {
    static_cast<ReadinessWatch*>(ready->data)->call();
  });
  return 0;
}
#endif

void ReadinessWatch::call() {
  if (on_ready_.IsEmpty()) {
    return;
  }
  const Napi::Env env = on_ready_.Env();
  const Napi::HandleScope scope(env);
  if (napi_make_callback(env, nullptr, env.Global(), on_ready_.Value(), 0, nullptr, nullptr) ==
      napi_pending_exception) {
    napi_value exception = nullptr;
    napi_get_and_clear_last_exception(env, &exception);
    napi_fatal_exception(env, exception);
  }
}

void ReadinessWatch::close() {
#ifdef _WIN32
  ::SetThreadpoolWait(wait_, nullptr, nullptr);
  ::WaitForThreadpoolWaitCallbacks(wait_, TRUE);
  ::CloseThreadpoolWait(wait_);
  wait_ = nullptr;
#endif
  on_ready_.Reset();
  uv_close(handle(),
           [](uv_handle_t* closed) { delete static_cast<ReadinessWatch*>(closed->data); });
}

} // namespace bulkhead::node
