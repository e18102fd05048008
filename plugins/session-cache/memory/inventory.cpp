#include "session-cache/memory/inventory.hpp"

#include <algorithm>
#include <utility>

namespace bulkhead::sessions {
namespace {

bool is_bad(Validity validity) {
  return validity != Validity::absent && validity != Validity::loaded;
}

} // namespace

// Every change of an entry's validity, time or store passes here, which keeps the totals right.
template <class Change> void Inventory::alter(Entry& entry, Change change) {
  tally(entry, -1);
  change();
  tally(entry, +1);
  if (!entry.moved) {
    entry.moved = true;
    moved_.push_back(&entry);
  }
}

void Inventory::tally(const Entry& entry, int sign) {
  switch (entry.known()) {
  case Validity::absent: break;
  case Validity::loaded: counts_.loaded += sign; break;
  case Validity::corrupt: counts_.corrupt += sign; break;
  case Validity::unsupported: counts_.unsupported += sign; break;
  case Validity::unreadable: counts_.unreadable += sign; break;
  }
  counts_.sessions += entry.in_store ? sign : 0;
  counts_.orphans += entry.known() == Validity::loaded && !entry.in_store ? sign : 0;
  reusable_ += entry.reusable ? sign : 0;
  if (is_bad(entry.known()) && sign > 0) {
    problems_.emplace(entry.id(), &entry);
  } else if (is_bad(entry.known())) {
    problems_.erase(problems_.find(entry.id()));
  }
}

void Inventory::assign(Entry& entry, const Reading& reading) {
  table_.set_text(entry, reading.text);
  entry.validity = reading.validity;
  entry.reusable = reading.reusable;
  entry.version = reading.version;
  entry.time = reading.time;
}

// What the first scan finds is not announced: nobody could have had a complete list before it.
void Inventory::note_change(std::string_view id) {
  if (concluded_ != 0 && !many_changed_) {
    changed_.emplace_back(id);
    many_changed_ = changed_.size() > max_named_changes;
  }
}

void Inventory::hint(std::span<const Finding> findings) {
  const std::lock_guard lock(mutex_);
  for (const auto& [id, reading] : findings) {
    if (Entry& entry = table_.find_or_add(id, reading.text); entry.seen == 0) {
      alter(entry, [&, &reading = reading] { assign(entry, reading); });
    }
  }
}

void Inventory::confirm(Ticket ticket, std::span<VersionCheck> checks) {
  const std::lock_guard lock(mutex_);
  for (VersionCheck& check : checks) {
    Entry* entry = table_.find(check.id);
    check.confirmed = entry != nullptr && entry->reusable && entry->version == check.version;
    if (check.confirmed && entry->seen == 0) {
      alter(*entry, [&] { entry->seen = ticket; });
    } else if (check.confirmed) {
      entry->seen = std::max(entry->seen, ticket);
    }
  }
}

void Inventory::record(Ticket ticket, std::span<const Finding> findings) {
  const std::lock_guard lock(mutex_);
  if (ticket < concluded_) {
    return; // a whole scan has begun and ended since
  }
  for (const Finding& finding : findings) {
    const Reading& reading = finding.reading;
    Entry& entry = table_.find_or_add(finding.id, reading.text);
    if (ticket < entry.seen) {
      continue;
    }
    const bool same = entry.version == reading.version && entry.text() == reading.text;
    if (!same || entry.known() != reading.validity) {
      note_change(finding.id);
    }
    index_outdated_ |= entry.reusable != reading.reusable || (entry.reusable && !same);
    alter(entry, [&] {
      assign(entry, reading);
      entry.seen = ticket;
    });
  }
}

void Inventory::conclude(Ticket ticket, ScanSummary last_scan) {
  const std::lock_guard lock(mutex_);
  for (Entry& entry : table_.all()) {
    if (entry.bytes == nullptr || entry.seen >= ticket) {
      continue;
    }
    if (entry.known() != Validity::absent) {
      note_change(entry.id());
    }
    index_outdated_ |= entry.reusable;
    alter(entry, [&] { assign(entry, {}); });
    if (!entry.in_store) {
      table_.remove(entry);
    }
  }
  concluded_ = ticket;
  last_scan_ = std::move(last_scan);
}

void Inventory::set_store(Ticket ticket, const StoreListing& store) {
  const std::lock_guard lock(mutex_);
  if (ticket < store_seen_) {
    return;
  }
  store_seen_ = ticket;
  many_changed_ |= concluded_ != 0 && store_whole_ != store.whole();
  store_whole_ = store.whole();
  store_trouble_ = store.trouble;

  std::vector<Entry*> present;
  for (const std::string& id : store.ids) {
    present.push_back(&table_.find_or_add(id));
  }
  std::ranges::sort(present);
  present.erase(std::unique(present.begin(), present.end()), present.end());
  std::vector<Entry*> differing;
  std::ranges::set_symmetric_difference(present, in_store_, std::back_inserter(differing));
  for (Entry* entry : differing) {
    note_change(entry->id());
    alter(*entry, [&] { entry->in_store = !entry->in_store; });
  }
  in_store_ = std::move(present);
}

// Sorts what has moved, and merges it with the rest.
void Inventory::restore_order() {
  if (moved_.empty()) {
    return;
  }
  std::erase_if(order_, [](const Ranked& ranked) { return ranked.entry->moved; });
  const auto unmoved = static_cast<std::ptrdiff_t>(order_.size());
  for (Entry* entry : std::exchange(moved_, {})) {
    entry->moved = false;
    if (entry->known() == Validity::loaded) {
      order_.push_back({entry->time, entry});
    } else if (entry->in_store) {
      order_.push_back({no_time, entry});
    }
  }
  const auto before = [](const Ranked& left, const Ranked& right) {
    return left.time != right.time ? left.time > right.time : left.entry->id() < right.entry->id();
  };
  std::sort(order_.begin() + unmoved, order_.end(), before);
  std::inplace_merge(order_.begin(), order_.begin() + unmoved, order_.end(), before);
}

InventoryState Inventory::list(Position after, bool with_orphans,
                               const std::function<bool(const Row&)>& visit) {
  const std::lock_guard lock(mutex_);
  restore_order();
  auto next = std::ranges::partition_point(order_, [&](const Ranked& ranked) {
    return !(after < Position{ranked.time, ranked.entry->id()});
  });
  for (; next != order_.end(); ++next) {
    const Entry& entry = *next->entry;
    const bool orphan = store_whole_ && !entry.in_store;
    const std::string_view summary = entry.known() == Validity::loaded ? entry.text() : "";
    if ((with_orphans || !orphan) && !visit({{next->time, entry.id()}, summary, orphan})) {
      break;
    }
  }
  return state();
}

std::optional<std::size_t>
Inventory::export_readings(std::size_t next, const std::function<bool(const Finding&)>& visit) {
  const std::lock_guard lock(mutex_);
  if (next == 0) {
    index_outdated_ = false;
  }
  while (next < table_.all().size()) {
    const Entry& entry = table_.all()[next++];
    if (entry.reusable && !visit({entry.id(), entry.reading()})) {
      return next;
    }
  }
  return std::nullopt;
}

std::optional<FileVersion> Inventory::place_in_single_file(std::string_view id) {
  const std::lock_guard lock(mutex_);
  const Entry* entry = table_.find(id);
  const bool known =
      last_scan_.single_file && entry != nullptr && entry->known() != Validity::absent;
  return known ? std::optional(entry->version) : std::nullopt;
}

std::vector<std::string> Inventory::corrupt_ids() {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> ids;
  for (const auto& [id, entry] : problems_) {
    if (entry->validity == Validity::corrupt) {
      ids.push_back(id);
    }
  }
  return ids;
}

bool Inventory::has_reusable_readings() {
  const std::lock_guard lock(mutex_);
  return reusable_ != 0;
}

InventoryState Inventory::state() const {
  InventoryState now{last_scan_, counts_, {}, store_trouble_};
  if (!store_whole_) {
    now.counts.sessions += std::exchange(now.counts.orphans, 0);
  }
  if (last_scan_.trouble) {
    ++(last_scan_.trouble->validity == Validity::corrupt ? now.counts.corrupt
                                                         : now.counts.unreadable);
    now.problems.push_back(*last_scan_.trouble);
  }
  for (const auto& [id, entry] : problems_) {
    if (now.problems.size() == max_named_problems) {
      break;
    }
    const std::string file = last_scan_.single_file ? id : id + std::string(record_suffix);
    now.problems.push_back({file, entry->validity, std::string(entry->text())});
  }
  return now;
}

InventoryUpdate Inventory::take_update() {
  const std::lock_guard lock(mutex_);
  return {++serial_, state(), std::exchange(changed_, {}), std::exchange(many_changed_, false),
          index_outdated_};
}

} // namespace bulkhead::sessions
