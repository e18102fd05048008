/* Embedding Bulkhead: create a runtime, configure it, start it, run its loop, destroy it.
 *
 * The runtime is a guest. It keeps no global state, prints nothing and installs no signal handler,
 * unless a flag asks for it. It leaves limits, umask and working directory alone. A process may
 * have several.
 *
 * The loop thread is the one that created the runtime, except between bh_runtime_run_thread and
 * bh_runtime_join. */
#ifndef BULKHEAD_HOST_H
#define BULKHEAD_HOST_H

#include "plugin.h"

BH_BEGIN_DECLARATIONS

typedef struct bh_runtime bh_runtime;

enum {
  /* Stores no report in the home. For short commands, whose report nobody would look for. */
  BH_HOST_NO_STORED_REPORT = 1,
  /* Starts only the required plugins, and what they need. The library of any other is loaded only
   * by a helper, which reads its manifest. */
  BH_HOST_SAFE_MODE = 2,
  /* Since 1.1. From the start until the stop, answers `bulkhead status`, `bulkhead ctl` and
   * control.h through a socket in the home, for this user alone. It needs a home. */
  BH_HOST_CONTROL = 4,
  /* Since 1.1. From the start until the destroy, handles the signals of a crash, such as SIGSEGV.
   * It notes the signal, the thread and the frames for the report, prints a backtrace to stderr,
   * and passes the signal on to the handler that was there before. It also notes a call of `exit`
   * or `quick_exit`, whose status it leaves alone. One runtime of a process has it at a time; for
   * others the flag does nothing. */
  BH_HOST_FAULT_HANDLER = 8,
  /* Since 1.2. The replies to its calls may hold lent files: see lent_file.h. Otherwise such a
   * reply fails its call with BH_ERROR_UNSUPPORTED. */
  BH_HOST_TAKES_FILES = 16
};

typedef struct bh_host_options {
  uint32_t size;
  uint32_t flags;

  /* Where plugins keep their files, and the runtime its own, in `.bulkhead`. May be null.
   * A relative path is resolved once, here. */
  const char* home;

  /* Passed to the callbacks below, each of which may be null. */
  void* user;

  /* Receives messages from `log_level` up (0: BH_LOG_INFO), with known secrets removed. `source` is
   * a plugin's id, BH_HOST_ID, or "" for the runtime, whose messages about a plugin begin with
   * "plugin <id>: ". A message is cut at 64 KiB. It must not call the runtime.
   * [any thread, one call at a time] */
  void(BH_CALL* log)(void* user, bh_log_level level, const char* source, const char* message);

  /* For a host with a loop of its own: asks it to call bh_runtime_step soon, on the loop thread.
   * It must not call the runtime. [any thread] */
  void(BH_CALL* wake)(void* user);

  bh_log_level log_level;

  /* At most this many descriptors for all plugins and the runtime; 0 for the process's limit. If
   * the config has a ceiling too, the lower one counts. Runtimes that share a process each need
   * one. */
  uint32_t descriptor_ceiling;

  /* The path of bulkhead-helper, which runs isolated plugins. If it is null, the runtime looks
   * beside libbulkhead and beside the program, and in a folder `bulkhead` there. */
  const char* helper;

  /* Since 1.1. The interpreter for plugins in Python. If it is null, that is $BULKHEAD_PYTHON, or
   * else `python3` on the PATH. */
  const char* python;
} bh_host_options;

/* Phases follow each other in this order; a stop can skip some. */
typedef uint32_t bh_phase;

enum {
  BH_PHASE_CREATED = 0,
  BH_PHASE_BOOTING = 1,
  BH_PHASE_BOOTED = 2,  /* every plugin is up or down, as change.h explains */
  BH_PHASE_SETTLED = 3, /* and the plugins' background loading is over */
  BH_PHASE_STOPPING = 4,
  BH_PHASE_STOPPED = 5
};

typedef uint32_t bh_outcome;

enum { BH_OUTCOME_READY = 0, BH_OUTCOME_DEGRADED = 1, BH_OUTCOME_FAILED = 2 };

/* ---- Setting up ---- */

/* `options` may be null. Fails with BH_ERROR_DESCRIPTORS if too few are free. [any thread] */
BH_API bh_status BH_CALL bh_runtime_create(const bh_host_options* options, bh_runtime** runtime,
                                           bh_error* error);

/* Stops what still runs, waits for it within the stop timeouts, and frees the runtime and all its
 * contexts. BH_ERROR_TIMEOUT says that a job is stuck: the runtime is gone for you all the same,
 * but its memory and that thread stay, so neither unload libbulkhead nor free what the job uses.
 * Refused inside a callback. [loop thread] */
BH_API bh_status BH_CALL bh_runtime_destroy(bh_runtime* runtime);

/* Lets the config `use` a statically linked plugin by its manifest's id, ahead of a bundled plugin
 * of that name. The manifest must outlive the runtime. [loop thread, before start] */
BH_API bh_status BH_CALL bh_runtime_add_plugin(bh_runtime* runtime, const bh_plugin* plugin,
                                               bh_error* error);

/* Provides a service from the host. Its functions receive `self` and the host's context.
 * `service` must outlive the runtime. [loop thread, before start] */
BH_API bh_status BH_CALL bh_runtime_provide(bh_runtime* runtime, const bh_service* service,
                                            void* self, bh_error* error);

/* Since 1.1. Adds an extension of the host's own, which `extension` of every context then finds.
 * Its id has at most 128 bytes, and a dot before any slash, as in "com.example.gpu/1": ids without
 * a dot are Bulkhead's. Fails with BH_ERROR_EXISTS if the id is taken, and with BH_ERROR_OVERFLOW
 * past 256 extensions.
 *
 * `table` must outlive the runtime. It is in the host's memory, so an isolated plugin gets null for
 * it, and the log says why. [loop thread, before start] */
BH_API bh_status BH_CALL bh_runtime_add_extension(bh_runtime* runtime, const char* id,
                                                  const void* table, bh_error* error);

/* Since 1.1. The same with a table from the shared library at the path `library`, which the host
 * loads now and each helper loads too. So a plugin gets it wherever it runs. The table's functions
 * should keep no state of the host's: let them take the plugin's context, and call a service of the
 * host with it.
 *
 * Also fails with BH_ERROR_UNSUPPORTED if the library lacks BH_EXTENSION_ENTRY, and with
 * BH_ERROR_NOT_FOUND if that has no table for `id`. [loop thread, before start] */
BH_API bh_status BH_CALL bh_runtime_load_extension(bh_runtime* runtime, const char* id,
                                                   const char* library, bh_error* error);

/* Since 1.1. Defines the function that such a library exports. `id` names its parameter. It returns
 * the constant table for that id, or null if it has none. */
#define BH_EXTENSION_ENTRY(id)                                                                     \
  BH_EXTERN_C BH_EXPORT const void* BH_CALL bh_extension_entry(const char*);                       \
  const void* BH_CALL bh_extension_entry(const char*(id))

/* Set the config: from a YAML file, or from a value of the same shape, in which library paths are
 * relative to the working directory. A bad config fails with BH_ERROR_CONFIG, and the report says
 * so too.
 *
 * After the start they reload: only the plugins whose entries changed are started, stopped or
 * restarted. A config that is bad, or in which a required plugin plainly cannot run, is refused,
 * and the running one stays. If the reload keeps a required plugin from running, it is taken back
 * but for its restrictions, with the event `reload_rolled_back`. change.h has a reload that gives
 * its result. [loop thread] */
BH_API bh_status BH_CALL bh_runtime_configure_file(bh_runtime* runtime, const char* path,
                                                   bh_error* error);
BH_API bh_status BH_CALL bh_runtime_configure(bh_runtime* runtime, const bh_value* config,
                                              bh_error* error);

/* The host's own context: with it the host calls services, subscribes and uses every extension, as
 * a plugin does. It works until the runtime has stopped. Null for a null runtime. [any thread] */
BH_API const bh_context* BH_CALL bh_runtime_context(bh_runtime* runtime);

/* ---- Running ---- */

/* Begins the boot, which proceeds as the loop runs. Without a config there are no plugins, and
 * after a refused one this fails with its error. A plugin's failure is not an error here: see
 * bh_runtime_outcome. [loop thread] */
BH_API bh_status BH_CALL bh_runtime_start(bh_runtime* runtime, bh_error* error);

/* Runs the loop until the runtime has reached `phase` or a later one. If it is stopping by then,
 * runs until it has stopped. BOOTED and SETTLED also wait for the reloads, restarts and other
 * changes that are under way at the call. Refused inside a callback. [loop thread] */
BH_API bh_status BH_CALL bh_runtime_run(bh_runtime* runtime, bh_phase phase);

/* Does the work that is ready. If there is none, waits up to `wait_ms` for some.
 * Refused inside a callback. [loop thread] */
BH_API bh_status BH_CALL bh_runtime_step(bh_runtime* runtime, uint32_t wait_ms);

/* How long the host may sleep before its next step, unless `wake` comes first. May be BH_FOREVER.
 * [loop thread] */
BH_API bh_status BH_CALL bh_runtime_next_timeout(bh_runtime* runtime, uint32_t* timeout_ms);

/* Since 1.1. A descriptor that is readable whenever a step is due, for a timer too. Give it to your
 * own loop, and call bh_runtime_step with no wait each time it is readable: you then need neither
 * `wake` nor bh_runtime_next_timeout. It is the runtime's, and the same each time. Never read or
 * close it, and stop watching it before bh_runtime_destroy.
 *
 * On Windows it is a HANDLE that is signalled: pass it through LongToHandle to a function such as
 * MsgWaitForMultipleObjects. Refused inside a callback. [loop thread] */
BH_API bh_status BH_CALL bh_runtime_descriptor(bh_runtime* runtime, int32_t* descriptor,
                                               bh_error* error);

/* Moves the loop to a new thread, which runs until the runtime has stopped. Reach it with
 * bh_runtime_call, or through a poster (ext/work.h) that you made beforehand. [loop thread] */
BH_API bh_status BH_CALL bh_runtime_run_thread(bh_runtime* runtime, bh_error* error);

/* Waits for that thread to end, and makes the caller the loop thread. [any other thread] */
BH_API bh_status BH_CALL bh_runtime_join(bh_runtime* runtime);

/* Asks for an orderly shutdown, dependents first, and returns at once.
 * [any thread, or a POSIX signal handler] */
BH_API bh_status BH_CALL bh_runtime_stop(bh_runtime* runtime);

/* Change one plugin of a running runtime, as the loop runs. Its dependents stop before it, and come
 * back after it. Enabling or restarting a failed plugin tries it again. Disabling one that a
 * required plugin needs is refused. A disable lasts until a reload changes the plugin's entry, and
 * an enable until the next reload. change.h has the same with a result. [loop thread] */
BH_API bh_status BH_CALL bh_runtime_enable(bh_runtime* runtime, const char* id, bh_error* error);
BH_API bh_status BH_CALL bh_runtime_disable(bh_runtime* runtime, const char* id, bh_error* error);
BH_API bh_status BH_CALL bh_runtime_restart(bh_runtime* runtime, const char* id, bh_error* error);

/* ---- Calling from any thread. Since 1.1. ---- */

/* Calls a service as the host, and waits for the reply. It fails as `call` of context.h does, or
 * with BH_ERROR_STOPPED. `timeout_ms` counts from now, also while nobody runs the loop. Free the
 * reply with bh_value_free, or pass a null `reply` to discard it.
 *
 * On the loop thread it runs the loop meanwhile, so it is refused inside a callback. On any other,
 * it may still be waiting when bh_runtime_destroy begins, but must not begin after that.
 * [any thread] */
BH_API bh_status BH_CALL bh_runtime_call(bh_runtime* runtime, const char* service,
                                         const char* method, const bh_value* arguments,
                                         uint32_t timeout_ms, bh_value** reply, bh_error* error);

/* The same without waiting. If it returns BH_OK, `done` runs once, on the loop thread. The calls of
 * one thread arrive in the order begun. Refused with BH_ERROR_OVERFLOW while 4,096 calls, or
 * 256 MiB of arguments, wait for the loop. [any thread] */
BH_API bh_status BH_CALL bh_runtime_begin_call(bh_runtime* runtime, const char* service,
                                               const char* method, const bh_value* arguments,
                                               uint32_t timeout_ms, bh_value_fn done, void* user,
                                               bh_error* error);

/* ---- Observing ---- */

/* [any thread] */
BH_API bh_status BH_CALL bh_runtime_phase(bh_runtime* runtime, bh_phase* phase);

/* The verdict so far: READY before BH_PHASE_BOOTED only says that nothing has failed yet.
 * A shutdown does not change it. [any thread] */
BH_API bh_status BH_CALL bh_runtime_outcome(bh_runtime* runtime, bh_outcome* outcome);

/* The present report, as docs/reference/report.md describes it. Free it with bh_value_free.
 * [loop thread] */
BH_API bh_status BH_CALL bh_runtime_report(bh_runtime* runtime, bh_value** report, bh_error* error);

/* The report stored in a home: that of the newest instance that still runs, or else of the newest
 * one. If that has died, its `death` says what is known of how. Free it with bh_value_free.
 * [any thread] */
BH_API bh_status BH_CALL bh_report_load(const char* home, bh_value** report, bh_error* error);

/* A list of all the reports stored in a home, newest first: those of the instances that run, and
 * of the last few that have ended. Fails with BH_ERROR_NOT_FOUND if there is none.
 * Free it with bh_value_free. [any thread] */
BH_API bh_status BH_CALL bh_report_load_all(const char* home, bh_value** reports, bh_error* error);

/* A report for a person, in a string: as text, or as one HTML page that loads nothing and has no
 * script. Free it with bh_value_free. [any thread] */
BH_API bh_status BH_CALL bh_report_to_text(const bh_value* report, bh_value** text,
                                           bh_error* error);
BH_API bh_status BH_CALL bh_report_to_html(const bh_value* report, bh_value** html,
                                           bh_error* error);

/* ---- Helpers, for any thread ---- */

/* The release, such as "1.2.0". */
BH_API const char* BH_CALL bh_version(void);

/* A constant name, such as "not_found". */
BH_API const char* BH_CALL bh_status_name(bh_status status);

/* A deep copy. Free it with bh_value_free. */
BH_API bh_status BH_CALL bh_value_copy(const bh_value* value, bh_value** copy, bh_error* error);

/* Reads JSON, lone surrogates included. A number with a fraction or an exponent is a double, and
 * any other an integer. An integer that does not fit fails with BH_ERROR_TOO_LARGE, unless it is
 * how JavaScript writes a double, as 100000000000000000000 is. Free it with bh_value_free. */
BH_API bh_status BH_CALL bh_value_from_json(const char* json, uint64_t size, bh_value** value,
                                            bh_error* error);

/* Writes JSON into a string, which is always valid UTF-8: a lone surrogate is escaped, and a stray
 * byte is BH_ERROR_CORRUPT without BH_JSON_ESCAPE_STRAY_BYTES. Bytes become a base64 string; NaN
 * and infinities become null. Free the string with bh_value_free. */
BH_API bh_status BH_CALL bh_value_to_json(const bh_value* value, uint32_t flags, bh_value** json,
                                          bh_error* error);

/* Frees a value that the runtime allocated for you. Takes null. */
BH_API void BH_CALL bh_value_free(bh_value* value);

BH_END_DECLARATIONS

#endif
