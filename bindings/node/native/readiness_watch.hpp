// Calls a function from Node's loop whenever the runtime's descriptor says that a step is due.
//
// It uses Node's own libuv. The runtime has a copy of its own, which is hidden.
#pragma once

#include <napi.h>
#include <uv.h>

#include <cstdint>
#include <memory>

namespace bulkhead::node {

class ReadinessWatch {
public:
  // libuv still needs the object after `close`, and deletes it later.
  struct Closer {
    void operator()(ReadinessWatch* watch) const { watch->close(); }
  };
  using Owned = std::unique_ptr<ReadinessWatch, Closer>;

  static Owned start(std::int32_t descriptor, Napi::Function on_ready);

  // At first it does not keep the program running.
  void keep_alive(bool on) { (on ? uv_ref : uv_unref)(handle()); }

private:
  explicit ReadinessWatch(Napi::Function on_ready) : on_ready_(Napi::Persistent(on_ready)) {}

  // Gives 0, or an error of libuv's.
  int watch(uv_loop_t* loop, std::int32_t descriptor);
  void call();
  void close();
  uv_handle_t* handle() { return reinterpret_cast<uv_handle_t*>(&watcher_); }

  Napi::FunctionReference on_ready_;
#ifdef _WIN32
  // libuv polls only sockets there, so the system's thread pool waits for the handle.
  uv_async_t watcher_{};
  HANDLE signalled_ = nullptr;
  PTP_WAIT wait_ = nullptr;
#else
  uv_poll_t watcher_{};
#endif
};

} // namespace bulkhead::node
