/* The plugin's descriptor quota, and leases on it for libraries that open their own descriptors. */
#ifndef BULKHEAD_EXT_QUOTA_H
#define BULKHEAD_EXT_QUOTA_H

#include "../context.h"

#define BH_EXT_QUOTA "quota/1"

typedef struct bh_quota_usage {
  uint32_t size;
  uint32_t reserve; /* slots that no other plugin can take */
  uint32_t limit;   /* the most that the plugin may hold */
  uint32_t in_use;
  uint32_t peak;
  uint32_t available; /* how many more it would get now, without waiting */
  uint64_t denied;    /* requests that failed with BH_ERROR_QUOTA */
} bh_quota_usage;

typedef struct bh_quota_ext {
  uint32_t size;

  /* Charges `count` slots, all or none, until the lease is released. The plugin may open that many
   * descriptors by any means. Fails with BH_ERROR_QUOTA if they did not become free within
   * `wait_ms`, and at once if they never can. [loop thread] */
  bh_status(BH_CALL* lease)(const bh_context* context, uint32_t count, uint32_t wait_ms,
                            bh_resource_fn done, void* user, bh_handle* operation);

  /* The same at once, for a library's callback that cannot wait. It draws only on the unused part
   * of the plugin's reserve, and otherwise returns BH_ERROR_QUOTA. [loop thread] */
  bh_status(BH_CALL* try_lease)(const bh_context* context, uint32_t count, bh_handle* lease);

  /* Fills `usage`, whose `size` you set. [loop thread] */
  bh_status(BH_CALL* usage)(const bh_context* context, bh_quota_usage* usage);

  /* Counts the descriptors of the whole process, by plugin and kind, in the form that
   * docs/guides/descriptors.md describes. [loop thread] */
  bh_status(BH_CALL* survey)(const bh_context* context, bh_value_fn done, void* user,
                             bh_handle* operation);
} bh_quota_ext;

#endif
