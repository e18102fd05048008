/* For hosts: running a plugin's new library without losing a call, its listening sockets or its
 * state. ext/upgrade.h has the plugin's side, and docs/guides/services.md the limits. Since 1.1. */
#ifndef BULKHEAD_UPGRADE_H
#define BULKHEAD_UPGRADE_H

#include "host.h"

BH_BEGIN_DECLARATIONS

/* Upgrades a running, isolated plugin to the file that is now at its path. Put that file there by
 * renaming it. The runtime
 *   1. loads it in a helper of its own, and checks that the other plugins can still run,
 *   2. holds new calls, and lets those under way end,
 *   3. takes the old instance's state and its listening sockets,
 *   4. stops the old instance, and starts the new one with those,
 *   5. passes the held calls on.
 * Each step has a deadline. If one fails, the old instance goes on or the old code is started
 * again, and `done` says why. It fails with BH_ERROR_UNSUPPORTED for a plugin in the host's
 * process, and with BH_ERROR_STATE for one that is not running. It waits for a restart or another
 * upgrade of the plugin that is under way. change.h has an upgrade that brings a new entry too.
 *
 * It is an operation of the host's context. Cancelling it ends only the wait, and the upgrade goes
 * on. [loop thread] */
BH_API bh_status BH_CALL bh_runtime_upgrade(bh_runtime* runtime, const char* id, bh_done_fn done,
                                            void* user, bh_handle* operation);

BH_END_DECLARATIONS

#endif
