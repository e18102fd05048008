#include "control/tracer.hpp"

#include <chrono>

#include "base/status.hpp"
#include "control/shown_value.hpp"
#include "services/call.hpp"
#include "text/quantities.hpp"
#include "value/stray_bytes.hpp"

namespace bulkhead::control {
namespace {

constexpr std::size_t most_traced_calls = 4096;

// Its calls carry secrets that the runtime does not know yet, such as one that fails to be stored.
constexpr std::string_view service_of_secrets = "credentials";

double traced_milliseconds(std::uint64_t nanoseconds) {
  const std::uint64_t microseconds = nanoseconds / 1000;
  return static_cast<double>(microseconds) / 1000;
}

} // namespace

void Tracer::add_follower(Follower follower) {
  followers_.push_back(std::move(follower));
  services_.interceptor = this;
}

void Tracer::remove_departed_followers() {
  std::erase_if(followers_, [](const Follower& follower) { return follower.exchange->is_over(); });
  if (followers_.empty()) {
    services_.interceptor = nullptr;
  }
}

void Tracer::intercept(const Call& source, const Compartment* provider,
                       const Services::Message& message, bh_value_fn& done, void*& user) noexcept {
  try {
    TracedCall call{this,
                    done,
                    user,
                    &source,
                    source.caller().id(),
                    provider != nullptr ? provider->id() : "",
                    std::string(message.service),
                    std::string(message.method)};
    bool is_wanted = false;
    for (const Follower& follower : followers_) {
      if (call.concerns(follower) && calls_.size() == most_traced_calls) {
        follower.exchange->count_missed(1);
      } else if (call.concerns(follower)) {
        is_wanted = true;
        if (follower.with_values && !call.arguments) {
          call.arguments = copy_if_small(message.arguments);
        }
      }
    }
    if (is_wanted) {
      CallRecord record;
      source.describe(record, 0);
      call.files = std::move(record.files);
      const auto place = calls_.insert(calls_.end(), std::move(call));
      place->place = place;
      done = completed;
      user = &*place;
    }
  } catch (...) {
    for (const Follower& follower : followers_) {
      follower.exchange->count_missed(1);
    }
  }
}

void BH_CALL Tracer::completed(void* user, const bh_error* error, const bh_value* reply) {
  const TracedCall call = std::move(*static_cast<TracedCall*>(user));
  Tracer& tracer = *call.tracer;
  tracer.calls_.erase(call.place);
  CallRecord times;
  try {
    call.source->describe(times, tracer.shared_.loop.now_ns());
  } catch (const std::bad_alloc&) { // only the names of files allocate, and those come last
  }
  for (const Follower& follower : tracer.followers_) {
    if (call.concerns(follower) && times.elapsed_ns() >= follower.least_ns) {
      follower.exchange->send_item(
          [&] { return tracer.describe(call, times, error, reply, follower.with_values); });
    }
  }
  if (call.done != nullptr) {
    call.done(call.user, error, reply);
  }
}

// Secrets are removed only now, since the call itself may have made one known.
Value Tracer::describe(const TracedCall& call, const CallRecord& times, const bh_error* error,
                       View reply, bool with_values) const {
  using namespace std::chrono;
  const Log& log = shared_.log;
  const auto now = duration_cast<milliseconds>(system_clock::now().time_since_epoch());
  Value files = bh::list();
  for (const std::string& name : call.files) {
    files.push(log.redact(name));
  }
  Value item = bh::map({{"at", utc_text(now.count())},
                        {"caller", call.caller},
                        {"provider", call.provider.empty() ? Value() : Value(call.provider)},
                        {"service", log.redact(call.service)},
                        {"method", log.redact(call.method)},
                        {"status", status_name(error != nullptr ? error->status : BH_OK)},
                        {"ms", traced_milliseconds(times.elapsed_ns())},
                        {"waited_ms", traced_milliseconds(times.waited_ns)},
                        {"ran_ms", traced_milliseconds(times.ran_ns)},
                        {"files", with_all_as_text(std::move(files))}});
  if (!with_values || !call.arguments) {
    return item;
  }
  const auto show = [&](View value) {
    return call.service == service_of_secrets
               ? Value("[secret]")
               : log.redact_value(shown_value(log, value, call.caller), call.provider);
  };
  item.add("arguments", show(*call.arguments));
  if (error != nullptr) {
    item.add("error", show(Value(Error::from(*error).reason)));
  } else {
    item.add("reply", show(reply));
  }
  return item;
}

} // namespace bulkhead::control
