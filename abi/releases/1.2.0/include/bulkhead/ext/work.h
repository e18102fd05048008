/* Other threads: jobs for code that blocks, and posters for the way back to the loop. */
#ifndef BULKHEAD_EXT_WORK_H
#define BULKHEAD_EXT_WORK_H

#include "../context.h"

#define BH_EXT_WORK "work/1"

/* A running job. Valid on its own thread, until its function returns. */
typedef struct bh_job bh_job;

typedef void(BH_CALL* bh_job_fn)(void* user, bh_job* job);

/* How many posts may wait for one plugin. Past it, BH_ERROR_OVERFLOW. */
#define BH_POST_QUEUE_SIZE 4096u

/* Reaches one plugin instance from any thread. It is reference-counted, and safely outlives both
 * the instance and the runtime. */
typedef struct bh_poster bh_poster;

struct bh_poster {
  uint32_t size;

  /* Runs `done` on the loop thread, in the order posted. Refused with BH_ERROR_STOPPED once the
   * instance has stopped. [any thread] */
  bh_status(BH_CALL* post)(bh_poster* poster, bh_done_fn done, void* user);

  /* [any thread] */
  void(BH_CALL* retain)(bh_poster* poster);
  void(BH_CALL* release)(bh_poster* poster);

  /* Since 1.1. */

  /* Calls a service as this instance, and waits for the reply. It fails as `call` of context.h
   * does, or with BH_ERROR_STOPPED. `timeout_ms` counts from now. Free the reply with `value_free`,
   * or pass a null `reply` to discard it. [any thread but the loop thread] */
  bh_status(BH_CALL* call)(bh_poster* poster, const char* service, const char* method,
                           const bh_value* arguments, uint32_t timeout_ms, bh_value** reply,
                           bh_error* error);

  /* The same without waiting. If it returns BH_OK, `done` runs once, on the loop thread. The calls
   * of one thread arrive in the order begun, but in no order with its posts. Refused with
   * BH_ERROR_OVERFLOW while 4,096 calls, or 256 MiB of arguments, wait for the loop.
   * [any thread] */
  bh_status(BH_CALL* begin_call)(bh_poster* poster, const char* service, const char* method,
                                 const bh_value* arguments, uint32_t timeout_ms, bh_value_fn done,
                                 void* user, bh_error* error);
};

typedef struct bh_work_ext {
  uint32_t size;

  /* Runs `job` on one of the runtime's threads, then `done` on the loop thread. At most `max_jobs`
   * (in the config) of a plugin's jobs run at once; the others wait in order.
   *
   * The plugin is charged `descriptors` slots until the job ends, for the files that the job opens.
   * Fails with BH_ERROR_QUOTA if they did not become free within `wait_ms`.
   * After that error or BH_ERROR_CANCELLED, `job` has not run. [loop thread] */
  bh_status(BH_CALL* run)(const bh_context* context, uint32_t descriptors, uint32_t wait_ms,
                          bh_job_fn job, bh_done_fn done, void* user, bh_handle* operation);

  /* 1 if the job was cancelled or its plugin is ending: return soon. [job] */
  uint32_t(BH_CALL* cancelled)(const bh_job* job);

  /* Makes a poster with one reference, which is the caller's. [loop thread] */
  bh_status(BH_CALL* make_poster)(const bh_context* context, bh_poster** poster);
} bh_work_ext;

#endif
