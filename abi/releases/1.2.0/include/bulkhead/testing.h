/* For a plugin's unit tests: a host with a manual clock, and operations that fail on request.
 * Fake the services that the plugin needs with bh_runtime_provide. cpp/testing.hpp wraps all three.
 *
 * Clock and failures reach the plugins that run in the host's process, not isolated ones. */
#ifndef BULKHEAD_TESTING_H
#define BULKHEAD_TESTING_H

#include "host.h"

BH_BEGIN_DECLARATIONS

/* Stops the clock of all timers and deadlines. From now on only bh_test_advance moves it, until the
 * runtime begins to stop. [loop thread] */
BH_API bh_status BH_CALL bh_test_stop_clock(bh_runtime* runtime);

/* Moves the stopped clock forward, pausing at each timer that is due on the way. At each pause, and
 * at the end, the loop runs until nothing is ready and every job, file operation and lock operation
 * has returned. So 0 lets all happen that needs no time. Sockets and children are not waited for.
 * Refused inside a callback. [loop thread] */
BH_API bh_status BH_CALL bh_test_advance(bh_runtime* runtime, uint32_t milliseconds);

/* Lets plugins begin `skip` more operations of one kind, then fails the next `count` with
 * `failure`, in their `done` and without any effect. `operation` is an extension and a function of
 * it that takes `done`, such as "fs.read_file". This replaces an earlier order for it.
 * [loop thread] */
BH_API bh_status BH_CALL bh_test_fail(bh_runtime* runtime, const char* operation, uint32_t skip,
                                      uint32_t count, const bh_error* failure, bh_error* error);

/* Calls a service as the host, and runs the loop until the call has completed. Fails with its
 * error, or with BH_ERROR_TIMEOUT after ten seconds of real time. Free `reply`, which may be null,
 * with bh_value_free. Refused inside a callback. [loop thread] */
BH_API bh_status BH_CALL bh_test_call(bh_runtime* runtime, const char* service, const char* method,
                                      const bh_value* arguments, bh_value** reply, bh_error* error);

/* Since 1.2. `what` completes "its sandbox does not let it". `grant` is the line of `sandbox` that
 * would allow it, or is empty. */
typedef void(BH_CALL* bh_denial_fn)(void* user, const char* what, const char* grant);

/* Since 1.2. Confines this program and all that it starts, for good, as a sandbox does its helper.
 * So a test program can run a plugin that it does not trust in its own process, as `bulkhead check`
 * does. Call it first, while the process has one thread.
 *
 * It forks, and returns in the child. The parent is the sandbox's broker, and ends as the child
 * does. `denied` may be null. It runs in the parent, on any thread, so it can do little more than
 * print.
 *
 * `sandbox` is the value of that key of an entry. Of its grants, those of files, sockets and
 * `spawn` count, and paths start at the working directory. `libraries` is a list of the paths of
 * those that will be loaded. Of the environment, only HOME and TMPDIR change.
 *
 * Fails with BH_ERROR_UNSUPPORTED if the system cannot enforce every rule, unless `sandbox` has
 * `best_effort`. The process may then be confined in part. [the process's only thread] */
BH_API bh_status BH_CALL bh_test_confine(const bh_value* sandbox, const bh_value* libraries,
                                         bh_denial_fn denied, void* user, bh_error* error);

BH_END_DECLARATIONS

#endif
