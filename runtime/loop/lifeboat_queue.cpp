#include "loop/lifeboat_queue.hpp"

#include <algorithm>
#include <utility>

namespace bulkhead {

LifeboatQueue::Ticket LifeboatQueue::add(Work work) {
  return insert(std::move(work), true);
}

void LifeboatQueue::add_and_forget(Work work) {
  insert(std::move(work), false);
}

bool LifeboatQueue::add_urgent(Work work) {
  const auto entry = insert(std::move(work), false);
  const bool alone = entry->owner->waiting_by_path.at(entry->work.path) == 1;
  if (alone) {
    move(entry, urgent_, urgent_.end());
  }
  return alone;
}

// All that can throw comes before the first change that would have to be undone.
LifeboatQueue::Ticket LifeboatQueue::insert(Work work, bool has_ticket) {
  auto known = owners_by_id_.find(work.owner);
  if (known == owners_by_id_.end()) {
    std::list<Owner> made;
    made.push_back({work.owner});
    known = owners_by_id_.emplace(work.owner, made.begin()).first;
    owners_.splice(owners_.end(), made);
  }
  const auto owner = known->second;
  Entries made;
  made.push_back({std::move(work), owner, &made, has_ticket});
  const auto entry = made.begin();
  ++owner->waiting_by_path[entry->work.path];
  move(entry, owner->waiting, owner->waiting.end());
  ++owner->entries;
  ++waiting_count_;
  return entry;
}

bool LifeboatQueue::collect(Ticket ticket) {
  const State state = ticket->state;
  if (state == State::running) {
    ticket->has_ticket = false;
    return false;
  }
  if (state == State::waiting) {
    stop_waiting(*ticket);
  } else {
    --ticket->owner->uncollected;
  }
  erase(ticket);
  return state == State::waiting;
}

std::optional<LifeboatQueue::Begun> LifeboatQueue::begin_next(Time now) {
  const std::optional<Ticket> chosen =
      runs_younger_than(slow_after, now) ? std::nullopt : choose(now);
  if (!chosen) {
    return std::nullopt;
  }
  Entry& entry = **chosen;
  stop_waiting(entry);
  entry.state = State::running;
  entry.began = now;
  ++entry.owner->running;
  move(*chosen, running_, running_.end());
  return Begun{*chosen, std::exchange(entry.work.function, nullptr)};
}

void LifeboatQueue::finish(Ticket ticket) {
  for (Entries& set_aside = *ticket->set_aside; !set_aside.empty();) {
    Entries& waiting = set_aside.back().owner->waiting;
    move(std::prev(set_aside.end()), waiting, waiting.begin());
  }
  --ticket->owner->running;
  owners_.splice(owners_.end(), owners_, ticket->owner);
  if (!ticket->has_ticket) {
    return erase(ticket);
  }
  ticket->state = State::finished;
  ++ticket->owner->uncollected;
  move(ticket, finished_, finished_.end());
}

bool LifeboatQueue::runs_younger_than(std::chrono::milliseconds age, Time now) const {
  return !running_.empty() && now - running_.back().began < age;
}

bool LifeboatQueue::is_hung(const std::string& owner, const std::string& path, Time now) const {
  std::size_t hung_of_owner = 0;
  for (const Entry& entry : running_) {
    if (now - entry.began >= hung_after &&
        (entry.work.path == path ||
         (entry.work.owner == owner && ++hung_of_owner == most_running))) {
      return true;
    }
  }
  return false;
}

void LifeboatQueue::move(Ticket entry, Entries& to, Entries::iterator before) {
  to.splice(before, *std::exchange(entry->list, &to), entry);
}

void LifeboatQueue::stop_waiting(Entry& entry) {
  --waiting_count_;
  const auto count = entry.owner->waiting_by_path.find(entry.work.path);
  if (--count->second == 0) {
    entry.owner->waiting_by_path.erase(count);
  }
}

void LifeboatQueue::erase(Ticket entry) {
  const auto owner = entry->owner;
  entry->list->erase(entry);
  if (--owner->entries == 0) {
    owners_by_id_.erase(owner->id);
    owners_.erase(owner);
  }
}

const LifeboatQueue::Entry* LifeboatQueue::running_on(const std::string& path) const {
  const auto found =
      std::ranges::find_if(running_, [&](const Entry& entry) { return entry.work.path == path; });
  return found != running_.end() ? &*found : nullptr;
}

std::optional<LifeboatQueue::Ticket> LifeboatQueue::next_of(Owner& owner, Time now) {
  const auto keeps_its_order = [&](const Entry& entry) {
    return &*entry.owner == &owner && now - entry.began < hung_after;
  };
  if (owner.running >= most_running || owner.uncollected >= most_uncollected ||
      std::ranges::any_of(running_, keeps_its_order)) {
    return std::nullopt;
  }
  while (!owner.waiting.empty()) {
    const Entry* const in_the_way = running_on(owner.waiting.front().work.path);
    if (in_the_way == nullptr) {
      return owner.waiting.begin();
    }
    if (now - in_the_way->began < hung_after) {
      break;
    }
    // Moved out of the queue, so that a long line for a hung path is not searched again and again.
    move(owner.waiting.begin(), *in_the_way->set_aside, in_the_way->set_aside->end());
  }
  return std::nullopt;
}

std::optional<LifeboatQueue::Ticket> LifeboatQueue::choose(Time now) {
  for (auto entry = urgent_.begin(); entry != urgent_.end(); ++entry) {
    if (entry->owner->running < most_running && running_on(entry->work.path) == nullptr) {
      return entry;
    }
  }
  for (Owner& owner : owners_) {
    if (const std::optional<Ticket> entry = next_of(owner, now)) {
      return entry;
    }
  }
  return std::nullopt;
}

} // namespace bulkhead
