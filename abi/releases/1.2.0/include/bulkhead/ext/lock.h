/* Files that several processes share: lock one, read it whole, replace it whole.
 *
 * These operations expose no descriptor and charge none, and they work when the process has none
 * left. One plugin's operations take effect in the order begun, except that `acquire` may have to
 * wait, and that a path whose file system hangs does not hold up the others. A relative path starts
 * at the working directory. docs/reference/locks.md has the protocol, and its limits. */
#ifndef BULKHEAD_EXT_LOCK_H
#define BULKHEAD_EXT_LOCK_H

#include "../context.h"

#define BH_EXT_LOCK "lock/1"

/* After a locked file's path, these name the files beside it: the marker, which exists while the
 * lock is held, and the guard, which stays once the file has been locked. Since 1.2. */
#define BH_LOCK_MARKER_SUFFIX ".lock"
#define BH_LOCK_GUARD_SUFFIX ".guard"

enum {
  /* Flushes the marker before it appears, so that not even a power cut leaves an empty one.
   * Bulkhead recovers from that anyway; other programs may not. */
  BH_LOCK_DURABLE = 1,
  /* Removes what crashed writers left beside the file, such as `<path>.<12 hex digits>.tmp`.
   * Use it only if every writer of the file takes its lock. */
  BH_LOCK_TIDY = 2,
  /* Makes the file's directory, for its owner alone, if it is missing. */
  BH_LOCK_MAKE_DIRECTORY = 4
};

typedef struct bh_lock_options {
  uint32_t size;
  uint32_t flags;
  uint32_t wait_ms;  /* 0 to try once, or BH_FOREVER */
  uint32_t grace_ms; /* how long an empty or garbled marker is respected; 0 for one second */
} bh_lock_options;

/* Differs whenever the file's identity, contents or permissions do. All zero for no file. */
typedef struct bh_file_version {
  uint8_t bytes[32];
} bh_file_version;

enum {
  BH_SNAPSHOT_EXISTS = 1,
  BH_SNAPSHOT_EXPOSED = 2 /* users other than the file's owner have some access to it */
};

typedef struct bh_snapshot {
  uint32_t size;
  uint32_t flags;
  const bh_value* content;        /* BH_BYTES; empty for no file */
  const bh_file_version* version; /* copy it by assignment */
} bh_snapshot;

/* On failure `snapshot` is null. */
typedef void(BH_CALL* bh_snapshot_fn)(void* user, const bh_error* error,
                                      const bh_snapshot* snapshot);

typedef struct bh_lock_ext {
  uint32_t size;

  /* Takes the lock of the file at `path`, which need not exist. It excludes every other holder,
   * this plugin included, until it is released, the plugin stops or the process ends. A dead
   * holder's lock is taken over, with a `lock_recovered` event in the report. A `<path>.lock` that
   * holds data, as Gemfile.lock does, is never removed, and counts as held.
   * After `wait_ms` it fails with BH_ERROR_BUSY, naming the holder, or with BH_ERROR_DESCRIPTORS if
   * too many locks are held, or with BH_ERROR_TIMEOUT if it could not try in time, as on a hung
   * mount. With null `options` it tries once. [loop thread] */
  bh_status(BH_CALL* acquire)(const bh_context* context, const char* path,
                              const bh_lock_options* options, bh_resource_fn done, void* user,
                              bh_handle* operation);

  /* Reads a whole file. It needs no lock, and a missing file is no failure. Fails with
   * BH_ERROR_TOO_LARGE past `max_size` bytes, which is at most BH_VALUE_MAX_SIZE. [loop thread] */
  bh_status(BH_CALL* read)(const bh_context* context, const char* path, uint32_t max_size,
                           bh_snapshot_fn done, void* user, bh_handle* operation);

  /* Replaces the file that `lock` is for with `bytes`, which it copies first. Readers, a crash and
   * a power cut see the old file or the new one, whole; after success, only the new one. The file
   * keeps its owner, mode, access list and extended attributes, and a new one is for its owner
   * alone. A symbolic link stays. Fails with BH_ERROR_CONFLICT if the file is no longer at
   * `expected`, or if another program broke the lock. It cannot be cancelled.
   * Refused with BH_ERROR_OVERFLOW if the plugin would have more than 256 MiB waiting to be
   * written to files. [loop thread] */
  bh_status(BH_CALL* replace)(const bh_context* context, bh_handle lock,
                              const bh_file_version* expected, const void* bytes, uint32_t size,
                              bh_done_fn done, void* user, bh_handle* operation);

  /* Describes the lock of a file, and changes nothing. Gives a map:
   *   state      "free", "held", or "stale" if `acquire` would take it over
   *   summary    the same in words
   *   marker     the marker's path
   *   pid        the process that the marker names, or null
   *   age_ms     the marker's age, or null
   *   holds_data whether the file in the marker's place holds data; its state is then "held"
   *   claims     the paths that a takeover of its markers has to create first
   *   leftovers  the paths that BH_LOCK_TIDY would remove
   * [loop thread] */
  bh_status(BH_CALL* inspect)(const bh_context* context, const char* path, bh_value_fn done,
                              void* user, bh_handle* operation);
} bh_lock_ext;

#endif
