#include "extensions.hpp"
#include "work/timers.hpp"

namespace bulkhead::abi {
namespace {

uint64_t BH_CALL timer_now_ns(const bh_context* context) {
  return context != nullptr ? Compartment::of(context).loop().now_ns() : 0;
}

bh_status BH_CALL timer_after(const bh_context* context, uint32_t delay_ms, bh_done_fn done,
                              void* user, bh_handle* operation) {
  return on_loop(context, "timer.after", [&](Compartment& caller) {
    return done == nullptr ? null_argument() : caller.begin<Delay>(operation, delay_ms, done, user);
  });
}

bh_status BH_CALL timer_every(const bh_context* context, uint32_t period_ms, bh_tick_fn tick,
                              void* user, bh_handle* timer) {
  return on_loop(context, "timer.every", [&](Compartment& caller) -> Result<void> {
    if (tick == nullptr || period_ms == 0) {
      return Error{BH_ERROR_ARGUMENT, "it needs a function and a period of at least 1 ms"};
    }
    caller.admit().check();
    const bh_handle handle = caller.adopt(std::make_unique<Ticker>(caller, period_ms, tick, user));
    if (timer != nullptr) {
      *timer = handle;
    }
    return {};
  });
}

} // namespace

const bh_timer_ext timer_extension{sizeof(bh_timer_ext), timer_now_ns, timer_after, timer_every};

} // namespace bulkhead::abi
