/* Seeing and steering a host that runs in another process, or on another thread, and that has
 * BH_HOST_CONTROL. docs/guides/control.md lists the requests. Since 1.1. */
#ifndef BULKHEAD_CONTROL_H
#define BULKHEAD_CONTROL_H

#include "host.h"

BH_BEGIN_DECLARATIONS

/* Receives each item that a request yields before its reply, on the thread that sent the request.
 * Returns 1 to go on, or 0 to end the request with BH_ERROR_CANCELLED. */
typedef uint32_t(BH_CALL* bh_control_item_fn)(void* user, const bh_value* item);

/* Sends one request to the newest host in `home`, or to that of process `pid` if it is not 0, and
 * waits for the reply. With a null `item`, items are discarded. Free the reply with bh_value_free.
 *
 * Besides the request's own errors: BH_ERROR_NOT_FOUND if no such host runs, BH_ERROR_DENIED if it
 * is another user's and you are not root, BH_ERROR_CONFLICT if a user's link would take root to
 * somebody else's host, BH_ERROR_BUSY if its loop is stuck, and BH_ERROR_TIMEOUT if its process has
 * been silent for 5 s. It waits its turn among other clients.
 * [any thread but that host's loop thread] */
BH_API bh_status BH_CALL bh_control_send(const char* home, uint32_t pid, const bh_value* request,
                                         bh_control_item_fn item, void* user, bh_value** reply,
                                         bh_error* error);

/* A report in Prometheus's text format, in a string. docs/bundled/metrics.md lists the metrics.
 * Free it with bh_value_free. [any thread] */
BH_API bh_status BH_CALL bh_report_to_metrics(const bh_value* report, bh_value** text,
                                              bh_error* error);

BH_END_DECLARATIONS

#endif
