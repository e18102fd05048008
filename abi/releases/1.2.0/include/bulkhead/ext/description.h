/* For a plugin that learns its methods while it runs, as one does that stands for another program.
 * Since 1.2. */
#ifndef BULKHEAD_EXT_DESCRIPTION_H
#define BULKHEAD_EXT_DESCRIPTION_H

#include "../context.h"

#define BH_EXT_DESCRIPTION "description/1"

/* The runtime publishes {id} under this topic when a plugin's description has changed. */
#define BH_TOPIC_DESCRIBED "bulkhead.described"

typedef struct bh_description {
  uint32_t size;
  uint32_t reserved;
  const char* service;             /* one of the manifest's; a later version as in "notes#2" */
  const char* summary;             /* of that service, in one line. May be null */
  const bh_method* const* methods; /* null, or a list that ends in null */
  const char* plugin_version;      /* for the report; null to keep the manifest's */
} bh_description;

typedef struct bh_description_ext {
  uint32_t size;

  /* Copies `description`, which takes the place of what the manifest says of that service. Calls
   * that have not reached the plugin yet are checked against the new schemas.
   *
   * Fails with BH_ERROR_NOT_FOUND if the manifest lacks the service, with BH_ERROR_ARGUMENT if the
   * description is malformed or past a limit, and with BH_ERROR_UNSUPPORTED for a host. Nothing
   * changes then. `error` may be null. [loop thread] */
  bh_status(BH_CALL* set)(const bh_context* context, const bh_description* description,
                          bh_error* error);
} bh_description_ext;

#endif
