#include <bulkhead/cpp/plugin.hpp>

#include "service.hpp"

BH_PLUGIN_ENTRY(credentials) {
  static const bh::Manifest<bulkhead::credentials::Service> manifest(
      {.id = "credentials",
       .version = BULKHEAD_VERSION,
       .provides = {{.service = "credentials", .summary = "Reads and changes refs and records."}},
       .summary = "Keeps secrets in a file that other programs share."});
  return manifest.raw();
}
