/* UDP, and Unix datagram sockets such as /dev/log. Since 1.1. A socket is charged one descriptor
 * until released. `host` and `wait_ms` are as in net.h. `path`, `mode`, the socket's file and what
 * Windows lacks are as in unix.h.
 *
 * Nothing is received until the plugin asks. When the system's buffer is full, it drops what comes
 * by UDP, and makes the senders of a Unix socket wait. */
#ifndef BULKHEAD_EXT_DATAGRAM_H
#define BULKHEAD_EXT_DATAGRAM_H

#include "net.h"

#define BH_EXT_DATAGRAM "datagram/1"

/* The most bytes in one datagram. UDP itself takes 65,507. */
#define BH_DATAGRAM_MAX_SIZE 262144u

/* How many bytes may wait to be sent from one socket. Past it, BH_ERROR_OVERFLOW. */
#define BH_DATAGRAM_QUEUE_SIZE 16777216u

enum {
  /* It had more than `max_size` bytes, and the rest is lost. */
  BH_DATAGRAM_TRUNCATED = 1
};

typedef struct bh_datagram {
  uint32_t size;
  uint32_t flags;
  bh_value bytes;    /* BH_BYTES, possibly none */
  bh_address sender; /* on a Unix socket, an empty host and port 0 */
} bh_datagram;

/* `datagram` is null after a failure. */
typedef void(BH_CALL* bh_datagram_fn)(void* user, const bh_error* error,
                                      const bh_datagram* datagram);

/* Each function is for the [loop thread]. */
typedef struct bh_datagram_ext {
  uint32_t size;

  /* A socket that receives from anyone, at the first address of `host` that this machine has. With
   * port 0 the system picks one. A port that is taken fails with a retryable BH_ERROR_BUSY. */
  bh_status(BH_CALL* bind)(const bh_context* context, const char* host, uint32_t port,
                           uint32_t wait_ms, bh_resource_fn done, void* user, bh_handle* operation);

  /* A socket that sends to one peer, and receives from it alone. If nobody is there, a later `send`
   * or `receive` may fail with BH_ERROR_UNAVAILABLE. The socket stays usable. */
  bh_status(BH_CALL* connect)(const bh_context* context, const char* host, uint32_t port,
                              uint32_t wait_ms, bh_resource_fn done, void* user,
                              bh_handle* operation);

  /* A Unix socket that only receives, and one that only sends. */
  bh_status(BH_CALL* bind_unix)(const bh_context* context, const char* path, uint32_t mode,
                                uint32_t wait_ms, bh_resource_fn done, void* user,
                                bh_handle* operation);
  bh_status(BH_CALL* connect_unix)(const bh_context* context, const char* path, uint32_t wait_ms,
                                   bh_resource_fn done, void* user, bh_handle* operation);

  /* Gives the next datagram, cut at `max_size` bytes, which must not be 0. Receives complete in the
   * order begun. Cancelling one loses nothing. */
  bh_status(BH_CALL* receive)(const bh_context* context, bh_handle socket, uint32_t max_size,
                              bh_datagram_fn done, void* user, bh_handle* operation);

  /* Copies `bytes`, and completes when the system has taken them as one datagram, in the order
   * begun. `to` is numeric, and null for a socket that is connected. Fails with BH_ERROR_TOO_LARGE
   * if they are more than the system sends at once. */
  bh_status(BH_CALL* send)(const bh_context* context, bh_handle socket, const bh_address* to,
                           const void* bytes, uint32_t size, bh_done_fn done, void* user,
                           bh_handle* operation);

  /* The address of a UDP socket. For a Unix socket it returns BH_ERROR_ARGUMENT. */
  bh_status(BH_CALL* local_address)(const bh_context* context, bh_handle socket,
                                    bh_address* address);
} bh_datagram_ext;

#endif
