#include "services/call.hpp"

#include <fmt/format.h>

#include "services/call_queue.hpp"
#include "services/declared_schemas.hpp"
#include "services/held_calls.hpp"

namespace bulkhead {

// ---- The way there ----

Result<void> Call::begin(Party& caller, const Arrival& arrival, const Services::Message& message,
                         bh_value_fn done, void* user, bh_handle* handle) {
  OutgoingCalls& outgoing = caller.outgoing();
  stream_.reset();
  if (Result<void> copied =
          arguments_.assign_with_files(message.arguments, arrival.buffer, &services_.spare_blocks);
      !copied) {
    return copied;
  }
  if (!outgoing.arguments.has_room(arguments_.size())) {
    return Error{BH_ERROR_OVERFLOW, "256 MiB of its calls are under way already", {}, true};
  }
  if (arguments_.files() != 0) [[unlikely]] {
    if (Result<void> taken = take_files(caller); !taken) {
      return taken;
    }
  }
  std::string bound_address;
  target_.aim(caller.address_for(message.service, bound_address), message.method);
  if (on_behalf_of_ != message.on_behalf_of) {
    on_behalf_of_ = message.on_behalf_of;
  }
  caller_flags_ = message.caller_flags;
  timeout_ms_ = message.timeout_ms;
  sender_ = arrival.sender;
  id_in_host_ = message.id_in_host;
  served_ns_ = 0;
  instance_.party = nullptr;
  if (message.callbacks != nullptr) {
    stream_ = std::make_shared<CallStream>(*this, services_.spare_items, caller, message.flags,
                                           *message.callbacks);
  }
  caller.add(*this, handle); // from here on it is accepted
  charged_bytes_ = arguments_.size();
  outgoing.arguments.take(charged_bytes_);
  if (timeout_ms_ != BH_FOREVER) {
    deadline_.start(timeout_ms_);
  }
  began_ns_ = caller.loop().recent_ns();
  serial_ = ++services_.calls_begun;
  caller.call_sent();
  if (services_.interceptor != nullptr) [[unlikely]] {
    const Provider* const provider = services_.directory.find(target_.address(), caller).provider;
    services_.interceptor->intercept(*this, provider != nullptr ? provider->party : nullptr,
                                     message, done, user);
  }
  completion_.expect(done, user);
  // A plugin may call its own service in its start, and be up by the time that the loop looks
  // again. Its later calls must not overtake that one.
  if (outgoing.unrouted != 0 || !route()) {
    ++outgoing.unrouted;
    route_ = Route::unrouted;
    caller.defer(dispatch_);
  }
  return {};
}

os::Narrowing Call::narrowing() const {
  return services_.side == Services::Side::host ? os::Narrowing::now : os::Narrowing::later;
}

// They are the lender's to pay for while they wait. In a helper, the host has seen to that.
Result<void> Call::take_files(Party& lender) {
  const Result<void> taken = loan_.files.take_from(arguments_, narrowing());
  return taken && (services_.side == Services::Side::host || !lender.passes_files_on)
             ? loan_.files.charge_to(lender.loans().account())
             : taken;
}

// Queues the dispatch at the provider, if there is one.
bool Call::route() try {
  Party* const provider = target_.resolve(services_.directory, caller());
  if (provider == nullptr) {
    return false;
  }
  if (HeldCalls* const held = provider->held_calls()) [[unlikely]] {
    if (provider != &caller()) {
      set_route(Route::held);
      held->add(dispatch_);
      return true;
    }
    // Its own calls are never held. The old instance may need them to end the calls that it has
    // begun, and a start that waited for its own call would never end.
    if (!target_.is_served()) {
      return false;
    }
  }
  provider->defer(dispatch_, sender_);
  provider->add_unanswered_call();
  counts_as_unanswered_ = true;
  set_route(Route::routed);
  if (stream_) {
    stream_->provider.follow_dispatch(provider, sender_);
  }
  return true;
} catch (const std::bad_alloc&) {
  return false;
}

void Call::set_route(Route next) {
  const Route before = std::exchange(route_, next);
  if (before == Route::unrouted) {
    --caller().outgoing().unrouted;
  }
  if (next == Route::done && before != Route::done) {
    caller().call_arrived();
  }
}

bool Call::take_back_from(const Party& provider) {
  if (route_ != Route::routed || target_.provider().party != &provider || &caller() == &provider) {
    return false;
  }
  counts_as_unanswered_ = false;
  target_.provider().party->remove_unanswered_call();
  set_route(Route::held);
  if (stream_) {
    stream_->provider.follow_dispatch(nullptr, sender_);
  }
  return true;
}

void Call::release() try {
  if (!route()) {
    end(unavailable());
  }
} catch (const std::bad_alloc&) {
  end(Error{BH_ERROR_UNAVAILABLE});
}

Error Call::unavailable() const {
  const std::string plain = without_version(target_.address());
  if (plain != target_.address() && target_.provider().party == nullptr) {
    if (const Provider* const older = services_.directory.find(plain, caller()).provider) {
      return {BH_ERROR_UNSUPPORTED,
              fmt::format("the call is for `{}`, and {} provides only an earlier version",
                          target_.address(), older->party->id()),
              "install versions that match"};
    }
  }
  const std::string why = services_.explain_absence ? services_.explain_absence(plain) : "";
  return {BH_ERROR_UNAVAILABLE,
          fmt::format("no running plugin provides the service `{}`{}{}", target_.address(),
                      why.empty() ? "" : ": ", why),
          "see the report for a plugin that is disabled, has failed or waits", true};
}

Result<void> Call::check_provider() const {
  if (route_ != Route::routed || !target_.is_served()) {
    return unavailable();
  }
  const std::uint32_t flags = target_.provider().flags;
  if (stream_ && stream_->caller_sends_items() && (flags & BH_SERVICE_TAKES_ITEMS) == 0) {
    return Error{BH_ERROR_UNSUPPORTED,
                 fmt::format("the service `{}` takes no items from its callers", target_.address()),
                 "pass the data as arguments"};
  }
  if (!loan_.files.empty() && (flags & BH_SERVICE_TAKES_FILES) == 0) {
    return Error{BH_ERROR_UNSUPPORTED,
                 fmt::format("the service `{}` takes no lent files", target_.address()),
                 "pass the file's content as bytes, or let the service take files: with "
                 "BH_SERVICE_TAKES_FILES, or in Node with takesFiles"};
  }
  return {};
}

bool Call::pauses_for_its_caller() {
  return caller().outgoing().unread.are_too_many() &&
         services_.backpressure.pause(caller(), *target_.provider().party);
}

void Call::dispatch() try {
  if (route_ == Route::unrouted && route()) {
    return;
  }
  if (Result<void> possible = check_provider(); !possible) {
    return end(std::move(possible));
  }
  Party& provider = *target_.provider().party;
  if (CallQueue* const waiting = provider.call_queue()) {
    return waiting->add(dispatch_, sender_);
  }
  if (pauses_for_its_caller()) {
    return provider.queue.put_back(dispatch_, sender_);
  }
  // Its own calls do not wait for descriptors: those that it has may be waiting for this one.
  if (!loan_.files.empty() && &provider != &caller() &&
      !provider.loans().has_room_for(loan_.files.size(), provider.file_allowance)) {
    return provider.loans().waiting.push_back(dispatch_);
  }
  if (DeclaredMethod* const declared = target_.declared()) {
    if (Result<void> admitted = declared->admit_arguments(arguments_); !admitted) {
      return end(std::move(admitted), lane_between(provider, caller(), provider.number()));
    }
  }
  hand_over();
  arguments_.clear(most_kept_, &services_.spare_blocks);
} catch (const std::bad_alloc&) {
  give_up(bh::current_error());
}

// It keeps the arguments, for another instance.
void Call::serve_by(const Provider& instance) try {
  instance_ = instance;
  instance.party->queue.set_current_sender(sender_);
  hand_over();
} catch (const std::bad_alloc&) {
  give_up(bh::current_error());
}

bool Call::wait_again() {
  Party& pool = *target_.provider().party;
  if (instance_.party != nullptr) {
    if (stream_ && stream_->caller_sends_items()) {
      return false;
    }
    if (loan_.linked()) {
      instance_.party->loans().end(loan_);
    }
    if (stream_) {
      stream_->provider.reopen_later();
    }
    request_.owner().remove(request_);
    instance_.party = nullptr;
    served_ns_ = 0;
    route_ = Route::routed;
    caller().call_sent();
  }
  if (pool.held_calls() != nullptr && take_back_from(pool)) {
    pool.held_calls()->add(dispatch_);
  } else if (CallQueue* const waiting = pool.call_queue()) {
    waiting->put_back(dispatch_, sender_);
  } else {
    pool.defer(dispatch_);
  }
  return true;
}

void Call::hand_over() {
  Party& provider = *server().party;
  if (!loan_.files.empty() && !provider.passes_files_on) [[unlikely]] {
    if (Result<void> charged = loan_.files.charge_to(provider.loans().account()); !charged) {
      return end(std::move(charged));
    }
  }
  provider.add(request_);
  loan_.call = id_in_host_ != 0 ? id_in_host_ : request_.handle();
  if (!loan_.files.empty()) [[unlikely]] {
    provider.loans().begin(loan_);
  }
  set_route(Route::done);
  served_ns_ = provider.loop().recent_ns();
  if (stream_) {
    stream_->provider.open(provider);
  }
  const ServingScope serving(provider.shared(), loan_.call);
  is_in_serve_ = true;
  provider.enter([this] { serve(); });
  is_in_serve_ = false;
  if (!loan_.linked()) {
    loan_.files.clear();
  }
}

// The provider may use the arguments until its `serve` returns, even if it has answered.
void Call::end_loan() {
  if (loan_.linked()) {
    server().party->loans().end(loan_);
  }
  if (!is_in_serve_) {
    loan_.files.clear();
  }
}

void Call::serve() try {
  const Provider& provider = server();
  const bh_request request{sizeof request,
                           timeout_ms_ == BH_FOREVER ? BH_FOREVER : deadline_.remaining_ms(),
                           request_.handle(),
                           (on_behalf_of_.empty() ? caller().id() : on_behalf_of_).c_str(),
                           target_.service().c_str(),
                           target_.method().c_str(),
                           arguments_.raw(),
                           stream_ ? stream_->flags() : 0,
                           0,
                           caller_flags_,
                           provider.version,
                           0};
  provider.serve(provider.self, provider.party->context(), &request);
} catch (...) {
  // The exception is this request's failure, unless it has been answered.
  if (request_.handle() == BH_NO_HANDLE) {
    throw;
  }
  request_.owner().remove(request_);
  request_.answer(bh::current_error());
}

// After a misfit the provider never hears that the items are finished.
bool Call::admit_item(PackedValue& item) {
  DeclaredMethod* const declared = target_.declared();
  const Result<void> admitted = declared != nullptr ? declared->admit_item(item) : Result<void>();
  if (!admitted) {
    give_up(admitted.error());
  }
  return static_cast<bool>(admitted);
}

// ---- The way back ----

void Call::answered(const Result<View>& value, const Arrival& arrival) {
  const SenderId lane = lane_between(*server().party, caller(), arrival.sender);
  if (stream_) {
    return answered_after_items(value, arrival, lane);
  }
  try {
    end(value ? take_reply(*value, arrival) : value.error(), lane);
  } catch (...) {
    end(bh::current_error(), lane);
  }
}

void Call::answered_after_items(const Result<View>& value, const Arrival& arrival, SenderId lane) {
  const bool has_ignored_items = stream_->provider_has_ignored_items();
  deadline_.stop();
  stream_->provider_answered();
  caller().items_ended(stream_->caller, lane);
  Result<void> outcome;
  try {
    if (value && has_ignored_items) {
      outcome = Error{BH_ERROR_UNSUPPORTED, fmt::format("{}.{} took none of its caller's items",
                                                        target_.address(), target_.method())};
    } else {
      outcome = value ? take_reply(*value, arrival) : value.error();
    }
  } catch (...) {
    outcome = bh::current_error();
  }
  if (!stream_->caller.has_waiting_items()) {
    return end(std::move(outcome), lane);
  }
  count_as_answered(outcome);
  stream_->queue_answer(std::move(outcome), lane);
}

Result<void> Call::take_reply(View reply, const Arrival& arrival) {
  Result<void> taken = caller().take_reply(completion_, reply, arrival);
  if (taken && completion_.lends_files()) [[unlikely]] {
    taken = caller().takes_files_in_replies
                ? completion_.take_files(narrowing())
                : Error{BH_ERROR_UNSUPPORTED,
                        "it has a lent file, and its caller takes none. A plugin needs "
                        "`abi_version` 3 for that, and a host BH_HOST_TAKES_FILES"};
    if (taken && (services_.side == Services::Side::host || !caller().passes_files_on)) {
      taken = completion_.files().charge_to(caller().loans().account());
    }
  }
  if (!taken) {
    return Error{taken.status(),
                 fmt::format("the reply of {}.{} was refused: {}", target_.service(),
                             target_.method(), taken.error().reason)};
  }
  if (const std::size_t bytes = completion_.copied_bytes(); bytes > Backpressure::smallest_charge) {
    target_.provider().party->reply_waits(services_.backpressure, caller(), unread_, bytes);
  }
  return {};
}

// The caller may need other calls to work those items off. So from here on the reply counts as an
// item does, and no longer holds up those calls.
std::size_t Call::set_reply_aside() {
  refund_reply();
  return completion_.copied_bytes();
}

void Call::refund_reply() {
  if (unread_.linked()) {
    services_.backpressure.refund(caller(), unread_);
  }
}

void Call::end_after_items(Result<void> outcome, SenderId lane) {
  end(std::move(outcome), lane);
  caller().queue.put_back(*this, lane);
}

void Call::time_out() try {
  if (!stream_ || stream_->caller.end().keeps_deadline()) {
    give_up(call_timed_out(target_.address(), target_.method(), timeout_ms_));
  }
} catch (const std::bad_alloc&) {
  give_up({BH_ERROR_TIMEOUT});
}

void Call::cancel() {
  give_up(cancelled());
  caller().cancelled(abandoned_);
}

void Call::give_up(Error error) {
  dispatch_.unlink();
  // An isolated caller makes its next call without waiting for the completion here, so the
  // arguments must not count until then.
  if (route_ != Route::done) {
    arguments_.clear(most_kept_);
  }
  caller().outgoing().arguments.give_back(std::exchange(charged_bytes_, 0));
  if (request_.handle() != BH_NO_HANDLE) {
    abandoned_.note(server(), request_.handle());
    server().party->request_abandoned(request_.handle(), *this);
    request_.owner().remove(request_);
    if (JobObserver* const jobs = caller().shared().job_observer; jobs != nullptr) {
      jobs->call_abandoned(id_in_host_);
    }
  }
  end(std::move(error));
}

// Every call comes through here.
void Call::end(Result<void> outcome, SenderId lane) {
  deadline_.stop();
  set_route(Route::done);
  count_as_answered(outcome);
  if (stream_) {
    stream_->close();
  }
  const SenderId waits_in = caller().complete(completion_, outcome, lane);
  finish(std::move(outcome), waits_in);
}

void Call::count_as_answered(const Result<void>& outcome) {
  if (std::exchange(counts_as_unanswered_, false)) {
    Party& provider = *target_.provider().party;
    const std::uint64_t now_ns = caller().loop().recent_ns();
    provider.remove_unanswered_call();
    target_.record(now_ns - began_ns_, outcome.status());
    // Also if it was never served: it may have been let go on in the place of one of these.
    for (std::size_t count = 0;
         count < loan_.files.size() && provider.has_loans() && !provider.loans().waiting.empty();
         ++count) {
      provider.defer(provider.loans().waiting.pop_front());
    }
    if (services_.side == Services::Side::host) {
      provider.usage.notable_calls.consider(now_ns - began_ns_, outcome,
                                            [&](CallRecord& record) { describe(record, now_ns); });
    }
  }
  if (!loan_.files.empty()) [[unlikely]] {
    end_loan();
  }
}

const Party* Call::provider() const {
  return route_ == Route::unrouted ? nullptr : target_.provider().party;
}

void Call::describe(CallRecord& record, std::uint64_t now_ns) const {
  const std::uint64_t served_ns = served_ns_ != 0 ? served_ns_ : now_ns;
  record.caller.assign(caller().id());
  record.service.assign(target_.address());
  record.method.assign(target_.method());
  record.began_ns = began_ns_;
  record.waited_ns = served_ns - std::min(began_ns_, served_ns);
  record.ran_ns = now_ns - std::min(served_ns, now_ns);
  record.files = loan_.files.names();
}

void Call::run() {
  abandoned_.tell_provider(caller());
  caller().outgoing().arguments.give_back(charged_bytes_);
  refund_reply();
  Operation::run();
}

void Call::dispose() {
  stream_.reset();
  arguments_.clear(most_kept_, &services_.spare_blocks);
  completion_.clear(most_kept_);
  services_.recycle(std::unique_ptr<Call>(this));
}

} // namespace bulkhead
