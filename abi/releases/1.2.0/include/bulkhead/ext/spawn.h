/* Worker processes that inherit nothing.
 *
 * A child has descriptors 0, 1 and 2, and those that the caller lists, whatever else the process
 * has open. Its signals are at their defaults. It leads a process group, and what is left
 * of that is killed when it ends. The group is killed too when the host ends, even by SIGKILL.
 *
 * On Windows the group is a job, and every signal kills it. Descriptors above 2 reach a child
 * through its C runtime. A batch file is refused. */
#ifndef BULKHEAD_EXT_SPAWN_H
#define BULKHEAD_EXT_SPAWN_H

#include "stream.h"

#define BH_EXT_SPAWN "spawn/1"

/* A child's descriptors have numbers below this. */
#define BH_CHILD_DESCRIPTORS 64u

typedef uint32_t bh_child_kind;

enum {
  BH_CHILD_NOTHING = 0,     /* the null device */
  BH_CHILD_INPUT_PIPE = 1,  /* a stream that the plugin writes */
  BH_CHILD_OUTPUT_PIPE = 2, /* a stream that the plugin reads */
  BH_CHILD_CHANNEL = 3,     /* a stream for both */
  BH_CHILD_READ_FILE = 4,   /* `path` */
  BH_CHILD_WRITE_FILE = 5,  /* `path`, created or emptied */
  BH_CHILD_APPEND_FILE = 6, /* `path`, created if need be */
  BH_CHILD_SAME_AS = 7,     /* the child's own descriptor `source`, listed earlier */
  BH_CHILD_STANDARD = 8,    /* this process's stdin, stdout or stderr, as `source` is 0, 1 or 2 */
  BH_CHILD_RESOURCE = 9,    /* the file, listener or stream whose handle is `source` */
  BH_CHILD_NATIVE = 10      /* the descriptor, or Windows HANDLE, `source`; keep it until `done` */
};

typedef struct bh_child_descriptor {
  uint32_t number; /* in the child */
  bh_child_kind kind;
  uint64_t source;
  const char* path;
} bh_child_descriptor;

enum {
  /* First look for descriptors that a plain spawn would leak, those without close-on-exec. If there
   * are any, WARN adds an event to the report, and REFUSE fails with BH_ERROR_DENIED. */
  BH_SPAWN_AUDIT_WARN = 1,
  BH_SPAWN_AUDIT_REFUSE = 2,
  /* The child stays in this process's group, so that it can use the terminal. Signals, the
   * deadline and the host's end then reach it alone. */
  BH_SPAWN_FOREGROUND = 4
};

typedef struct bh_spawn_options {
  uint32_t size;
  uint32_t flags;

  /* The program and its arguments, ending in null. No shell reads them. A program without a
   * directory is looked up in the child's PATH, or in ours if it has none. */
  const char* const* arguments;
  const char* const* environment; /* "NAME=value", ending in null; null for this process's */
  const char* directory;          /* null for this process's */

  const bh_child_descriptor* descriptors; /* those of 0 to 2 that it lacks are NOTHING */
  uint32_t descriptor_count;

  uint32_t wait_ms;    /* for one descriptor slot, and one more for each stream */
  uint32_t timeout_ms; /* from its start until it is killed; 0 or BH_FOREVER for never */
  uint32_t reserved;   /* 0 */
} bh_spawn_options;

enum {
  BH_EXIT_TIMED_OUT = 1,
  BH_EXIT_UNKNOWN = 2 /* the host ignores SIGCHLD, or collected the status itself */
};

/* After a crash on Windows, `status` is the exception's code, and `signal` the number that Linux
 * has for such a crash. */
typedef struct bh_exit {
  uint32_t size;
  uint32_t flags;
  int64_t status;  /* -1 if a signal ended it, or if it is unknown */
  uint32_t signal; /* the system's number, not a bh_signal; 0 for none */
  uint32_t reserved;
} bh_exit;

/* On failure `ending` is null. */
typedef void(BH_CALL* bh_exit_fn)(void* user, const bh_error* error, const bh_exit* ending);

typedef uint32_t bh_signal;

enum { BH_SIGNAL_INTERRUPT = 1, BH_SIGNAL_TERMINATE = 2, BH_SIGNAL_KILL = 3 };

typedef struct bh_spawn_ext {
  uint32_t size;

  /* Starts a child. At most `max_children` (in the config) of a plugin's run at once; the others
   * wait in order. Releasing the child kills its group and releases its streams. [loop thread] */
  bh_status(BH_CALL* start)(const bh_context* context, const bh_spawn_options* options,
                            bh_resource_fn done, void* user, bh_handle* operation);

  /* The stream at the child's descriptor `number`. [loop thread] */
  bh_status(BH_CALL* stream)(const bh_context* context, bh_handle child, uint32_t number,
                             bh_handle* stream);

  /* Completes when the child has ended, and each of its output pipes has been read to its end or
   * released. Once its deadline has passed, the pipes are not waited for. [loop thread] */
  bh_status(BH_CALL* wait)(const bh_context* context, bh_handle child, bh_exit_fn done, void* user,
                           bh_handle* operation);

  /* Signals the child's group. After its end this does nothing. [loop thread] */
  bh_status(BH_CALL* signal)(const bh_context* context, bh_handle child, bh_signal signal);

  /* [loop thread] */
  bh_status(BH_CALL* process_id)(const bh_context* context, bh_handle child, uint32_t* id);
} bh_spawn_ext;

#endif
