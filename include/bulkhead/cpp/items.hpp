// ext/items.h in C++: calls that stream. [loop thread]
//
//   bh::Task<> lines(const bh::Call& call) {          // a method of the provider
//     bh::Items items(call);
//     for (const std::string& line : lines_) {
//       (co_await items.send(line)).check();          // waits while the caller is behind
//     }
//   }
//
//   bh::ItemCall call(context, "log", "lines");       // its caller
//   while (const std::optional<bh::Value> line = *co_await call.next()) { ... }
//
// Items are taken only while a `next` waits. So a reader that is busy slows its writer.
#ifndef BULKHEAD_CPP_ITEMS_HPP
#define BULKHEAD_CPP_ITEMS_HPP

#include <memory>
#include <optional>
#include <string>

#include "../ext/items.h"
#include "request.hpp"
#include "task.hpp"

namespace bh {
namespace detail {

// What the C callbacks of one side of a stream reach.
struct ItemState : std::enable_shared_from_this<ItemState> {
  // One task at a time may wait for each of the two things.
  struct Wait : std::suspend_always {
    explicit Wait(RunningTask*& of) : waiter(of) {
      if (waiter != nullptr) {
        detail::fail(BH_ERROR_STATE, "another task is waiting for this stream already");
      }
    }
    Wait(const Wait&) = delete;
    ~Wait() { waiter = nullptr; }

    template <class Caller> void await_suspend(std::coroutine_handle<Caller> caller) {
      waiter = caller.promise().running;
      waiter->wait(caller);
    }

    RunningTask*& waiter;
  };

  explicit ItemState(Context owner)
      : context(owner.raw()), items(&owner.extension<bh_items_ext>(BH_EXT_ITEMS)) {}

  static std::shared_ptr<ItemState> of(void* user) {
    return static_cast<ItemState*>(user)->shared_from_this();
  }

  static void wake(RunningTask* waiter) noexcept {
    if (waiter != nullptr) {
      waiter->wake();
    }
  }

  static void BH_CALL on_item(void* user, const bh_value* value) noexcept {
    const auto self = of(user);
    shield(self->context, [&] { self->item.emplace(View(value)); });
    wake(self->reader);
    if (self->reader == nullptr) {
      self->set_paused(true);
    }
  }

  static void BH_CALL on_finished(void* user) noexcept {
    const auto self = of(user);
    self->end.emplace(Value());
    wake(self->reader);
  }

  static void BH_CALL on_credit(void* user) noexcept { wake(of(user)->writer); }

  static void BH_CALL on_done(void* user, const bh_error* error, const bh_value* reply) noexcept {
    const auto self = std::move(static_cast<ItemState*>(user)->until_done);
    self->handle = BH_NO_HANDLE;
    self->end.emplace(result_of([&]() -> Result<Value> {
      return error != nullptr ? Result<Value>(Error::from(*error)) : Value(View(reply));
    }));
    wake(self->writer);
    wake(self->reader);
  }

  bh_item_callbacks callbacks() noexcept {
    return {sizeof(bh_item_callbacks), 0, this, on_item, on_finished, on_credit};
  }

  void set_paused(bool wanted) noexcept {
    if (std::exchange(paused, wanted) != wanted && handle != BH_NO_HANDLE) {
      items->set_paused(context, handle, wanted ? 1 : 0);
    }
  }

  const bh_context* context;
  const bh_items_ext* items;
  bh_handle handle = BH_NO_HANDLE;
  bool paused = false;
  std::optional<Value> item;
  std::optional<Result<Value>> end; // of the other side's items; for a caller, the reply
  RunningTask* reader = nullptr;
  RunningTask* writer = nullptr;
  std::shared_ptr<ItemState> until_done;
};

} // namespace detail

// One side of a stream. Made from a Call, it is the provider's. One task at a time may wait in
// `next`, and one in `send`.
//
// A provider's task that waits there is not woken when the caller goes away. A method's own task is
// cancelled then. Cancel any other yourself, in `abandoned`.
class Items {
public:
  // Throws for a plain call, and so fails it.
  explicit Items(const Call& call) : Items(call.request.context()) {
    if ((call.flags & BH_REQUEST_TAKES_ITEMS) == 0) {
      detail::fail(BH_ERROR_UNSUPPORTED, "this method streams items, and the call takes none",
                   "call it as a stream: with `stream` in Node, Python and Rust, bh::ItemCall, or "
                   "ext/items.h");
    }
    const bh_item_callbacks callbacks = state_->callbacks();
    detail::check(state_->context,
                  state_->items->accept(state_->context, call.request.handle(), &callbacks),
                  "items.accept");
    state_->handle = call.request.handle();
    state_->set_paused(true);
    if ((call.flags & BH_REQUEST_SENDS_ITEMS) == 0) {
      state_->end.emplace(Value());
    }
  }
  Items(Items&&) noexcept = default;

  // On the caller's side this cancels the call. On the provider's it leaves the request open.
  ~Items() {
    if (!state_ || state_->handle == BH_NO_HANDLE) {
      return;
    }
    const bh_handle handle = std::exchange(state_->handle, BH_NO_HANDLE);
    if (state_->until_done) {
      state_->context->cancel(state_->context, handle);
    } else {
      state_->items->accept(state_->context, handle, nullptr);
    }
  }

  // The other side's next item, or nothing after the last. A failed call gives its error then.
  Task<std::optional<Value>> next() const { return next_of(state_); }

  // Waits for credit. It fails with the call's error, or BH_ERROR_STALE, if the call has ended.
  // After that, a caller's `reply` gives the reason.
  Task<> send(Value item) const { return send_on(state_, std::move(item)); }

protected:
  explicit Items(Context context) : state_(std::make_shared<detail::ItemState>(context)) {}

  using State = std::shared_ptr<detail::ItemState>;

  static Task<std::optional<Value>> next_of(State state) {
    if (!state->item && !state->end) {
      detail::ItemState::Wait wait(state->reader);
      state->set_paused(false);
      co_await wait;
    }
    if (!state->item && state->end) {
      state->end->check();
    }
    co_return std::exchange(state->item, std::nullopt);
  }

  State state_;

private:
  static Task<> send_on(State state, Value item) {
    bh_status status = BH_OK;
    while ((status = state->items->send(state->context, state->handle, item.raw())) ==
           BH_ERROR_BUSY) {
      detail::ItemState::Wait wait(state->writer);
      co_await wait;
    }
    if (status == BH_ERROR_STALE && state->end) {
      state->end->check();
    }
    detail::check(state->context, status, "items.send", item.raw());
  }
};

// A call with items, as its caller has it. It is under way once it is made.
class ItemCall : public Items {
public:
  // With BH_REQUEST_SENDS_ITEMS in `flags`, `send` and `finish` may be used.
  ItemCall(Context context, const std::string& service, const std::string& method,
           View arguments = {}, std::uint32_t flags = 0, std::uint32_t timeout_ms = BH_FOREVER)
      : Items(context) {
    const bh_item_callbacks callbacks = state_->callbacks();
    detail::check(state_->context,
                  state_->items->call(state_->context, service.c_str(), method.c_str(),
                                      arguments.raw(), timeout_ms, flags, &callbacks,
                                      detail::ItemState::on_done, state_.get(), &state_->handle),
                  "call", arguments.raw());
    state_->until_done = state_;
    state_->set_paused(true);
  }

  // No more of its own items follow.
  void finish() const noexcept { state_->items->finish(state_->context, state_->handle); }

  // Its end is then BH_ERROR_CANCELLED, unless the call has ended already.
  void cancel() const noexcept { state_->context->cancel(state_->context, state_->handle); }

  // The provider's reply. Items that have not been taken yet are skipped.
  Task<Value> reply() const { return reply_of(state_); }

private:
  static Task<Value> reply_of(State state) {
    while (!state->end) {
      static_cast<void>(co_await next_of(state));
    }
    co_return *state->end;
  }
};

} // namespace bh

#endif
