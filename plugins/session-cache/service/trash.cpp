#include "session-cache/service/trash.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "session-cache/files/ids.hpp"
#include "session-cache/files/moves.hpp"
#include "session-cache/files/spelling.hpp"
#include "session-cache/older_layout/unpacking.hpp"
#include "session-cache/scanning/record_scan.hpp"
#include "session-cache/scanning/store_scan.hpp"
#include "session-cache/service/record_methods.hpp"

namespace bulkhead::sessions {
namespace {

// A session may be cached before its log exists, or before the log has been synced.
constexpr std::int64_t youth_ns = std::int64_t{24} * 3600 * 1'000'000'000;

constexpr std::size_t max_named_moves = 10'000;

// Calls `move` for each id, and keeps the inventory in step. Gives the ids for which it said true.
std::vector<std::string> move_each(JobFiles& disk, Cache& cache, Progress& progress,
                                   std::span<const std::string> ids,
                                   const std::function<bool(const std::string&)>& move) {
  progress.done = 0;
  progress.total = ids.size();
  std::vector<std::string> moved;
  while (!ids.empty()) {
    const auto batch = ids.first(std::min<std::size_t>(ids.size(), cache.settings.batch));
    ids = ids.subspan(batch.size());
    try {
      disk.job().may_continue().check();
      std::ranges::copy_if(batch, std::back_inserter(moved), move);
    } catch (const bh::Exception& failure) {
      notice_edit(disk, cache, batch);
      Error error = failure.error();
      error.reason = fmt::format("stopped after {} records: {}", moved.size(), error.reason);
      throw bh::Exception(error);
    }
    notice_edit(disk, cache, batch);
    progress.done += batch.size();
  }
  flush_path(disk, cache.settings.trash(), BH_OPEN_DIRECTORY).check();
  flush_path(disk, cache.settings.records, BH_OPEN_DIRECTORY).check();
  return moved;
}

Value named_moves(std::span<const std::string> ids) {
  Value names = bh::list();
  for (const std::string& id : ids.first(std::min(ids.size(), max_named_moves))) {
    names.push(shown_id(id));
  }
  return names;
}

std::vector<std::string> sorted_orphans(Inventory& inventory) {
  std::vector<std::string> ids;
  inventory.list({}, true, [&](const Row& row) {
    if (row.orphan) {
      ids.emplace_back(row.position.id);
    }
    return true;
  });
  std::ranges::sort(ids);
  return ids;
}

// The trash may have an earlier record of that id, which may be the only whole one.
bool move_to_trash(JobFiles& disk, Cache& cache, const std::string& id) {
  const Settings& settings = cache.settings;
  check_spelling(disk, cache, settings.trash(), id).check();
  return move_and_keep_earlier(disk, settings, present_record_path(disk, settings.records, id),
                               record_path(settings.trash(), id));
}

Value prune_reply(const Settings& settings, bool dry_run, std::span<const std::string> ids,
                  std::size_t candidates) {
  return bh::map({{"dry_run", dry_run},
                  {"pruned", ids.size()},
                  {"spared", candidates - ids.size()},
                  {"trash", settings.trash()},
                  {"ids", named_moves(ids)}});
}

} // namespace

std::optional<Error> objection_to_pruning(const Settings& settings, const StoreListing& store,
                                          bool force) {
  const auto refuse = [](const std::string& reason, std::string fix) {
    return Error{BH_ERROR_STATE, "nothing was pruned: " + reason, std::move(fix)};
  };
  if (settings.store.empty()) {
    return refuse("no session store is configured", "set `store` in the plugin's config");
  }
  if (!store.exists) {
    return refuse(fmt::format("the session store {} is missing", settings.store),
                  "mount or restore it first");
  }
  if (!store.whole()) {
    return refuse("the session store is not fully readable: " + store.trouble,
                  "make all of it readable first");
  }
  if (store.ids.empty() && !force) {
    return refuse(fmt::format("the session store {} is empty", settings.store),
                  "if its sessions are really gone, and not unmounted or syncing, use --force");
  }
  return std::nullopt;
}

Result<Value> prune(JobFiles& disk, Cache& cache, Progress& progress, PruneRequest request) {
  const Settings& settings = cache.settings;
  const Ticket ticket = cache.inventory.ticket();
  StoreListing store = *StoreScan().run(disk, settings.store);
  cache.inventory.set_store(ticket, store);
  if (const auto objection = objection_to_pruning(settings, store, request.force)) {
    return *objection;
  }

  // The records of the single file are as old as it is.
  const std::optional<FileVersion> single_file = *counting_single_file(disk, settings);
  const std::int64_t cutoff_ns = wall_clock_ns() - youth_ns;
  const auto spared = [&](const std::string& id) {
    disk.job().may_continue().check();
    if (single_file) {
      return single_file->modified_ns > cutoff_ns;
    }
    const auto info = disk.stat(present_record_path(disk, settings.records, id));
    return !info || info->modified_ns > cutoff_ns;
  };
  std::vector<std::string> ids = sorted_orphans(cache.inventory);
  // The inventory may have a newer listing by now, which nobody has checked for being empty.
  std::ranges::sort(store.ids);
  std::erase_if(ids,
                [&](const std::string& id) { return std::ranges::binary_search(store.ids, id); });
  const std::size_t orphans = ids.size();
  std::erase_if(ids, spared);

  if (!request.dry_run && !ids.empty()) {
    disk.make_directory(settings.trash(), private_directory).check();
    leave_single_file(disk, cache, progress).check();
    keep_single_file_hidden(disk, settings, ids).check();
    ids = move_each(disk, cache, progress, ids, [&](const std::string& id) {
      // It may have been written since the first look.
      return !spared(id) && move_to_trash(disk, cache, id);
    });
    keep_single_file_hidden(disk, settings, {}).check();
  }
  return prune_reply(settings, request.dry_run, ids, orphans);
}

Result<Value> prune_damaged(JobFiles& disk, Cache& cache, Progress& progress, bool dry_run) {
  const Settings& settings = cache.settings;
  std::vector<std::string> ids = cache.inventory.corrupt_ids();
  const std::size_t damaged = ids.size();
  if (!dry_run && !ids.empty()) {
    disk.make_directory(settings.trash(), private_directory).check();
    leave_single_file(disk, cache, progress).check();
    keep_single_file_hidden(disk, settings, ids).check();
    ids = move_each(disk, cache, progress, ids, [&](const std::string& id) {
      if (RecordInspector(cache).inspect_one(disk, id)->validity != Validity::corrupt) {
        return false; // repaired or removed since the scan
      }
      return move_to_trash(disk, cache, id);
    });
    keep_single_file_hidden(disk, settings, {}).check();
  }
  return prune_reply(settings, dry_run, ids, damaged);
}

Result<Value> restore(JobFiles& disk, Cache& cache, Progress& progress,
                      std::vector<std::string> ids) {
  const Settings& settings = cache.settings;
  for (const std::string& id : ids) {
    if (disk.stat(record_path(settings.trash(), id), BH_STAT_NO_FOLLOW).status() ==
        BH_ERROR_NOT_FOUND) {
      return Error{BH_ERROR_NOT_FOUND, fmt::format("the trash has no record of {}", shown_id(id))};
    }
    check_spelling(disk, cache, settings.trash(), id).check();
  }
  if (ids.empty() && disk.stat(settings.trash()).status() != BH_ERROR_NOT_FOUND) {
    for (const std::string& name : *disk.names_in(settings.trash())) {
      if (std::string id = record_id(name); !id.empty()) {
        ids.push_back(std::move(id));
      }
    }
  }
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  const std::size_t asked = ids.size();
  if (!ids.empty()) {
    leave_single_file(disk, cache, progress).check();
    for (const std::string& id : ids) {
      check_spelling(disk, cache, settings.records, id).check();
    }
    disk.make_directory(settings.records, private_directory).check();
    ids = move_each(disk, cache, progress, ids, [&](const std::string& id) {
      // A record that was written since the pruning is the newer one.
      return move_unless_taken(disk, settings, present_record_path(disk, settings.trash(), id),
                               present_record_path(disk, settings.records, id));
    });
  }
  return bh::map(
      {{"restored", ids.size()}, {"skipped", asked - ids.size()}, {"ids", named_moves(ids)}});
}

} // namespace bulkhead::sessions
