/* For hosts: a config in layers, and a look at its plan. docs/reference/config.md says how layers
 * merge. */
#ifndef BULKHEAD_CONFIG_H
#define BULKHEAD_CONFIG_H

#include "host.h"

BH_BEGIN_DECLARATIONS

enum {
  /* For what a user edits. A file that does not exist is skipped. A mistake in the layer keeps off
   * the plugins that it may be about. If a required plugin cannot start with the layer, the boot
   * goes on with its restrictions alone, and is degraded. */
  BH_LAYER_OPTIONAL = 1
};

/* Set exactly one of `path`, `value` and `setting`. */
typedef struct bh_config_layer {
  uint32_t size;
  uint32_t flags;
  const char* path;      /* a YAML file */
  const bh_value* value; /* of the same shape */
  const char* setting;   /* one key and its YAML, such as "plugins.sessions.config.batch=16" */
} bh_config_layer;

/* As bh_runtime_configure_file, from `layers`, a list that ends in null. Each is merged into those
 * before it, plugins by their ids. A reload is refused if any layer is bad, optional or not.
 * [loop thread] */
BH_API bh_status BH_CALL bh_runtime_configure_layers(bh_runtime* runtime,
                                                     const bh_config_layer* const* layers,
                                                     bh_error* error);

/* In place of bh_runtime_start: reads the manifests, those of libraries in helpers, and makes the
 * plan, but starts no plugin. Run to BH_PHASE_BOOTED; the report then has the start order, the
 * quotas, and the cause of each plugin that could not start. [loop thread] */
BH_API bh_status BH_CALL bh_runtime_plan(bh_runtime* runtime, bh_error* error);

BH_END_DECLARATIONS

#endif
