// What the plugin's jobs share.
#pragma once

#include <bulkhead/cpp/context.hpp>

#include "session-cache/memory/inventory.hpp"
#include "session-cache/settings.hpp"

namespace bulkhead::sessions {

// How far a long task is. A job writes it, and the loop reads it.
struct Progress {
  std::atomic<std::uint64_t> done = 0;
  std::atomic<std::uint64_t> total = 0; // 0 while it is unknown
};

struct Cache {
  const bh::Context context;
  const Settings settings;
  Inventory inventory{};

  // Jobs for callers, queued or running. While there is one, a scan's jobs end after each batch.
  std::atomic<std::uint32_t> urgent_jobs = 0;

  // Held while a large record's file is in memory, so that many jobs cost no more than one.
  std::mutex large_record{};

  // The version of the single file that was last compared with what was unpacked, and whether it
  // differed. For the job that lists the records, of which there is one at a time.
  std::optional<std::pair<FileVersion, bool>> single_file_compared{};
};

} // namespace bulkhead::sessions
