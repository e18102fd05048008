#include "locks.hpp"

#include <bulkhead/ext/lock.h>
#include <fmt/format.h>

#include <random>
#include <set>

#include "credentials.hpp"
#include "system/permissions.hpp"

namespace bulkhead::cli {
namespace {

// Deeper down are the sessions, by the thousand.
constexpr int lock_search_depth = 2;

// Only a guard proves that `<file>.lock` is a lock of our kind, and not, say, a package list.
void find_guarded(const bh::Host& host, const std::string& directory, int depth,
                  std::set<std::string>& found) {
  constexpr std::string_view suffix = BH_LOCK_GUARD_SUFFIX;
  const auto entries = host.wait(bh::Files(host.context()).list(directory));
  for (const auto& [name, type, inode] : entries ? *entries : std::vector<bh::DirectoryEntry>()) {
    const std::string path = fmt::format("{}/{}", directory, name);
    if (type == BH_FILE_DIRECTORY && depth > 0) {
      find_guarded(host, path, depth - 1, found);
    } else if (name.ends_with(suffix) && name != suffix) {
      found.insert(path.substr(0, path.size() - suffix.size()));
    }
  }
}

bh::Result<void> take_and_release(const bh::Host& host, const std::string& file,
                                  std::uint32_t flags) {
  const bh::Result<bh::Lock> held = host.wait(
      bh::Locks(host.context()).acquire(file, {.flags = flags | BH_LOCK_DURABLE, .wait_ms = 0}));
  return held ? bh::Result<void>() : held.error();
}

void repair_stale_lock(const bh::Host& host, const std::string& file, const std::string& summary,
                       Findings& findings) {
  const auto no_longer_stale = [&] {
    const bh::Result<bh::Value> lock = host.wait(bh::Locks(host.context()).inspect(file));
    return lock && (*lock)["state"].string() != "stale";
  };
  findings.repair({"locks", Finding::problem, "found " + summary},
                  {.make = [&] { return take_and_release(host, file, 0); },
                   .is_fixed = no_longer_stale,
                   .done = "removed " + summary,
                   .fix_if_ignored = "remove " + file + BH_LOCK_MARKER_SUFFIX});
}

void repair_leftover(const bh::Host& host, const std::string& file, const std::string& leftover,
                     Findings& findings) {
  const auto is_gone = [&] {
    return host.wait(bh::Files(host.context()).stat(leftover, BH_STAT_NO_FOLLOW)).status() ==
           BH_ERROR_NOT_FOUND;
  };
  findings.repair({"locks", Finding::problem, "a crashed writer left " + leftover},
                  {.make = [&] { return take_and_release(host, file, BH_LOCK_TIDY); },
                   .is_fixed = is_gone,
                   .done = fmt::format("removed {}, which a crashed writer left", leftover),
                   .fix_if_ignored = "remove " + leftover});
}

// Taking a lock leaves a guard file, and `doctor` must leave nothing behind. So if the file has
// never been locked, it locks an unused name beside it, and removes that guard.
bh::Result<void> try_lock(const bh::Host& host, const std::string& file) {
  if (host.wait(bh::Files(host.context()).stat(file + BH_LOCK_GUARD_SUFFIX, BH_STAT_NO_FOLLOW))) {
    return take_and_release(host, file, 0);
  }
  const std::string unused_name = fmt::format("{}.doctor-{}", file, std::random_device()());
  bh::Result<void> taken = take_and_release(host, unused_name, 0);
  static_cast<void>(
      host.wait(bh::Locks(host.context()).inspect(unused_name))); // ends after the release has
  static_cast<void>(
      host.wait(bh::Files(host.context()).remove(unused_name + BH_LOCK_GUARD_SUFFIX)));
  return taken;
}

// `marker` is beside the file that links lead to, which is where a write would lock.
void check_lock_can_be_taken(const bh::Host& host, std::string_view marker, Findings& findings) {
  const std::string file(marker.substr(0, marker.rfind(BH_LOCK_MARKER_SUFFIX)));
  const bh::Result<void> taken = try_lock(host, file);
  if (taken || taken.status() == BH_ERROR_BUSY) {
    return;
  }
  // A read-only mount may be meant that way, and an unwritable home has a finding already.
  const bool read_only = !os::check_writable(file.substr(0, file.find_last_of('/') + 1));
  findings.add({"locks", read_only ? Finding::note : Finding::problem,
                fmt::format("the lock of {} cannot be taken, so no write works: {}", file,
                            taken.error().reason),
                taken.error().fix});
}

void check_lock(const bh::Host& host, const std::string& file, Findings& findings) {
  const bh::Result<bh::Value> lock = host.wait(bh::Locks(host.context()).inspect(file));
  if (!lock) {
    return findings.add({"locks", Finding::problem, lock.error().reason, lock.error().fix});
  }
  const std::string summary((*lock)["summary"].string());
  const std::string_view state = (*lock)["state"].string();
  if ((*lock)["holds_data"].bool_or(false) && file == credentials_path(host)) {
    return findings.add({"locks", Finding::problem, summary + ", and no write works",
                         "see what it holds, and move it away"});
  }
  if (state == "held") {
    return findings.add({"locks", Finding::note, summary});
  }
  if (state == "stale") {
    repair_stale_lock(host, file, summary, findings);
  }
  // The checks below are safe only if every writer takes the lock, which is known of this file
  // alone.
  if (file != credentials_path(host)) {
    return;
  }
  for (const bh::View leftover : (*lock)["leftovers"].items()) {
    repair_leftover(host, file, std::string(leftover.string()), findings);
  }
  if (state == "free") {
    check_lock_can_be_taken(host, (*lock)["marker"].string(), findings);
  }
}

} // namespace

void check_locks(const bh::Host& host, Findings& findings) {
  std::set<std::string> locked{credentials_path(host)};
  find_guarded(host, host.context().home(), lock_search_depth, locked);
  for (const std::string& file : locked) {
    check_lock(host, file, findings);
  }
  findings.add_ok_if_none("locks", "none is held or stale");
}

} // namespace bulkhead::cli
