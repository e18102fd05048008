// A compartment that makes and serves calls: a plugin, the host, or a proxy for another process.
//
// It keeps what the services need to know of it between calls. And it is the interface through
// which a Call reaches either of its ends, so that a Call never asks where a party's code runs.
// local_party.hpp and relayed_party.hpp have the two implementations.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "compartment/compartment.hpp"
#include "services/backpressure.hpp"
#include "services/versioned_address.hpp"
#include "value/packed.hpp"

namespace bulkhead {

class AbandonedRequest;
class Call;
class CallQueue;
class Completion;
class DeclaredSchemas;
class HeldCalls;
class Loans;
class StreamSide;

// Whom a call or an answer comes from, and in what.
struct Arrival {
  SenderId sender = no_sender;         // it waits in the lane of this sender
  const SharedBytes* buffer = nullptr; // what its value lies in, if that may be shared
};

// Bytes that count against one of a caller's limits.
class ByteLimit {
public:
  explicit ByteLimit(std::size_t most) : left_(most) {}

  [[nodiscard]] bool has_room(std::size_t bytes) const { return bytes <= left_; }
  void take(std::size_t bytes) { left_ -= bytes; }
  void give_back(std::size_t bytes) { left_ += bytes; }

private:
  std::size_t left_;
};

// What a party's own calls add up to. Only services/ uses it.
struct OutgoingCalls {
  explicit OutgoingCalls(std::size_t most_bytes) : arguments(most_bytes), items(most_bytes) {}

  ByteLimit arguments; // of those that are under way
  ByteLimit items;     // that wait in their streams, in either direction
  UnreadReplies unread;
  std::uint32_t unrouted = 0; // made while their service had no provider
};

class Party : public Compartment {
public:
  ~Party() override;

  // ---- As a caller ----

  [[nodiscard]] OutgoingCalls& outgoing() { return outgoing_; }

  // Each is a service, and the address that its calls to that service go to.
  using Bindings = std::vector<std::pair<std::string, std::string>>;
  void set_bindings(Bindings bindings) { bindings_ = std::move(bindings); }

  // `room` keeps an address that has to be put together.
  [[nodiscard]] std::string_view address_for(std::string_view service, std::string& room) const {
    for (const auto& [bound, address] : bindings_) {
      if (bound == service) {
        return address;
      }
      if (const auto asked = VersionedAddress::parse(service);
          asked && asked->name == bound && asked->provider.empty()) {
        return room.assign(service).append(address, bound.size());
      }
    }
    return service;
  }

  // Whether its manifest's needs allow this version of a service.
  [[nodiscard]] virtual bool can_use(std::string_view, std::uint32_t) const { return true; }

  // A call that has not reached its provider yet delays the teardown, for the grace of `close`.
  void call_sent() { ++calls_in_transit_; }
  void call_arrived() {
    if (--calls_in_transit_ == 0) {
      end_grace();
    }
  }

  // ---- As a provider ----

  // Whether calls that wait for it may still be delivered.
  [[nodiscard]] bool is_serving() const { return is_open() && stopped_instance_ != instance(); }
  void stop_serving() { stopped_instance_ = instance(); } // until the next instance

  // Makes all that comes from this sender wait, or lets it go on. A teardown ends every pause.
  void set_sender_paused(SenderId sender, bool paused);

  // Where calls to it wait, or null while they need not.
  [[nodiscard]] HeldCalls* held_calls() const { return held_calls_; }
  void set_held_calls(HeldCalls* held) { held_calls_ = held; }

  // Where calls wait for an instance, or null unless it is a pool.
  [[nodiscard]] CallQueue* call_queue() const { return call_queue_; }
  void set_call_queue(CallQueue* calls) { call_queue_ = calls; }

  // The calls that are in its run queue, or that it works on. Held calls do not count.
  [[nodiscard]] bool has_unanswered_calls() const { return usage.unanswered_calls != 0; }
  void add_unanswered_call() { ++usage.unanswered_calls; }
  void remove_unanswered_call() {
    if (--usage.unanswered_calls == 0 && when_all_answered_ != nullptr) {
      loop().defer(*std::exchange(when_all_answered_, nullptr));
    }
  }

  // Queues the task once, when the last of those has ended. It replaces any task that waits so.
  void when_all_answered(Task& task) { when_all_answered_ = &task; }
  void cancel_when_all_answered(const Task& task) {
    when_all_answered_ = when_all_answered_ == &task ? nullptr : when_all_answered_;
  }

  // What its methods have declared. It is made on first use.
  DeclaredSchemas& schemas();

  // ---- Lent files ----

  // It is made on first use.
  Loans& loans();
  [[nodiscard]] bool has_loans() const { return loans_ != nullptr; }

  // How many files its callers may have lent it at once.
  std::uint32_t file_allowance = 32;

  // It stands in for another process, which is where a file that it is lent takes up a descriptor.
  bool passes_files_on = false;

  // Code that was built before 1.2 would copy a lent file as if it were a number, and outlive it.
  bool takes_files_in_replies = true;

  // ---- The caller's end of a call ----

  // Checks the provider's reply, and makes it last until `complete` has dealt with it.
  virtual Result<void> take_reply(Completion& completion, View reply, const Arrival& arrival) = 0;

  // The call has ended. Gives the lane in which the end of its operation is to wait.
  virtual SenderId complete(Completion& completion, const Result<void>& outcome, SenderId lane) = 0;

  // It has cancelled a call whose provider had the request.
  virtual void cancelled(AbandonedRequest& request) = 0;

  // An item of this size has been queued for it. Or the provider has answered, so none follows.
  virtual void item_queued(std::size_t bytes, SenderId lane) = 0;
  virtual void items_ended(StreamSide& side, SenderId lane) = 0;

  // ---- The provider's end of a call ----

  // A large reply of its own now waits for `caller`.
  virtual void reply_waits(Backpressure& backpressure, Party& caller, UnreadReply& reply,
                           std::size_t bytes) = 0;

  // The caller has stopped waiting for a request that it has.
  virtual void request_abandoned(bh_handle, const Call&) noexcept {}

  // Whether it is to be told that `caller` has abandoned a request.
  [[nodiscard]] virtual bool awaits_abandonment_by(const Party& caller) const = 0;

protected:
  // `most_bytes` is the limit on the arguments of its calls, and again on their items.
  Party(SharedParts& shared, std::string id, InstanceObserver* observer, std::size_t most_bytes);

  // An isolated plugin's helper must know of `set_sender_paused`.
  virtual void sender_paused(SenderId, bool) {}

private:
  [[nodiscard]] bool needs_grace() const final { return calls_in_transit_ != 0; }

  OutgoingCalls outgoing_;
  Bindings bindings_;
  std::uint32_t calls_in_transit_ = 0;
  std::uint32_t stopped_instance_ = 0;
  HeldCalls* held_calls_ = nullptr;
  CallQueue* call_queue_ = nullptr;
  std::unique_ptr<Loans> loans_;
  Task* when_all_answered_ = nullptr;
  std::unique_ptr<DeclaredSchemas> schemas_;
};

// For the C edge. Each compartment whose context is handed out is a Party.
inline Party& as_party(Compartment& compartment) {
  return static_cast<Party&>(compartment);
}

// A party's replies and items to itself go in its own lane, which a pause of its calls does not
// hold up.
inline SenderId lane_between(const Party& from, const Party& to, SenderId sender) {
  return &from == &to ? no_sender : sender;
}

} // namespace bulkhead
