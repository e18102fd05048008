/* Failures: a stable code, a reason, and whether a retry can help. */
#ifndef BULKHEAD_STATUS_H
#define BULKHEAD_STATUS_H

#include "base.h"

/* Later releases add codes. Treat one that you don't know as BH_ERROR_FAILED. */
typedef int32_t bh_status;

enum {
  BH_OK = 0,
  BH_ERROR_FAILED = 1,       /* no other code fits */
  BH_ERROR_ARGUMENT = 2,     /* null, malformed or out of range */
  BH_ERROR_STALE = 3,        /* the handle has ended, or is of another kind or owner */
  BH_ERROR_WRONG_THREAD = 4, /* see the function's thread tag */
  BH_ERROR_STATE = 5,        /* not possible at this point, such as a nested step */
  BH_ERROR_STOPPED = 6,      /* the caller has stopped, and may begin nothing new */
  BH_ERROR_CANCELLED = 7,
  BH_ERROR_TIMEOUT = 8,
  BH_ERROR_OVERFLOW = 9, /* a bounded queue is full */
  BH_ERROR_TOO_LARGE = 10,
  BH_ERROR_MEMORY = 11,
  BH_ERROR_QUOTA = 12,       /* the plugin's descriptor quota had no slot in time */
  BH_ERROR_DESCRIPTORS = 13, /* the system itself is out of descriptors */
  BH_ERROR_UNAVAILABLE = 14, /* the provider or peer is absent, or went away */
  BH_ERROR_UNSUPPORTED = 15, /* no such method, version or system feature */
  BH_ERROR_NOT_FOUND = 16,
  BH_ERROR_EXISTS = 17,
  BH_ERROR_DENIED = 18,
  BH_ERROR_BUSY = 19,     /* someone else holds it */
  BH_ERROR_CONFLICT = 20, /* it changed since it was read */
  BH_ERROR_CORRUPT = 21,  /* stored or received data does not parse */
  BH_ERROR_NO_SPACE = 22,
  BH_ERROR_IO = 23,
  BH_ERROR_CONFIG = 24,
  BH_ERROR_EXCEPTION = 25, /* a C++ exception reached the C edge */

  /* Since 1.2. This call was running when its provider's process ended. Do not repeat it. */
  BH_ERROR_CRASHED = 26, /* the process crashed, exited or passed a limit */
  BH_ERROR_HUNG = 27     /* the call ran for too long, so the process was ended */
};

/* Holds its own text, so it can live on the stack and be copied by assignment:
 *
 *   bh_error error = {BH_ERROR_NOT_FOUND, 0, "the index is missing", "run reindex"};
 *
 * A `bh_error*` out-parameter may be null, and is written only on failure. */
typedef struct bh_error {
  bh_status status;
  uint32_t retryable; /* 1 if the same attempt may succeed later */
  char reason[1016];  /* for a person: what failed, and why */
  char fix[512];      /* what that person can do about it; may be empty */
} bh_error;

/* Completions. `error` is null on success. */
typedef void(BH_CALL* bh_done_fn)(void* user, const bh_error* error);

/* On success `resource` is the plugin's until it releases it or stops. */
typedef void(BH_CALL* bh_resource_fn)(void* user, const bh_error* error, bh_handle resource);

#endif
