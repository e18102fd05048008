/* Services with many providers. Since 1.1.
 *
 * Several plugins may provide one service if each has BH_SERVICE_SHARED in its manifest, or
 * `shared` in its entry of the config. A call to "output@audit" reaches the plugin `audit`. A call
 * to "output" reaches the first of these that applies:
 *   1. the provider that the caller's entry binds it to,
 *   2. the caller itself, if it is a provider,
 *   3. the provider with the highest `rank` that is up, and whose version suits the caller's
 *      needs; of equals, the first in the config.
 * A provider counts as up while its calls are held, as during an upgrade. */
#ifndef BULKHEAD_EXT_PROVIDERS_H
#define BULKHEAD_EXT_PROVIDERS_H

#include "../context.h"

#define BH_EXT_PROVIDERS "providers/1"

/* The runtime publishes {service, id, up} when a provider of a shared service comes or goes.
 * To miss no change, subscribe before you `list`, and list again if an event's `missed` is
 * not 0. */
#define BH_TOPIC_PROVIDERS "bulkhead.providers"

typedef struct bh_providers_ext {
  uint32_t size;

  /* Gives the providers that are up, best first, as a list of {id, address, version, rank}.
   * `address` is the name to call, such as "output@audit". [loop thread] */
  bh_status(BH_CALL* list)(const bh_context* context, const char* service, bh_value_fn done,
                           void* user, bh_handle* operation);
} bh_providers_ext;

#endif
