// Begins calls. directory.hpp finds their providers, and call.hpp takes each to its end.
#pragma once

#include <bulkhead/ext/items.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/timer.hpp"
#include "services/backpressure.hpp"
#include "services/directory.hpp"
#include "services/stream_item.hpp"

namespace bulkhead {

// The runtime's own service, behind ext/monitor.h. It has the one name that no manifest can have.
inline constexpr std::string_view runtime_service = "";

class Call;

Result<void> check_call_names(std::string_view service, std::string_view method);
Error call_timed_out(std::string_view service, std::string_view method, std::uint32_t timeout_ms);

class Services : Pinned {
public:
  // In a helper, the host narrows lent files and keeps the records of calls.
  enum class Side : std::uint8_t { host, helper };

  Services(TimerQueue& timers, Side its_side);
  ~Services();

  Directory directory;

  // Why nobody serves an address, or empty if that is not known.
  std::function<std::string(std::string_view address)> explain_absence;

  // For the host and the runtime. A plugin has Offers.
  void offer(const Provided& service, Party& party, void* self);

  struct Message {
    std::string_view service;
    std::string_view method;
    View arguments;
    std::uint32_t timeout_ms = BH_FOREVER;
    std::string_view on_behalf_of{}; // the caller that the provider sees, if not the real one

    // For a call with items.
    const bh_item_callbacks* callbacks = nullptr;
    std::uint32_t flags = 0;

    std::uint32_t caller_flags = 0; // BH_CALLER_SANDBOXED, or 0
    std::uint64_t id_in_host = 0;   // of a call that a helper has been sent
  };

  Result<void> call(Party& caller, const Message& message, bh_value_fn done, void* user,
                    bh_handle* operation) {
    return call_from({caller.number()}, caller, message, done, user, operation);
  }

  // For a call that a relay has received.
  Result<void> call_from(const Arrival& arrival, Party& caller, const Message& message,
                         bh_value_fn done, void* user, bh_handle* operation);

  // Sees each call as it begins, and may put a completion of its own in front of the caller's.
  // `call` lasts until that completion has returned.
  class Interceptor {
  public:
    virtual void intercept(const Call& call, const Compartment* provider, const Message& message,
                           bh_value_fn& done, void*& user) noexcept = 0;

  protected:
    ~Interceptor() = default;
  };
  Interceptor* interceptor = nullptr;

  // ---- For its calls ----

  const Side side;
  Backpressure backpressure;
  SpareBlocks spare_blocks;
  SpareItems spare_items;
  std::uint64_t calls_begun = 0;
  void recycle(std::unique_ptr<Call> call);

private:
  std::vector<std::unique_ptr<Call>> spare_calls_; // so that a call allocates nothing
  std::size_t calls_made_ = 0;                     // objects, not uses
  Timer drop_spare_blocks_;
};

} // namespace bulkhead
