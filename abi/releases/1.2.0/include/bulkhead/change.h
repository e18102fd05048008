/* For hosts: a reload, restart, enable, disable or upgrade, with its result. Since 1.2.
 *
 * A change ends when each plugin that it affects is running, is disabled, or cannot run. It affects
 * the plugins that it alters, and those that stop or start because of that. One that keeps failing
 * counts as unable to run after its `start_timeout`, although its `restart` policy may go on. No
 * other plugin holds a change up.
 *
 * Changes overlap. An upgrade needs its plugin to itself: it waits for earlier changes of that
 * plugin, and later ones wait for it. Only a disable or a removal calls it off. */
#ifndef BULKHEAD_CHANGE_H
#define BULKHEAD_CHANGE_H

#include "config.h"

BH_BEGIN_DECLARATIONS

typedef uint32_t bh_change_kind;

enum {
  /* As bh_runtime_configure_layers. It fails if it was rolled back. An optional plugin that fails
   * only makes the outcome degraded. Its result is a map of `message`, which says what has changed;
   * `outcome`, which is "ready", "degraded", or during the boot "starting"; and `problems`, a list
   * of `plugin`, `message` and `fix` for up to 100 of its plugins that do not run as they should.
   */
  BH_CHANGE_KIND_RELOAD = 1,

  /* As their namesakes in host.h and upgrade.h. Each fails if its plugin has not come up, or has
   * not stopped, and with BH_ERROR_CANCELLED if a later change has asked for the opposite. The
   * result is a map of the plugin's `id`, `state`, `cause` and `version`, as in the report. */
  BH_CHANGE_KIND_RESTART = 2,
  BH_CHANGE_KIND_ENABLE = 3,
  BH_CHANGE_KIND_DISABLE = 4,
  BH_CHANGE_KIND_UPGRADE = 5
};

typedef struct bh_change_request {
  uint32_t size;
  bh_change_kind kind;

  /* The plugin. Null for a reload. */
  const char* id;

  /* A list that ends in null. A reload needs it. An upgrade may have it, and then takes the
   * plugin's entry from that config, and nothing else. If the upgrade fails, the old entry is back,
   * whole. Null for the other kinds. */
  const bh_config_layer* const* layers;
} bh_change_request;

/* Begins a change, which proceeds as the loop runs. If it returns BH_OK, `done` runs once.
 * Otherwise the change was refused, nothing has happened, and `error` says why. That is a retryable
 * BH_ERROR_BUSY while 256 changes, or 8 upgrades, wait for the plugin.
 *
 * It is an operation of the host's context. Cancelling it ends only the wait, and the change goes
 * on. [loop thread] */
BH_API bh_status BH_CALL bh_runtime_change(bh_runtime* runtime, const bh_change_request* change,
                                           bh_value_fn done, void* user, bh_handle* operation,
                                           bh_error* error);

BH_END_DECLARATIONS

#endif
