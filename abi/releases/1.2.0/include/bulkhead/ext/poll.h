/* Readiness of descriptors that a third-party library opened. Lease their slots with quota.h. */
#ifndef BULKHEAD_EXT_POLL_H
#define BULKHEAD_EXT_POLL_H

#include "../context.h"

#define BH_EXT_POLL "poll/1"

enum {
  BH_POLL_READ = 1,
  BH_POLL_WRITE = 2,
  BH_POLL_ERROR = 4 /* reported whenever READ or WRITE is asked for */
};

typedef void(BH_CALL* bh_ready_fn)(void* user, uint32_t events);

typedef struct bh_poll_ext {
  uint32_t size;

  /* Calls `ready` for as long as `descriptor` is ready for any of `events`, until `watch` is
   * released. `descriptor` is a POSIX socket or pipe, or a Windows SOCKET. It stays the plugin's:
   * release the watch, then close it. A descriptor has one watch at a time. [loop thread] */
  bh_status(BH_CALL* watch)(const bh_context* context, int64_t descriptor, uint32_t events,
                            bh_ready_fn ready, void* user, bh_handle* watch);

  /* Replaces the events. With none, the watch rests. [loop thread] */
  bh_status(BH_CALL* change)(const bh_context* context, bh_handle watch, uint32_t events);
} bh_poll_ext;

#endif
