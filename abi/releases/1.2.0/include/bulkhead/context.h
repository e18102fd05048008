/* bh_context: everything that a plugin can ask of the runtime. The host has one too.
 *
 * This table is frozen. All else is an extension: see ext/. */
#ifndef BULKHEAD_CONTEXT_H
#define BULKHEAD_CONTEXT_H

#include "service.h"

typedef uint32_t bh_log_level;

enum { BH_LOG_DEBUG = 1, BH_LOG_INFO = 2, BH_LOG_WARNING = 3, BH_LOG_ERROR = 4 };

/* How many operations and resources one plugin may have at once. Past it, BH_ERROR_OVERFLOW. */
#define BH_MAX_HANDLES 65536u

/* A plugin may use its context from `create` until `destroy` returns. Pass the pointer that you
 * were given, never a copy of the struct. */
struct bh_context {
  uint32_t abi_version; /* the runtime's */
  uint32_t reserved;
  const char* id;   /* this instance's id in the config */
  const char* home; /* the absolute path of the home directory, or "" if the host has none */

  /* Sends one message to the host's log. [any thread] */
  bh_status(BH_CALL* log)(const bh_context* context, bh_log_level level, const char* message);

  /* The table of an extension, such as BH_EXT_TIMER, or null if this runtime lacks it.
   * The table is constant and outlives the plugin. [any thread] */
  const void*(BH_CALL* extension)(const bh_context* context, const char* id);

  /* Calls a method of a service. All that one plugin sends to another (calls, replies and
   * events) arrives in the order sent. While over 8 MiB of replies wait for a caller, its further
   * calls wait too.
   *
   * Fails with BH_ERROR_UNAVAILABLE if no provider is up or it goes away, with BH_ERROR_TIMEOUT
   * after `timeout_ms` (BH_FOREVER for none), with BH_ERROR_CRASHED or BH_ERROR_HUNG if it
   * ended an isolated provider, or with the provider's own error. `arguments` may be null, as may
   * the `value` of a reply or an event. [loop thread] */
  bh_status(BH_CALL* call)(const bh_context* context, const char* service, const char* method,
                           const bh_value* arguments, uint32_t timeout_ms, bh_value_fn done,
                           void* user, bh_handle* operation);

  /* Answer a request, once. BH_ERROR_STALE means that the caller no longer waits. A reply that is
   * malformed or too large fails the request. [loop thread] */
  bh_status(BH_CALL* reply)(const bh_context* context, bh_handle request, const bh_value* value);
  bh_status(BH_CALL* fail)(const bh_context* context, bh_handle request, const bh_error* error);

  /* Queues an event for everyone who subscribes to `topic` at this moment. [loop thread] */
  bh_status(BH_CALL* publish)(const bh_context* context, const char* topic, const bh_value* value);

  /* Receives events until `subscription` is released. `topic` is a whole name, or the beginning of
   * one followed by `*`. `subscription` may be null. [loop thread] */
  bh_status(BH_CALL* subscribe)(const bh_context* context, const char* topic, bh_event_fn receive,
                                void* user, bh_handle* subscription);

  /* Hurries an operation to its end. Its `done` still runs, later: with BH_ERROR_CANCELLED, or with
   * the real result if its effect could no longer be prevented. [loop thread] */
  bh_status(BH_CALL* cancel)(const bh_context* context, bh_handle operation);

  /* Gives up a resource: a subscription, timer, file, stream, lock, lease or child. Operations on
   * it are cancelled. Apart from their `done`, it makes no more callbacks. [loop thread] */
  bh_status(BH_CALL* release)(const bh_context* context, bh_handle resource);

  /* Declares that this plugin cannot go on. It is stopped after the present callback has returned,
   * and reported as failed with `error`. For the host, this only logs it. [loop thread] */
  bh_status(BH_CALL* give_up)(const bh_context* context, const bh_error* error);

  /* The same as bh_status_name, bh_value_copy and so on, in host.h. [any thread] */
  const char*(BH_CALL* status_name)(bh_status status);
  bh_status(BH_CALL* value_copy)(const bh_value* value, bh_value** copy, bh_error* error);
  bh_status(BH_CALL* value_from_json)(const char* json, uint64_t size, bh_value** value,
                                      bh_error* error);
  bh_status(BH_CALL* value_to_json)(const bh_value* value, uint32_t flags, bh_value** json,
                                    bh_error* error);
  void(BH_CALL* value_free)(bh_value* value);
};

#endif
