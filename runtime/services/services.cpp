#include "services/services.hpp"

#include <fmt/format.h>

#include "services/call.hpp"
#include "text/quantities.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t most_spare_calls = 1024;
constexpr std::size_t longest_call_name = 1024;
constexpr std::uint32_t spare_blocks_kept_ms = 1000;

} // namespace

Result<void> check_call_names(std::string_view service, std::string_view method) {
  if (service.size() > longest_call_name || method.size() > longest_call_name) {
    return Error{BH_ERROR_TOO_LARGE, "the name of a service or method has at most 1,024 bytes"};
  }
  return {};
}

Error call_timed_out(std::string_view service, std::string_view method, std::uint32_t timeout_ms) {
  return {BH_ERROR_TIMEOUT,
          fmt::format("{}.{} did not answer within {}", service, method, duration_text(timeout_ms)),
          {},
          true};
}

Services::Services(TimerQueue& timers, Side its_side)
    : side(its_side), drop_spare_blocks_(timers, [this] { spare_blocks.clear(); }) {
  spare_calls_.reserve(most_spare_calls);
}

Services::~Services() = default;

void Services::offer(const Provided& service, Party& party, void* self) {
  directory.set(service.name, {&party, party.instance(), service.version, self, service.serve,
                               service.abandoned, service.flags});
}

Result<void> Services::call_from(const Arrival& arrival, Party& caller, const Message& message,
                                 bh_value_fn done, void* user, bh_handle* operation) {
  if (Result<void> admitted = caller.admit(); !admitted) {
    return admitted;
  }
  if (Result<void> named = check_call_names(message.service, message.method); !named) {
    return named;
  }
  if (spare_calls_.empty()) {
    // A block that a call keeps from an earlier use counts against no limit, so few may be large.
    const std::size_t most_kept = ++calls_made_ <= most_spare_calls ? PackedValue::usually_kept
                                                                    : Backpressure::smallest_charge;
    spare_calls_.push_back(std::make_unique<Call>(*this, caller.loop(), most_kept));
  }
  std::unique_ptr<Call> call = std::move(spare_calls_.back());
  spare_calls_.pop_back();
  Result<void> begun = call->begin(caller, arrival, message, done, user, operation);
  if (begun) {
    // Its caller's compartment owns it until it has completed.
    static_cast<void>(call.release());
  }
  return begun;
}

// The pool has its room from the start, so this does not allocate.
void Services::recycle(std::unique_ptr<Call> call) {
  if (!spare_blocks.empty() && !drop_spare_blocks_.running()) {
    drop_spare_blocks_.start(spare_blocks_kept_ms);
  }
  if (spare_calls_.size() < spare_calls_.capacity()) {
    spare_calls_.push_back(std::move(call));
  }
}

} // namespace bulkhead
