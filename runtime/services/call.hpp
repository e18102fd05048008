// One call, from the caller's `call` to its `done`. docs/internals/architecture.md follows one
// through.
//
// It is the caller's operation, and holds the provider's request. Its dispatch waits in the
// provider's run queue and its completion in the caller's, each in the lane of the other. Both
// are a Party, which hides whether they are in this process.
//
//   begin ─► route ─► dispatch ─► serve ─► answered ─► end ─► run
//              ▲ ▼        ▲ ▼                           ▲
//           HeldCalls  CallQueue      a timeout, a cancellation or a refusal: give_up
#pragma once

#include <memory>
#include <string>

#include "services/abandoned_request.hpp"
#include "services/call_stream.hpp"
#include "services/call_target.hpp"
#include "services/completion.hpp"
#include "services/services.hpp"

namespace bulkhead {

class Call final : public Operation {
public:
  // The provider's handle for it.
  struct Incoming final : Request {
    explicit Incoming(Call& of) : call(of) {}
    void answer(Result<View> value) override { call.answered(value, {owner().number()}); }

    // For an answer that a relay has received.
    void answer_from(const Arrival& arrival, const Result<View>& value) const {
      call.answered(value, arrival);
    }

    Call& call;
  };

  // Its place in the provider's run queue, or in its HeldCalls.
  struct Dispatch final : Task {
    explicit Dispatch(Call& of) : call(of) {}
    void run() override { call.dispatch(); }

    Call& call;
    std::uint64_t held_since_ns = 0;
  };

  // Between two uses it keeps up to `most_kept` bytes each for the arguments and the reply.
  Call(Services& services, Loop& loop, std::size_t most_kept)
      : Operation(nullptr), services_(services), most_kept_(most_kept),
        deadline_(loop.timers(), [this] { time_out(); }), completion_(services.spare_blocks) {}

  Result<void> begin(Party& caller, const Arrival& arrival, const Services::Message& message,
                     bh_value_fn done, void* user, bh_handle* handle);
  void cancel() override;

  // Ends it without an answer, wherever it is.
  void give_up(Error error);

  [[nodiscard]] Party& caller() const { return as_party(owner()); }
  [[nodiscard]] CallStream* stream() const { return stream_.get(); } // null for a plain call

  // As it stands at `now_ns`.
  void describe(CallRecord& record, std::uint64_t now_ns) const;

  // Orders the calls that have begun at one reading of the clock.
  [[nodiscard]] std::uint64_t serial() const { return serial_; }
  [[nodiscard]] const Party* provider() const; // null while it has none
  [[nodiscard]] bool is_being_served() const { return served_ns_ != 0; }

  // ---- For a pool ----

  [[nodiscard]] const std::string& service() const { return target_.service(); }
  [[nodiscard]] std::size_t lent_files() const { return loan_.files.size(); }

  // Whether its caller has too many replies to read. Its sender's lane has then been paused.
  bool pauses_for_its_caller();

  // Gives the request to an instance, in place of the pool.
  void serve_by(const Provider& instance);

  // It goes back to the head of the pool's queue: an instance was not free after all, or has ended
  // before it began the call. False if it cannot, since its items may have been lost.
  bool wait_again();

  // ---- For HeldCalls ----

  // False if it is not on its way there from someone else.
  bool take_back_from(const Party& provider);
  void release();

  // ---- For its stream ----

  // A misfit ends the call.
  bool admit_item(PackedValue& item);

  // The answer, which has waited behind the provider's items, has had its turn in the lane.
  void end_after_items(Result<void> outcome, SenderId lane);

  // The caller has left items before the reply untaken. Gives the size of the reply.
  std::size_t set_reply_aside();

private:
  // Where its dispatch is.
  enum class Route : std::uint8_t {
    unrouted, // in the caller's own queue, since the service had no provider
    routed,   // in the provider's queue
    held,     // in the provider's HeldCalls
    done
  };

  bool route();
  void set_route(Route next);
  void dispatch();
  Result<void> check_provider() const;
  [[nodiscard]] const Provider& server() const {
    return instance_.party != nullptr ? instance_ : target_.provider();
  }
  void hand_over();
  void serve();
  Result<void> take_files(Party& lender);
  void end_loan();
  [[nodiscard]] os::Narrowing narrowing() const;
  void answered(const Result<View>& value, const Arrival& arrival);
  void answered_after_items(const Result<View>& value, const Arrival& arrival, SenderId lane);
  Result<void> take_reply(View reply, const Arrival& arrival);
  void time_out();
  void end(Result<void> outcome, SenderId lane = no_sender);
  void count_as_answered(const Result<void>& outcome);
  void refund_reply();
  [[nodiscard]] Error unavailable() const;

  void run() override;
  void deliver(const bh_error* error) override { completion_.deliver(error); }
  void dispose() override;

  Services& services_;
  const std::size_t most_kept_;

  // What the caller has asked for.
  CallTarget target_;
  PackedValue arguments_;
  Loan loan_;
  std::size_t charged_bytes_ = 0; // of the arguments, to the caller
  std::string on_behalf_of_;
  std::uint32_t caller_flags_ = 0;
  std::uint32_t timeout_ms_ = BH_FOREVER;
  SenderId sender_ = no_sender;
  std::uint64_t id_in_host_ = 0;
  std::uint64_t began_ns_ = 0;
  std::uint64_t serial_ = 0;
  std::uint64_t served_ns_ = 0; // 0 while it waits

  // The way there.
  Timer deadline_;
  Dispatch dispatch_{*this};
  Route route_ = Route::done;
  bool counts_as_unanswered_ = false;
  bool is_in_serve_ = false;
  Provider instance_; // of a pool, once one has the request
  Incoming request_{*this};
  std::shared_ptr<CallStream> stream_;

  // The way back.
  Completion completion_;
  UnreadReply unread_;
  AbandonedRequest abandoned_;
};

} // namespace bulkhead
