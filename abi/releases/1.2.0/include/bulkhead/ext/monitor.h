/* How the whole host is doing, for a plugin that passes that on to a monitoring system. An
 * isolated plugin gets its host's answers. In a sandbox, `report` and `metrics` need the grant
 * `monitor`. Since 1.1.
 *
 * The report and the metrics are built on the loop, at each request, in time that grows with the
 * number of plugins. So ask no more often than you must. */
#ifndef BULKHEAD_EXT_MONITOR_H
#define BULKHEAD_EXT_MONITOR_H

#include "../context.h"

#define BH_EXT_MONITOR "monitor/1"

typedef struct bh_monitor_ext {
  uint32_t size;

  /* Gives {outcome, phase}, in the words of the report. It is cheap. [loop thread] */
  bh_status(BH_CALL* verdict)(const bh_context* context, bh_value_fn done, void* user,
                              bh_handle* operation);

  /* Gives the present report, as docs/reference/report.md describes it. [loop thread] */
  bh_status(BH_CALL* report)(const bh_context* context, bh_value_fn done, void* user,
                             bh_handle* operation);

  /* Gives a string in Prometheus's text format, as docs/bundled/metrics.md describes it.
   * [loop thread] */
  bh_status(BH_CALL* metrics)(const bh_context* context, bh_value_fn done, void* user,
                              bh_handle* operation);
} bh_monitor_ext;

#endif
