/* Writing a plugin. It exports one function, which returns its manifest, and links to nothing of
 * Bulkhead's:
 *
 *   BH_PLUGIN_ENTRY(greeter) {
 *     static const bh_plugin plugin = {
 *         .size = sizeof plugin, .abi_version = BH_ABI_VERSION, .id = "greeter", .version = "1.0"};
 *     return &plugin;
 *   }
 *
 * An instance lives through create, start, stop and destroy. When it ends, the runtime
 *   1. sends it no more calls,
 *   2. runs `stop`, if it had started, and waits for the answer,
 *   3. refuses it new operations, cancels those under way, and waits for their `done`,
 *   4. releases its resources, newest first,
 *   5. runs `destroy`.
 * So a plugin that only holds what the runtime gave it needs no `stop`. An instance whose job never
 * returns is never destroyed: it stays charged, and is reported. */
#ifndef BULKHEAD_PLUGIN_H
#define BULKHEAD_PLUGIN_H

#include "context.h"

/* The manifest, and all that it points to, is constant for as long as the library is loaded.
 * Each function runs on the loop thread. One that is null succeeds at once. */
typedef struct bh_plugin {
  uint32_t size;
  uint32_t abi_version; /* the oldest runtime that will do; usually BH_ABI_VERSION */
  const char* id;       /* the plugin's own name; an instance has the id of its entry */
  const char* version;  /* for the report; needs go by the versions of services */

  const bh_service* const* provides; /* null, or a list that ends in null */
  const bh_need* const* needs;       /* likewise */

  /* Descriptors wanted, where the config's `fds` does not say. No other plugin can take the
   * reserve. Up to the limit, the plugin borrows from the common pool; 0 asks for the default. */
  uint32_t descriptor_reserve;
  uint32_t descriptor_limit;

  /* Makes an instance and stores it in `self`. One library may serve several entries of the config,
   * so keep no state elsewhere. `config` is a map, and lasts until `destroy` returns.
   * After a failure neither `start` nor `destroy` runs, so begin operations in `start`. */
  bh_status(BH_CALL* create)(const bh_context* context, const bh_value* config, void** self,
                             bh_error* error);

  /* Answer `request` with `reply` or `fail`, now or later, within the entry's `start_timeout`.
   * After a retryable error the runtime destroys the instance, waits, and tries a new one. */
  void(BH_CALL* start)(void* self, const bh_context* context, bh_handle request);

  /* Answer `request` within the entry's `stop_timeout`. Until then operations still work, and in an
   * orderly shutdown the services that the plugin needs are still up. */
  void(BH_CALL* stop)(void* self, const bh_context* context, bh_handle request);

  /* Frees the instance, also after a failed start. No callback follows it. End your own threads
   * before it returns. */
  void(BH_CALL* destroy)(void* self);

  /* Since 1.1. */

  /* Runs before the `stop` of an upgrade. Reply to `request`, within the entry's `stop_timeout`,
   * with the state for the next instance: see ext/upgrade.h. If the request fails or times out, the
   * upgrade is called off, and this instance goes on. */
  void(BH_CALL* save)(void* self, const bh_context* context, bh_handle request);

  /* May be null. One line that says what the plugin is for. */
  const char* summary;

  /* May be null. The text of a JSON Schema for `config`. An entry whose config does not fit it is
   * refused before `create`. docs/guides/descriptions.md has the keywords and the limits. */
  const char* config_schema;

  /* Since 1.2. */

  /* May be null. The grants that it needs in a sandbox: the text of a JSON object of up to 256 KiB,
   * with the keys of an entry's `sandbox`, such as {"connect": ["api.example.com:443"]}. A relative
   * path starts at the library's directory. Asking grants nothing: `bulkhead describe` shows the
   * request, and `bulkhead validate` names what the config lacks. */
  const char* grants;
} bh_plugin;

typedef const bh_plugin*(BH_CALL* bh_plugin_entry_fn)(void);

/* Declares or defines the entry function of a plugin that is linked into its host. */
#define BH_STATIC_PLUGIN_ENTRY(name)                                                               \
  BH_EXTERN_C const bh_plugin* BH_CALL bh_plugin_entry_##name(void)

/* Defines the entry function. A shared library exports it as `bh_plugin_entry`. With
 * BH_PLUGIN_STATIC defined it is `bh_plugin_entry_<name>`, for bh_runtime_add_plugin. */
#ifdef BH_PLUGIN_STATIC
#define BH_PLUGIN_ENTRY(name)                                                                      \
  BH_STATIC_PLUGIN_ENTRY(name);                                                                    \
  const bh_plugin* BH_CALL bh_plugin_entry_##name(void)
#else
#define BH_PLUGIN_ENTRY(name)                                                                      \
  BH_EXTERN_C BH_EXPORT const bh_plugin* BH_CALL bh_plugin_entry(void);                            \
  const bh_plugin* BH_CALL bh_plugin_entry(void)
#endif

#endif
