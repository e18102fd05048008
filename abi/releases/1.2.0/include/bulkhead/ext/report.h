/* What a plugin says about itself in the report, and what must never appear there. */
#ifndef BULKHEAD_EXT_REPORT_H
#define BULKHEAD_EXT_REPORT_H

#include "../context.h"

#define BH_EXT_REPORT "report/1"

/* The largest `details`, measured like BH_VALUE_MAX_SIZE. */
#define BH_DETAILS_MAX_SIZE (1024u * 1024u)

typedef struct bh_report_ext {
  uint32_t size;

  /* Replaces the plugin's `details`, a map. The text report shows its member "summary", if that is
   * a string. [loop thread] */
  bh_status(BH_CALL* set_details)(const bh_context* context, const bh_value* details);

  /* Says that the plugin runs with reduced function, and why. Null says that it has recovered.
   * [loop thread] */
  bh_status(BH_CALL* set_degraded)(const bh_context* context, const bh_error* cause);

  /* Says whether the plugin still loads in the background (1) or not (0). The boot has settled when
   * no plugin does. [loop thread] */
  bh_status(BH_CALL* set_loading)(const bh_context* context, uint32_t loading);

  /* Adds to the report's events, as the plugin's own words. `code` is for programs, such as
   * "index_rebuilt"; one of the runtime's is refused with BH_ERROR_ARGUMENT. The code is cut at 128
   * bytes, and the message at 4 KiB. [loop thread] */
  bh_status(BH_CALL* add_event)(const bh_context* context, const char* code, const char* message);

  /* From now on the runtime replaces `secret` in all that this plugin says: its log messages,
   * output, errors, details, report events and last words. What the host or the provider of
   * `credentials` conceals is replaced in everyone's words, and in the runtime's. Replies and
   * published events are left as they are. Text under 4 bytes is ignored, since hiding it would
   * garble every message. Fails with BH_ERROR_OVERFLOW once a plugin's texts take 16 MiB, which is
   * about 2 MiB of text. [loop thread] */
  bh_status(BH_CALL* conceal)(const bh_context* context, const char* secret, uint32_t size);
} bh_report_ext;

#endif
