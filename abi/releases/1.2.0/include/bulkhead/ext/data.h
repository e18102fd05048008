/* A directory for each plugin's own files. Since 1.1. */
#ifndef BULKHEAD_EXT_DATA_H
#define BULKHEAD_EXT_DATA_H

#include "../context.h"

#define BH_EXT_DATA "data/1"

typedef struct bh_data_ext {
  uint32_t size;

  /* Makes the directory if it is missing, for this user alone, and gives its absolute path as a
   * string. It is in `<home>/plugin-data/`, and belongs to the id of the plugin's entry: each
   * instance of that entry gets the same one, and no other entry does. The runtime never removes
   * it. Fails with BH_ERROR_STATE if the host has no home. [loop thread] */
  bh_status(BH_CALL* directory)(const bh_context* context, bh_value_fn done, void* user,
                                bh_handle* operation);
} bh_data_ext;

#endif
