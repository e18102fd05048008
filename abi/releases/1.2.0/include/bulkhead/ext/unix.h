/* Unix stream sockets. Since 1.1. A listener and a connection are each charged one descriptor until
 * released, and two while they are being opened. A connection is a stream: see stream.h.
 *
 * A relative `path` starts at the working directory. It may be longer than the 107 bytes of a
 * socket's address, if its last part has at most 80. Each operation that takes `wait_ms` fails with
 * BH_ERROR_QUOTA if its descriptors did not become free in that time. On Windows it fails with
 * BH_ERROR_UNSUPPORTED. */
#ifndef BULKHEAD_EXT_UNIX_H
#define BULKHEAD_EXT_UNIX_H

#include "stream.h"

#define BH_EXT_UNIX "unix/1"

/* Who made the other end of a connection, as the kernel says. */
typedef struct bh_unix_peer {
  uint32_t process;
  uint32_t user;
  uint32_t group;
} bh_unix_peer;

typedef struct bh_unix_ext {
  uint32_t size;

  /* Makes the socket's file with exactly the permission bits `mode`, or with 0600 for 0. A socket
   * that a dead process has left there is replaced. One that is in use fails this with a retryable
   * BH_ERROR_BUSY, and any other kind of file with BH_ERROR_EXISTS.
   *
   * Releasing the listener removes the file, unless another has taken its name or a worker was
   * passed the listener. An upgrade hands the listener over, with its file and that file's mode:
   * see ext/upgrade.h. [loop thread] */
  bh_status(BH_CALL* listen)(const bh_context* context, const char* path, uint32_t mode,
                             uint32_t wait_ms, bh_resource_fn done, void* user,
                             bh_handle* operation);

  /* The same as `accept` of net.h. [loop thread] */
  bh_status(BH_CALL* accept)(const bh_context* context, bh_handle listener, bh_resource_fn done,
                             void* user, bh_handle* operation);

  /* Fails with BH_ERROR_NOT_FOUND if there is no such file, with BH_ERROR_UNAVAILABLE if nobody
   * listens, and with a retryable BH_ERROR_BUSY if the listener's queue is full. [loop thread] */
  bh_status(BH_CALL* connect)(const bh_context* context, const char* path, uint32_t wait_ms,
                              bh_resource_fn done, void* user, bh_handle* operation);

  /* Returns BH_ERROR_ARGUMENT for a stream that is no Unix connection. [loop thread] */
  bh_status(BH_CALL* peer)(const bh_context* context, bh_handle connection, bh_unix_peer* peer);
} bh_unix_ext;

#endif
