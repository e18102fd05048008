#include "session-cache/scanning/change_watcher.hpp"

#include "session-cache/files/ids.hpp"
#include "session-cache/service/record_methods.hpp"

namespace bulkhead::sessions {
namespace {

// Lets the several events of one write arrive.
constexpr std::uint32_t gathering_ms = 10;

// Past this many changed files, a scan is the cheaper way.
constexpr std::size_t max_changed_files = 1024;

// After a periodic scan the plugin waits at least 20 times its duration, so such scans use under 5%
// of a core.
constexpr std::uint64_t rest_per_scan = 20;

} // namespace

Task<> ChangeWatcher::poll() {
  for (;;) {
    *co_await cache_.context.sleep(cache_.settings.poll_ms);
    if (scheduler_.busy()) {
      continue;
    }
    *co_await scheduler_.refresh_store();
    std::optional<Identity> directory;
    const JobRunner::Work identify = [&](JobFiles& disk) {
      if (const auto info = disk.stat(cache_.settings.records)) {
        directory = {info->device, info->inode};
      }
      return Result<>();
    };
    const Result<> identified = co_await runner_.run(identify, {.slots = 0});
    if (identified) {
      after_poll(directory);
    }
  }
}

void ChangeWatcher::after_poll(std::optional<Identity> directory) {
  // A watch stays with its directory when a link or a parent is swapped.
  if (watch_ && directory != watched_) {
    drop_watch();
    scheduler_.request();
  }
  // The watch must leave a slot for the jobs.
  if (!watch_ && !watch_pending_ && directory && runner_.available_slots() >= 2) {
    tasks_.start(begin_watch(*directory));
  }
  const InventoryState& state = status_.state();
  const bool watched = watch_ && state.last_scan.complete && !state.last_scan.single_file &&
                       state.counts.loaded != 0;
  const std::uint64_t period_ms = watched ? cache_.settings.recheck_ms : 0;
  if (!scheduler_.busy() &&
      runner_.now_ms() - scheduler_.last_end_ms() >=
          std::max(period_ms, rest_per_scan * scheduler_.last_duration_ms())) {
    scheduler_.request();
  }
}

Task<> ChangeWatcher::begin_watch(Identity directory) {
  watched_ = directory;
  watch_pending_ = true;
  const auto on_change = [this](const bh_change& change) { changed(change); };
  Result<bh::Resource> watch =
      co_await bh::Files(cache_.context).watch(cache_.settings.records, on_change, 0);
  watch_pending_ = false;
  if (watch) {
    watch_ = *std::move(watch);
    scheduler_.request(); // for what changed between the last scan and now
  }
}

void ChangeWatcher::changed(const bh_change& change) {
  const std::string_view name = change.name;
  if ((change.flags & BH_CHANGE_ENDED) != 0) {
    drop_watch();
  }
  // Any JSON file, a record or not, decides whether the single file counts.
  const bool is_json = name.ends_with(record_suffix);
  const std::string id = record_id(name);
  if (name.empty() || changed_.size() >= max_changed_files ||
      (is_json && (id.empty() || status_.state().last_scan.single_file))) {
    changed_.clear();
    scheduler_.request();
  } else if (is_json) {
    changed_.emplace(id);
    if (!std::exchange(inspecting_, true)) {
      tasks_.start(inspect_changed());
    }
  }
}

Task<> ChangeWatcher::inspect_changed() {
  for (;;) {
    *co_await cache_.context.sleep(gathering_ms);
    if (changed_.empty()) {
      break;
    }
    const std::vector ids(changed_.begin(), changed_.end());
    changed_.clear();
    const JobRunner::Work work = [&](JobFiles& disk) {
      notice_edit(disk, cache_, ids);
      return Result<>();
    };
    const Result<> result = co_await runner_.run(work, {});
    // A scan waits out a shortage. And with the last record gone, the single file may count again.
    const Counts& counts = status_.state().counts;
    if (!result || counts.loaded + counts.bad() == 0) {
      scheduler_.request();
    }
  }
  inspecting_ = false;
}

} // namespace bulkhead::sessions
