// One call, from the caller's `call` to its `done`. docs/internals/architecture.md follows one
// through.
//
// It is the caller's operation, and holds the provider's request. Its dispatch waits in the
// provider's run queue and its completion in the caller's, each in the lane of the other.
#pragma once

#include <optional>

#include "services/call_stream.hpp"
#include "services/services.hpp"
#include "value/packed.hpp"

namespace bulkhead {

class DeclaredMethod;

class Call final : public Operation {
public:
  Call(Services& services, Loop& loop)
      : Operation(nullptr), services_(services), deadline_(loop.timers(), [this] { time_out(); }) {}

  Result<void> begin(Compartment& caller, const Services::Message& message, bh_value_fn done,
                     void* user, bh_handle* handle);
  void cancel() override;
  StreamSide* stream_side() override { return stream_ && !finished() ? &stream_->caller : nullptr; }

private:
  friend class HeldCalls;
  friend class StreamSide;

  struct Dispatch final : Task {
    explicit Dispatch(Call& owner) : call(owner) {}
    void run() override { call.dispatch(); }
    Call& call;
  };

  struct Incoming final : Request {
    explicit Incoming(Call& owner) : call(owner) {}
    void answer(Result<View> value) override { call.answered(value); }
    StreamSide* stream_side() override { return call.stream_ ? &call.stream_->provider : nullptr; }
    Call& call;
  };

  // Where its dispatch is.
  enum class Route : std::uint8_t {
    unrouted, // in the caller's own queue, since the service had no provider
    routed,   // in the provider's queue
    held,     // in the provider's HeldCalls
    done
  };

  void open_stream(const Services::Message& message);
  void look_up_provider();
  bool route();
  bool take_back_from(Compartment& provider);
  void release();
  [[nodiscard]] Error unavailable() const;
  void set_route(Route next);
  void dispatch();
  Result<void> admit_arguments();
  bool admit_item(PackedValue& item);
  void serve();
  void answered(const Result<View>& value);
  void answered_after_items(const Result<View>& value, SenderId sender);
  void set_reply_aside();
  void end_after_items();
  Result<void> take_reply(View value, bool leaves_at_once);
  void time_out();
  void give_up(Error error);
  void end(Result<void> result, SenderId sender = no_sender);
  void account(bh_status status);
  void stop_counting_as_unanswered();
  void tell_provider_of_abandonment();
  void run() override;
  void deliver(const bh_error* error) override;
  void dispose() override;

  Services& services_;
  Timer deadline_;
  Dispatch dispatch_{*this};
  Incoming request_{*this};
  Route route_ = Route::done;
  Provider provider_;
  std::uint64_t provider_edition_ = 0;      // of the Directory, when `provider_` was looked up
  MethodUsage* usage_row_ = nullptr;        // remembered for as long as the provider and method are
  std::optional<DeclaredMethod*> declared_; // likewise; null if the method declares no schema
  bool counts_as_unanswered_ = false;
  std::uint64_t began_ns_ = 0;
  SenderId sender_ = no_sender;
  std::uint64_t held_since_ns_ = 0;
  std::string address_;
  std::string service_; // the address without its `@id`
  std::string method_;
  std::string on_behalf_of_;
  std::uint32_t caller_flags_ = 0;
  PackedValue arguments_;
  std::size_t arguments_size_ = 0;
  PackedValue reply_;
  UnreadReply unread_;
  std::shared_ptr<CallStream> stream_; // null for a plain call
  bh_value_fn done_ = nullptr;
  void* user_ = nullptr;
  std::uint32_t timeout_ms_ = BH_FOREVER;
  bh_handle abandoned_ = BH_NO_HANDLE;
  SenderId abandoned_at_ = no_sender;
};

} // namespace bulkhead
