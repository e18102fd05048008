/* Streams of bytes: the connections of net.h and unix.h, and the pipes of spawn.h.
 *
 * Nothing is read until the plugin asks, so a slow reader slows the other side down instead of
 * filling memory. Releasing a stream closes it, and cancels the writes that have not completed. */
#ifndef BULKHEAD_EXT_STREAM_H
#define BULKHEAD_EXT_STREAM_H

#include "../context.h"

#define BH_EXT_STREAM "stream/1"

/* How many bytes may wait to be written to one stream. Past it, BH_ERROR_OVERFLOW. */
#define BH_STREAM_QUEUE_SIZE BH_VALUE_MAX_SIZE

typedef struct bh_stream_ext {
  uint32_t size;

  /* Gives from 1 to `max_size` bytes as BH_BYTES, or none at the end of the stream. Reads complete
   * in the order begun. Cancelling one loses nothing. [loop thread] */
  bh_status(BH_CALL* read)(const bh_context* context, bh_handle stream, uint32_t max_size,
                           bh_value_fn done, void* user, bh_handle* operation);

  /* Copies `bytes`, and completes when the system has taken all of them. Fails with
   * BH_ERROR_UNAVAILABLE, and raises no signal, if the other side has closed. Cancelling a write
   * that is half done also ends the writing side. [loop thread] */
  bh_status(BH_CALL* write)(const bh_context* context, bh_handle stream, const void* bytes,
                            uint32_t size, bh_done_fn done, void* user, bh_handle* operation);

  /* Ends the writing side after the writes before it. Reading goes on. If it is cancelled, the
   * writing side stays open. [loop thread] */
  bh_status(BH_CALL* finish)(const bh_context* context, bh_handle stream, bh_done_fn done,
                             void* user, bh_handle* operation);
} bh_stream_ext;

#endif
