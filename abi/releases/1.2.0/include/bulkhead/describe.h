/* For hosts: what plugins offer, without starting them. docs/guides/descriptions.md has the shape
 * of a description. Free each result with bh_value_free. Since 1.1. */
#ifndef BULKHEAD_DESCRIBE_H
#define BULKHEAD_DESCRIBE_H

#include "host.h"

BH_BEGIN_DECLARATIONS

/* Describes the plugin of one entry of the config. The description is a BH_NULL value while the
 * manifest has not been read: before the plugin has loaded, if it does not load, or if it has
 * always been disabled. With a null `id` it gives a map from each entry's id to its description.
 *
 * Fails with BH_ERROR_NOT_FOUND if there is no such entry, and with BH_ERROR_STATE before
 * bh_runtime_start or bh_runtime_plan. [loop thread] */
BH_API bh_status BH_CALL bh_runtime_describe(bh_runtime* runtime, const char* id,
                                             bh_value** description, bh_error* error);

/* Describes a plugin that is in no config. `use` is the path of a library, or the name of a bundled
 * plugin. It waits while a helper reads the library's manifest, in a sandbox as far as the system
 * has one. `helper` is as in bh_host_options, and may be null. If the plugin does not load, the
 * error is that of its report's cause. [any thread] */
BH_API bh_status BH_CALL bh_plugin_describe(const char* use, const char* helper,
                                            bh_value** description, bh_error* error);

/* Checks a value against a schema, such as one from a description. If it does not fit, fails with
 * BH_ERROR_ARGUMENT, and a reason that names the place but quotes no part of the value. `name`,
 * such as "arguments", begins that place, and may be null. A null schema allows anything.
 *
 * Fails with BH_ERROR_CORRUPT if the schema is invalid, and with BH_ERROR_TOO_LARGE if the check
 * would take too long. [any thread] */
BH_API bh_status BH_CALL bh_schema_check(const bh_value* schema, const bh_value* value,
                                         const char* name, bh_error* error);

BH_END_DECLARATIONS

#endif
