/* Clocks and timers. */
#ifndef BULKHEAD_EXT_TIMER_H
#define BULKHEAD_EXT_TIMER_H

#include "../context.h"

#define BH_EXT_TIMER "timer/1"

typedef void(BH_CALL* bh_tick_fn)(void* user);

typedef struct bh_timer_ext {
  uint32_t size;

  /* Nanoseconds on the clock that timers follow. It never goes back. [any thread] */
  uint64_t(BH_CALL* now_ns)(const bh_context* context);

  /* Completes once `delay_ms` have passed. [loop thread] */
  bh_status(BH_CALL* after)(const bh_context* context, uint32_t delay_ms, bh_done_fn done,
                            void* user, bh_handle* operation);

  /* Ticks every `period_ms`, at least 1, until `timer` is released. Ticks that a busy loop missed
   * are not made up. `timer` may be null. [loop thread] */
  bh_status(BH_CALL* every)(const bh_context* context, uint32_t period_ms, bh_tick_fn tick,
                            void* user, bh_handle* timer);
} bh_timer_ext;

#endif
