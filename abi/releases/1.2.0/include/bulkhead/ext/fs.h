/* Files, directories and watches, from the loop thread. fs_job.h has the forms that block.
 *
 * An operation runs as a job of the plugin (work.h). Several therefore run in no particular order:
 * begin the second in the `done` of the first. A relative path starts at the working directory.
 *
 * An operation that takes `wait_ms` charges one descriptor to the plugin, and fails with
 * BH_ERROR_QUOTA if none became free in that time. If the system itself has none, the operation is
 * retried for BH_FS_RETRY_MS, and then fails with BH_ERROR_DESCRIPTORS.
 *
 * On Windows, a `mode` without bits for group and others gives an access list for the owner alone,
 * and any other inherits its directory's. `stat` says 0666, or 0444 of a read-only file. */
#ifndef BULKHEAD_EXT_FS_H
#define BULKHEAD_EXT_FS_H

#include "../context.h"

#define BH_EXT_FS "fs/1"

#define BH_FS_RETRY_MS 1000u

/* Flags for `open`. Give READ, WRITE or both, or else DIRECTORY alone. */
enum {
  BH_OPEN_READ = 1,
  BH_OPEN_WRITE = 2,
  BH_OPEN_CREATE = 4,    /* if it is missing, with the permission bits `mode` minus the umask */
  BH_OPEN_EXCLUSIVE = 8, /* with CREATE: fail with BH_ERROR_EXISTS if it is there */
  BH_OPEN_TRUNCATE = 16, /* with WRITE */
  BH_OPEN_APPEND = 32,   /* with WRITE: every write goes to the end, whatever its offset */
  BH_OPEN_DIRECTORY = 64
};

/* Flags for `stat`: describe a symbolic link itself, not its target. */
enum { BH_STAT_NO_FOLLOW = 1 };

/* Flags for `rename`: fail with BH_ERROR_EXISTS if the new name is taken. */
enum { BH_RENAME_NO_REPLACE = 1 };

typedef uint32_t bh_file_type;

enum {
  BH_FILE_UNKNOWN = 0, /* only in a listing, on some file systems: ask `stat` */
  BH_FILE_REGULAR = 1,
  BH_FILE_DIRECTORY = 2,
  BH_FILE_LINK = 3,
  BH_FILE_OTHER = 4 /* a pipe, socket or device */
};

typedef struct bh_file_info {
  uint32_t size;
  bh_file_type type;
  uint64_t bytes;
  uint64_t device; /* with `inode`, the file's identity */
  uint64_t inode;
  int64_t modified_ns; /* since 1970; programs can set it */
  int64_t changed_ns;  /* the last change of contents or attributes; programs cannot set it */
  uint32_t mode;       /* POSIX permission bits */
  uint32_t reserved;
} bh_file_info;

typedef struct bh_directory_entry {
  const char* name;
  uint32_t name_size;
  bh_file_type type;
  uint64_t inode; /* visiting files in this order spares the disk; 0 if unknown */
} bh_directory_entry;

enum {
  BH_CHANGE_LOST = 1, /* changes were missed: look at everything again */
  BH_CHANGE_ENDED = 2 /* the directory was moved or removed: release the watch, and make another */
};

/* A hint that something may have changed. One change can give several. */
typedef struct bh_change {
  uint32_t size;
  uint32_t flags;
  const char* name; /* the entry of a watched directory; otherwise "" */
} bh_change;

/* On failure `info` is all zero, and `count` is 0. */
typedef void(BH_CALL* bh_file_info_fn)(void* user, const bh_error* error, const bh_file_info* info);
typedef void(BH_CALL* bh_entries_fn)(void* user, const bh_error* error,
                                     const bh_directory_entry* entries, uint64_t count);
typedef void(BH_CALL* bh_change_fn)(void* user, const bh_change* change);

typedef struct bh_fs_ext {
  uint32_t size;

  /* Opens a file, which stays charged until it is released. It never waits for the other end of a
   * pipe. [loop thread] */
  bh_status(BH_CALL* open)(const bh_context* context, const char* path, uint32_t flags,
                           uint32_t mode, uint32_t wait_ms, bh_resource_fn done, void* user,
                           bh_handle* operation);

  /* Gives `size` bytes from `offset`, as BH_BYTES; fewer only at the end of the file. `size` is at
   * most BH_VALUE_MAX_SIZE. [loop thread] */
  bh_status(BH_CALL* read)(const bh_context* context, bh_handle file, uint64_t offset,
                           uint32_t size, bh_value_fn done, void* user, bh_handle* operation);

  /* Writes all of `bytes`, which it copies first. [loop thread] */
  bh_status(BH_CALL* write)(const bh_context* context, bh_handle file, uint64_t offset,
                            const void* bytes, uint32_t size, bh_done_fn done, void* user,
                            bh_handle* operation);

  /* Completes when what was written would survive a power cut. [loop thread] */
  bh_status(BH_CALL* flush)(const bh_context* context, bh_handle file, bh_done_fn done, void* user,
                            bh_handle* operation);

  /* Gives a whole regular file, as BH_BYTES. Fails with BH_ERROR_TOO_LARGE if it has more than
   * `max_size` bytes, which is at most BH_VALUE_MAX_SIZE. [loop thread] */
  bh_status(BH_CALL* read_file)(const bh_context* context, const char* path, uint32_t max_size,
                                uint32_t wait_ms, bh_value_fn done, void* user,
                                bh_handle* operation);

  /* Creates or replaces a file, so that readers and a power cut see the old one or the new one,
   * whole. A new file has `mode` minus the umask. One that exists keeps its owner, group, access
   * list and extended attributes, or the call fails. It keeps its mode too, except that without an
   * access list its group and others lose what `mode` does not give them. A symbolic link stays,
   * and its target is replaced. A crash may leave `<path>.<random>.tmp`. It takes no lock: see
   * lock.h. [loop thread] */
  bh_status(BH_CALL* replace_file)(const bh_context* context, const char* path, const void* bytes,
                                   uint32_t size, uint32_t mode, uint32_t wait_ms, bh_done_fn done,
                                   void* user, bh_handle* operation);

  /* [loop thread] */
  bh_status(BH_CALL* stat)(const bh_context* context, const char* path, uint32_t flags,
                           bh_file_info_fn done, void* user, bh_handle* operation);

  /* Gives all of a directory but "." and "..", in no particular order. [loop thread] */
  bh_status(BH_CALL* list)(const bh_context* context, const char* path, uint32_t wait_ms,
                           bh_entries_fn done, void* user, bh_handle* operation);

  /* Renames atomically. Between two file systems it fails with BH_ERROR_UNSUPPORTED.
   * [loop thread] */
  bh_status(BH_CALL* rename)(const bh_context* context, const char* from, const char* to,
                             uint32_t flags, bh_done_fn done, void* user, bh_handle* operation);

  /* Removes a file, a link or an empty directory. [loop thread] */
  bh_status(BH_CALL* remove)(const bh_context* context, const char* path, bh_done_fn done,
                             void* user, bh_handle* operation);

  /* Makes a directory and those above it, with `mode` minus the umask. One that exists is fine.
   * [loop thread] */
  bh_status(BH_CALL* make_directory)(const bh_context* context, const char* path, uint32_t mode,
                                     bh_done_fn done, void* user, bh_handle* operation);

  /* Calls `changed` for what happens after `done`, until the watch is released. It stays charged
   * until then. Both callbacks receive `user`.
   *
   * For a directory it reports the entries that appear, change or go, but not what lies deeper.
   * For any other path it follows the name: the file may be missing, be replaced, or be a symbolic
   * link, whose target is then watched too. Only the directory that holds it must exist.
   * A change that another machine makes on a network file system may go unseen. [loop thread] */
  bh_status(BH_CALL* watch)(const bh_context* context, const char* path, uint32_t wait_ms,
                            bh_change_fn changed, bh_resource_fn done, void* user,
                            bh_handle* operation);
} bh_fs_ext;

#endif
