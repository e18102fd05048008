#include "supervisor/life/offers.hpp"

#include <algorithm>

namespace bulkhead {

void Offers::set_ranking(Ranking ranking) {
  if (std::exchange(ranking_, ranking) != ranking) {
    for (const std::string& name : names_) {
      services_.directory.set_ranking(name, plugin_, ranking);
    }
  }
}

void Offers::enter(const Manifest& manifest, std::uint32_t instance, void* self) {
  // A new build may provide less than the one before.
  std::erase_if(names_, [&](const std::string& name) {
    const bool is_gone = std::ranges::count(manifest.provides, name, &Provided::name) == 0;
    if (is_gone) {
      services_.directory.remove(name, plugin_);
    }
    return is_gone;
  });
  for (const Provided& service : manifest.provides) {
    if (std::ranges::count(names_, service.name) == 0) {
      names_.push_back(service.name);
    }
    const bool is_shared = std::ranges::count(shared_, service.name) != 0;
    services_.directory.set(
        service.name,
        {&plugin_, instance, service.version, self, service.serve, service.abandoned,
         service.flags | (is_shared ? std::uint32_t{BH_SERVICE_SHARED} : 0U), ranking_});
  }
}

void Offers::remove_all() {
  for (const std::string& name : names_) {
    services_.directory.remove(name, plugin_);
  }
  names_.clear();
}

void Offers::offer(const Manifest& manifest, void* self) {
  enter(manifest, plugin_.instance(), self);
  is_up_ = true;
  end_hold();
}

void Offers::withdraw() {
  is_up_ = false;
  if (!holds_calls()) {
    remove_all();
    held_events_.reset();
  }
}

void Offers::hold(const Manifest* manifest, std::uint32_t limit_ms,
                  std::function<void()> demanded) {
  if (!held_) {
    held_ = std::make_unique<HeldCalls>(plugin_, std::move(demanded));
  }
  if (is_up_ && !holds_calls()) {
    held_events_.reset(); // first, since a plugin has one at a time
    held_events_ = std::make_unique<HeldEvents>(events_, plugin_);
  }
  held_->begin(limit_ms);
  if (names_.empty() && manifest != nullptr) {
    hold_for(*manifest);
  }
}

void Offers::hold_for(const Manifest& manifest) {
  enter(manifest, 0, nullptr); // no instance has that number
}

void Offers::end_hold() {
  if (!holds_calls()) {
    return;
  }
  if (!is_up_) {
    remove_all();
  }
  // First, so that no call overtakes an event of the same sender.
  if (held_events_ && !(held_events_->end() && is_up_)) {
    held_events_.reset();
  }
  held_->end();
}

} // namespace bulkhead
