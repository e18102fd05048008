/* TCP. A listener and a connection are each charged one descriptor until released. A connection is
 * a stream: see stream.h. unix.h and datagram.h have the other kinds of socket.
 *
 * `host` is an IPv4 or IPv6 address, or a name, which is looked up in a job with two more
 * descriptors. Each operation fails with BH_ERROR_QUOTA if none became free within `wait_ms`. */
#ifndef BULKHEAD_EXT_NET_H
#define BULKHEAD_EXT_NET_H

#include "stream.h"

#define BH_EXT_NET "net/1"

typedef struct bh_address {
  uint32_t port;
  char host[68]; /* numeric, such as "127.0.0.1" */
} bh_address;

typedef struct bh_net_ext {
  uint32_t size;

  /* With port 0 the system picks one. A port that is taken fails with a retryable BH_ERROR_BUSY.
   *
   * Since 1.1, a name is served at each of its addresses that this machine has, all on one port.
   * Each address after the first is charged one more descriptor, and is left out if the plugin
   * would then have fewer than two free. `local_address` gives the first. A worker that is passed
   * the listener gets the first, and the others close. [loop thread] */
  bh_status(BH_CALL* listen)(const bh_context* context, const char* host, uint32_t port,
                             uint32_t wait_ms, bh_resource_fn done, void* user,
                             bh_handle* operation);

  /* Gives the next connection. While the plugin is at its quota, or the system is out of
   * descriptors, this waits and costs nothing: clients wait in the system's queue. [loop thread] */
  bh_status(BH_CALL* accept)(const bh_context* context, bh_handle listener, bh_resource_fn done,
                             void* user, bh_handle* operation);

  /* Tries each address of `host` in turn. Cancel it to stop waiting for an answer. [loop thread] */
  bh_status(BH_CALL* connect)(const bh_context* context, const char* host, uint32_t port,
                              uint32_t wait_ms, bh_resource_fn done, void* user,
                              bh_handle* operation);

  /* This end of a listener or a connection, and the other end of a connection. [loop thread] */
  bh_status(BH_CALL* local_address)(const bh_context* context, bh_handle socket,
                                    bh_address* address);
  bh_status(BH_CALL* peer_address)(const bh_context* context, bh_handle connection,
                                   bh_address* address);
} bh_net_ext;

#endif
