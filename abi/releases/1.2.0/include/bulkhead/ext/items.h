/* Streams of items: a call may yield values before its reply, and its caller may send values after
 * its arguments. Since 1.1.
 *
 * Items arrive in order, and none is dropped while the call lasts. Each direction of each call has
 * its own credit, so a slow reader holds up nobody but its writer.
 *
 * A stream ends when its call does. `done` runs after the provider's last item, also if the
 * provider has failed. After a cancellation or a timeout it runs at once, without the items that
 * still wait, and the provider gets its service's `abandoned`. The timeout counts until the
 * provider has answered. A caller's item that does not fit the method's `takes` ends the call in
 * the same way, with BH_ERROR_ARGUMENT.
 *
 * `stream`, below, is the caller's operation or the provider's request. */
#ifndef BULKHEAD_EXT_ITEMS_H
#define BULKHEAD_EXT_ITEMS_H

#include "../context.h"

#define BH_EXT_ITEMS "items/1"

/* A writer has credit while fewer bytes than this wait for its reader. An item counts as at least
 * 1 KiB. What is on its way to another process counts as waiting. */
#define BH_ITEMS_WINDOW 262144u

/* Each may be null. None runs after the call's `done`, or after the request has ended.
 * [loop thread] */
typedef struct bh_item_callbacks {
  uint32_t size;
  uint32_t reserved;
  void* user;

  /* The other side's next item. Without this callback, items are discarded. */
  void(BH_CALL* item)(void* user, const bh_value* item);

  /* For the provider: the caller has sent all its items. */
  void(BH_CALL* finished)(void* user);

  /* After a `send` has returned BH_ERROR_BUSY: it may be tried again. */
  void(BH_CALL* credit)(void* user);
} bh_item_callbacks;

typedef struct bh_items_ext {
  uint32_t size;

  /* As the context's `call`. A provider that knows nothing of items only replies. `callbacks` is
   * copied, and must not be null.
   *
   * `flags` is 0, or BH_REQUEST_SENDS_ITEMS if the caller will `send`. The call then fails with
   * BH_ERROR_UNSUPPORTED unless the service has BH_SERVICE_TAKES_ITEMS and the provider calls
   * `accept`. [loop thread] */
  bh_status(BH_CALL* call)(const bh_context* context, const char* service, const char* method,
                           const bh_value* arguments, uint32_t timeout_ms, uint32_t flags,
                           const bh_item_callbacks* callbacks, bh_value_fn done, void* user,
                           bh_handle* operation);

  /* Sets a provider's callbacks for a request, or with null removes them. The caller's items wait
   * until then.
   *
   * A request without BH_REQUEST_TAKES_ITEMS is from a plain call. This function and `send` fail
   * such a request, with a reason for its caller, and return BH_ERROR_UNSUPPORTED. [loop thread] */
  bh_status(BH_CALL* accept)(const bh_context* context, bh_handle request,
                             const bh_item_callbacks* callbacks);

  /* Copies an item for the other side. BH_ERROR_BUSY: there is no credit, and nothing was sent.
   * BH_ERROR_STALE: the call has ended. BH_ERROR_STATE: the caller has used `finish`, or did not
   * give BH_REQUEST_SENDS_ITEMS. If 256 MiB wait in all the streams of one caller, the call that
   * would add more fails with BH_ERROR_OVERFLOW. [loop thread] */
  bh_status(BH_CALL* send)(const bh_context* context, bh_handle stream, const bh_value* item);

  /* For the caller: no more items follow. A provider ends its items by answering. [loop thread] */
  bh_status(BH_CALL* finish)(const bh_context* context, bh_handle operation);

  /* While `paused` is 1, `item` does not run, and the writer soon has no credit. Events and replies
   * from the writer then overtake these items. [loop thread] */
  bh_status(BH_CALL* set_paused)(const bh_context* context, bh_handle stream, uint32_t paused);
} bh_items_ext;

#endif
