/* What every other header builds on: versions, linkage, handles, and the rules of the ABI.
 *
 * Threads. Each function is tagged. One called on the wrong thread does nothing and returns
 * BH_ERROR_WRONG_THREAD.
 *   [loop thread]  the thread that runs the runtime; callbacks run there unless they say otherwise
 *   [job]          inside a job of ext/work.h
 *   [any thread]
 *
 * Ownership. A pointer is borrowed until the function or callback returns, unless it says
 * otherwise. Memory is freed by the side that allocated it.
 *
 * Text. A `const char*` ends in NUL and is WTF-8: UTF-8 that may also hold lone surrogates.
 * On POSIX a path is any bytes.
 *
 * Growth. A struct that begins with `size` grows at its end. Set `size` to its `sizeof` and leave
 * the fields that you don't use zero. In one that the runtime gives you, an extension's table too,
 * use a field of a later release only if `size` covers it. All other structs are frozen.
 *
 * Operations. A function that takes `done` starts an operation. If it returns BH_OK, `done` runs
 * exactly once, after the function has returned, with BH_ERROR_CANCELLED if need be. Otherwise the
 * operation was refused, the log says why, and `done` never runs. Only misuse, a full queue and a
 * stopped plugin are refused; every other failure arrives in `done`. The last parameter,
 * `operation`, may be null; it receives a handle for `cancel`. `done` must not be null.
 *
 * Waiting. `wait_ms` is how long an operation may wait for descriptors or a lock, not how long it
 * may take. 0 does not wait, and BH_FOREVER has no deadline. */
#ifndef BULKHEAD_BASE_H
#define BULKHEAD_BASE_H

#include <stdint.h>

/* Rises by one with each release that adds to the ABI. A runtime loads every plugin that needs its
 * own number or a lower one. Release 1.0 has 1, 1.1 has 2, and 1.2 has 3. */
#define BH_ABI_VERSION 3u

#if defined(_WIN32)
#define BH_CALL __cdecl
#define BH_EXPORT __declspec(dllexport)
#else
#define BH_CALL
#define BH_EXPORT __attribute__((visibility("default")))
#endif

/* Marks the functions that libbulkhead exports to hosts. Plugins use none of them. */
#if defined(BH_BUILDING_LIBRARY)
#define BH_API BH_EXPORT
#else
#define BH_API
#endif

#ifdef __cplusplus
#define BH_EXTERN_C extern "C"
#define BH_BEGIN_DECLARATIONS extern "C" {
#define BH_END_DECLARATIONS }
#else
#define BH_EXTERN_C extern
#define BH_BEGIN_DECLARATIONS
#define BH_END_DECLARATIONS
#endif

/* Names an operation, a request or a resource of one plugin. Once that has ended, the handle is
 * stale: using it returns BH_ERROR_STALE, and never reaches something else. */
typedef uint64_t bh_handle;

#define BH_NO_HANDLE ((bh_handle)0)

/* In place of a number of milliseconds: no deadline. */
#define BH_FOREVER 0xffffffffu

#endif
