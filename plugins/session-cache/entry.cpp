#include <bulkhead/cpp/plugin.hpp>

#include "session-cache/session_cache.hpp"

BH_PLUGIN_ENTRY(session_cache) {
  static const bh::Manifest<bulkhead::sessions::SessionCache> manifest({
      .id = "session-cache",
      .version = BULKHEAD_VERSION,
      .provides = {{.service = "sessions", .summary = "Lists, reads and changes the records."}},
      .descriptor_reserve = 2,
      .descriptor_limit = 64,
      .summary = "Serves a directory of JSON records, one file each.",
  });
  return manifest.raw();
}
