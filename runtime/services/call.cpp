#include "services/call.hpp"

#include <fmt/format.h>

#include "services/declared_schemas.hpp"
#include "services/held_calls.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t most_queued_bytes = std::size_t{4} * BH_VALUE_MAX_SIZE;

// A pooled call is mostly used for the same names again, and comparing is cheaper than copying.
bool assign_name(std::string& name, std::string_view given) {
  if (name == given) {
    return false;
  }
  name = given;
  return true;
}

std::string_view address_for(const Compartment& caller, std::string_view service) {
  for (const auto& [bound, address] : caller.bindings) {
    if (bound == service) {
      return address;
    }
  }
  return service;
}

} // namespace

Result<void> Call::begin(Compartment& caller, const Services::Message& message, bh_value_fn done,
                         void* user, bh_handle* handle) {
  stream_.reset();
  if (Result<void> copied = arguments_.assign(message.arguments, services_.lent_bytes); !copied) {
    return copied;
  }
  arguments_size_ = arguments_.size();
  if (caller.queued_bytes + arguments_size_ > most_queued_bytes && !caller.is_stand_in) {
    return Error{BH_ERROR_OVERFLOW, "256 MiB of its calls are under way already", {}, true};
  }
  if (assign_name(address_, address_for(caller, message.service))) {
    provider_edition_ = 0;
  }
  if (assign_name(method_, message.method)) {
    usage_row_ = nullptr;
    declared_.reset();
  }
  assign_name(on_behalf_of_, message.on_behalf_of);
  caller_flags_ = message.caller_flags;
  if (message.callbacks != nullptr) {
    stream_ = std::make_shared<CallStream>(*this, message.flags | BH_REQUEST_TAKES_ITEMS);
  }
  done_ = done;
  user_ = user;
  timeout_ms_ = message.timeout_ms;
  sender_ = caller.sends_as;
  caller.add(*this, handle);
  caller.queued_bytes += arguments_size_;
  if (stream_) {
    open_stream(message);
  }
  if (timeout_ms_ != BH_FOREVER) {
    deadline_.start(timeout_ms_);
  }
  began_ns_ = caller.loop().recent_ns();
  caller.call_sent();
  if (services_.interceptor != nullptr) [[unlikely]] {
    const Provider* const provider = services_.find(address_, caller).provider;
    services_.interceptor->intercept(caller, provider != nullptr ? provider->compartment : nullptr,
                                     message, done_, user_);
  }
  // A plugin may call its own service in its start, and be up by the time that the loop looks
  // again. Its later calls must not overtake that one.
  if (caller.unrouted_calls != 0 || !route()) {
    ++caller.unrouted_calls;
    route_ = Route::unrouted;
    caller.defer(dispatch_);
  }
  return {};
}

void Call::open_stream(const Services::Message& message) {
  stream_->caller.owner_ = &owner();
  stream_->caller.has_finished_ = (message.flags & BH_REQUEST_SENDS_ITEMS) == 0;
  stream_->caller.set_callbacks(message.callbacks);
}

void Call::look_up_provider() {
  const Directory::Found found = services_.find(address_, owner());
  provider_edition_ = 0;
  provider_ = found.provider != nullptr ? *found.provider : Provider{};
  usage_row_ = nullptr;
  declared_.reset();
  assign_name(service_, found.service);
  provider_edition_ = found.depends_on_caller ? 0 : services_.directory.edition();
}

// Queues the dispatch at the provider, if there is one.
bool Call::route() try {
  if (provider_edition_ != services_.directory.edition()) {
    look_up_provider();
  }
  if (provider_.compartment == nullptr) {
    return false;
  }
  if (HeldCalls* const held = provider_.compartment->held_calls) [[unlikely]] {
    // A start that waited for its own call would never end.
    if (provider_.compartment == &owner()) {
      return false;
    }
    set_route(Route::held);
    held->add(*this);
    return true;
  }
  provider_.compartment->defer(dispatch_, sender_);
  ++provider_.compartment->usage.unanswered_calls;
  counts_as_unanswered_ = true;
  set_route(Route::routed);
  if (stream_) {
    stream_->provider.follow_dispatch(provider_.compartment, sender_);
  }
  return true;
} catch (const std::bad_alloc&) {
  return false;
}

// False if the call is not on its way there from someone else.
bool Call::take_back_from(Compartment& provider) {
  if (route_ != Route::routed || provider_.compartment != &provider || &owner() == &provider) {
    return false;
  }
  stop_counting_as_unanswered();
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
  return {BH_ERROR_UNAVAILABLE,
          fmt::format("no running plugin provides the service `{}`", address_),
          "see the report for a plugin that failed or waits", true};
}

void Call::set_route(Route next) {
  const Route before = std::exchange(route_, next);
  if (before == Route::unrouted) {
    --owner().unrouted_calls;
  }
  if (next == Route::done && before != Route::done) {
    owner().call_arrived();
  }
}

void Call::dispatch() try {
  if (route_ == Route::unrouted && route()) {
    return;
  }
  Compartment* const provider = route_ == Route::routed ? provider_.compartment : nullptr;
  if (provider == nullptr || !provider->serving || provider->instance() != provider_.instance) {
    return end(unavailable());
  }
  if (stream_ && (stream_->flags & BH_REQUEST_SENDS_ITEMS) != 0 &&
      (provider_.flags & BH_SERVICE_TAKES_ITEMS) == 0) {
    return end(Error{BH_ERROR_UNSUPPORTED,
                     fmt::format("the service `{}` takes no items from its callers", address_),
                     "pass the data as arguments"});
  }
  if (services_.backpressure_.pause_if_behind(owner(), *provider)) {
    return provider->queue.put_back(dispatch_, sender_);
  }
  if (Result<void> admitted = admit_arguments(); !admitted) {
    return end(std::move(admitted), provider == &owner() ? no_sender : provider->sends_as);
  }
  provider->add(request_);
  set_route(Route::done);
  if (stream_) {
    stream_->provider.owner_ = provider;
  }
  provider->enter([this] { serve(); });
  arguments_.clear();
} catch (const std::bad_alloc&) {
  give_up(bh::current_error());
}

Result<void> Call::admit_arguments() {
  if (!declared_) {
    declared_ = provider_.compartment->part<DeclaredSchemas>().find(service_, method_);
  }
  return *declared_ != nullptr ? (*declared_)->admit_arguments(arguments_) : Result<void>();
}

// A misfit ends the call, and the provider never hears that the items are finished.
bool Call::admit_item(PackedValue& item) {
  DeclaredMethod* const declared = declared_.value_or(nullptr);
  const Result<void> admitted = declared != nullptr ? declared->admit_item(item) : Result<void>();
  if (!admitted) {
    give_up(admitted.error());
  }
  return static_cast<bool>(admitted);
}

void Call::serve() try {
  const bh_request request{sizeof request,
                           timeout_ms_ == BH_FOREVER ? BH_FOREVER : deadline_.remaining_ms(),
                           request_.handle(),
                           (on_behalf_of_.empty() ? owner().id() : on_behalf_of_).c_str(),
                           service_.c_str(),
                           method_.c_str(),
                           arguments_.raw(),
                           (stream_ ? stream_->flags : 0) | caller_flags_,
                           0};
  provider_.serve(provider_.self, provider_.compartment->context(), &request);
} catch (...) {
  // The exception is this request's failure, unless it has been answered.
  if (request_.handle() == BH_NO_HANDLE) {
    throw;
  }
  provider_.compartment->remove(request_);
  answered(bh::current_error());
}

void Call::answered(const Result<View>& value) {
  // A plugin's replies to itself go in its own lane, which a pause of its calls does not hold up.
  const SenderId sender =
      provider_.compartment == &owner() ? no_sender : provider_.compartment->sends_as;
  if (stream_) {
    return answered_after_items(value, sender);
  }
  try {
    end(value ? take_reply(*value, owner().is_stand_in) : value.error(), sender);
  } catch (...) {
    end(bh::current_error(), sender);
  }
}

void Call::answered_after_items(const Result<View>& value, SenderId sender) {
  CallStream& stream = *stream_;
  stream.provider.close();
  deadline_.stop();
  stream.provider.has_finished_ = true;
  if (owner().is_stand_in) {
    // So that the answer leaves at once, and none of the stream ends with this process.
    owner().queue.flush(sender);
    stream.caller.deliver_all_now();
  }
  const bool items_wait = !stream.caller.waiting_.empty();
  try {
    if (value && (stream.flags & BH_REQUEST_SENDS_ITEMS) != 0 && !stream.provider.was_accepted_) {
      stream.outcome =
          Error{BH_ERROR_UNSUPPORTED,
                fmt::format("{}.{} took none of its caller's items", address_, method_)};
    } else {
      stream.outcome = value ? take_reply(*value, owner().is_stand_in) : value.error();
    }
  } catch (...) {
    stream.outcome = bh::current_error();
  }
  if (!items_wait) {
    return end(std::move(stream.outcome), sender);
  }
  account(stream.outcome.status());
  stream.caller.lane_ = sender;
  stream.caller.queue(stream.caller.end_);
  stream.caller.wake_writer(); // its next `send` tells it that the call is over
}

// The reader has left items before it untaken, and may need other calls to work them off. So from
// here on the reply counts as an item does, and no longer holds up those calls.
void Call::set_reply_aside() {
  if (unread_.linked()) {
    services_.backpressure_.refund(owner(), unread_);
  }
  static_cast<void>(stream_->caller.add_cost(reply_.size()));
}

// The end of the items has had the completion's turn in the lane.
void Call::end_after_items() {
  const SenderId lane = stream_->caller.lane_;
  end(std::move(stream_->outcome), lane);
  owner().queue.put_back(*this, lane);
}

Result<void> Call::take_reply(View value, bool leaves_at_once) {
  Result<void> taken;
  if (!leaves_at_once) {
    taken = reply_.assign(value, services_.lent_bytes);
  } else if (const Result<std::size_t> size = measure_value(value); !size) {
    taken = size.error();
  }
  if (!taken) {
    return Error{taken.status(), fmt::format("the reply of {}.{} was refused: {}", service_,
                                             method_, taken.error().reason)};
  }
  if (leaves_at_once) {
    std::exchange(done_, nullptr)(user_, nullptr, value.raw());
  } else if (reply_.size() > Backpressure::smallest_charge && !provider_.compartment->is_stand_in) {
    services_.backpressure_.charge(owner(), *provider_.compartment, unread_, reply_.size());
  }
  return {};
}

void Call::time_out() try {
  // The real caller's side ends it. A timeout from here would reach that caller after the items.
  if (stream_ && stream_->caller.relay_state) {
    return;
  }
  give_up(call_timed_out(address_, method_, timeout_ms_));
} catch (const std::bad_alloc&) {
  give_up({BH_ERROR_TIMEOUT});
}

void Call::cancel() {
  give_up(cancelled());
  // A caller in another process has had its `done`. The provider must know before its next call.
  if (abandoned_ != BH_NO_HANDLE && owner().is_stand_in && owner().is_open()) {
    tell_provider_of_abandonment();
  }
}

void Call::give_up(Error error) {
  dispatch_.unlink();
  if (request_.handle() != BH_NO_HANDLE) {
    abandoned_ = request_.handle();
    abandoned_at_ = provider_.compartment->number();
    provider_.compartment->remove(request_);
  }
  end(std::move(error));
}

void Call::end(Result<void> result, SenderId sender) {
  deadline_.stop();
  set_route(Route::done);
  account(result.status());
  if (stream_) {
    stream_->provider.close();
    stream_->caller.close();
  }
  // In a helper, an answer leaves at once, as an event does, so that neither overtakes the other.
  if (!result && owner().is_stand_in && done_ != nullptr) {
    const bh_error error = owner().log().redact(result.error()).raw();
    std::exchange(done_, nullptr)(user_, &error, nullptr);
  }
  // The plugin's lane is flushed inside its callbacks, perhaps the `serve` that still reads this
  // call. So once the answer has left, the completion waits in another.
  finish(std::move(result), owner().is_stand_in && done_ == nullptr ? no_sender : sender);
}

void Call::account(bh_status status) {
  if (!counts_as_unanswered_) {
    return;
  }
  stop_counting_as_unanswered();
  Usage& usage = provider_.compartment->usage;
  if (usage_row_ == nullptr || usage.is_shared(*usage_row_)) {
    // Only the provider's own answer shows that it has such a method.
    const bool exists = status != BH_ERROR_UNSUPPORTED && status != BH_ERROR_CANCELLED &&
                        status != BH_ERROR_TIMEOUT;
    usage_row_ = &usage.row_of(service_, method_, exists);
  }
  usage_row_->add(owner().loop().recent_ns() - began_ns_, status != BH_OK);
}

void Call::stop_counting_as_unanswered() {
  counts_as_unanswered_ = false;
  Compartment& provider = *provider_.compartment;
  if (--provider.usage.unanswered_calls == 0 && provider.when_all_answered != nullptr) {
    provider.loop().defer(*std::exchange(provider.when_all_answered, nullptr));
  }
}

void Call::tell_provider_of_abandonment() {
  const bh_handle request = std::exchange(abandoned_, BH_NO_HANDLE);
  Compartment* const provider = owner().shared().find_compartment(abandoned_at_);
  if (provider == nullptr || provider_.abandoned == nullptr || !provider->is_open() ||
      provider->instance() != provider_.instance) {
    return;
  }
  // The host tears the plugin down too, and first lets its last calls reach their providers.
  if (!provider->is_stand_in || owner().is_open()) {
    provider->enter([&] { provider_.abandoned(provider_.self, provider->context(), request); });
  }
}

void Call::run() {
  if (abandoned_ != BH_NO_HANDLE) {
    tell_provider_of_abandonment();
  }
  owner().queued_bytes -= arguments_size_;
  if (unread_.linked()) {
    services_.backpressure_.refund(owner(), unread_);
  }
  Operation::run();
}

void Call::deliver(const bh_error* error) {
  if (done_ != nullptr) {
    done_(user_, error, error == nullptr ? reply_.raw() : View().raw());
  }
}

void Call::dispose() {
  std::unique_ptr<Call> self(this);
  stream_.reset();
  // The pool has its room from the start, so this does not allocate.
  if (services_.spare_calls_.size() < services_.spare_calls_.capacity()) {
    arguments_.clear();
    reply_.clear();
    services_.spare_calls_.push_back(std::move(self));
  }
}

} // namespace bulkhead
