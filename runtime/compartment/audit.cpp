#include "compartment/audit.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "compartment/compartment.hpp"

namespace bulkhead {
namespace {

constexpr std::uint32_t audit_period_ms = 1000;
constexpr std::uint32_t urgent_audit_ms = 10;

// Where counting means reading a directory, doing it around every callback needs a small table.
constexpr std::uint32_t small_table = 256;

// And past this many callbacks in a period, it ends once it has cost this much.
constexpr std::uint32_t callbacks_at_any_cost = 32;
constexpr std::uint64_t counting_allowance_ns = 20 * ns_per_ms;

// One task of a boot starts many plugins. If they are this quick, the count after one callback is
// also the count before the next, which saves a sixth of the boot.
constexpr std::uint64_t shared_count_ns = 20'000;

// A plugin that is audited closely has one count in this many callbacks, and this growth is a leak.
constexpr std::uint32_t callbacks_per_sample = 16;
constexpr std::uint32_t telling_growth = 4;

// How much faster than at other times descriptors must appear in the callbacks of a plugin.
constexpr double telling_rate = 4;

std::uint32_t at_least_zero(std::int64_t number) {
  return static_cast<std::uint32_t>(std::max<std::int64_t>(number, 0));
}

} // namespace

Audit::Audit(Budget& budget, const SystemObjects& system, CallbackTracker& callbacks,
             Journal& journal, std::function<void()> changed)
    : budget_(budget), system_(system), tracker_(callbacks), journal_(journal),
      changed_(std::move(changed)), next_(budget.loop.timers(), [this] { check(); }) {}

void Audit::begin() {
  const os::Census& census = system_.census();
  active_ = true;
  checked_ns_ = budget_.loop.now_ns();
  open_ = census.count();
  baseline_ = open_ - std::min(open_, budget_.ledger.in_use());
  cheap_ = census.counts_cheaply();
  tracker_.observer = cheap_ || open_ <= small_table ? this : nullptr;
  next_.start(audit_period_ms);
}

void Audit::end() {
  active_ = false;
  tracker_.observer = nullptr;
  next_.stop();
}

void Audit::check_soon() {
  if (next_.running() && next_.remaining_ms() > urgent_audit_ms) {
    next_.start(urgent_audit_ms);
  }
}

void Audit::sample(Compartment& compartment) {
  if (++samples_ % callbacks_per_sample == 0 && active_ && (cheap_ || open_ <= small_table) &&
      unaccounted_among(system_.census().count()) >= unaccounted_ + telling_growth) {
    compartment.defer(check_at_once_);
  }
}

std::uint32_t Audit::accounted() const {
  return baseline_ + system_.descriptors() + budget_.ledger.in_use();
}

std::uint32_t Audit::unaccounted_among(std::uint32_t open) const {
  return at_least_zero(std::int64_t{open} - accounted());
}

void Audit::forget(const Compartment& compartment) {
  suspects_.erase(&compartment);
  warned_at_.erase(&compartment);
}

std::uint32_t Audit::likely_opened_by(const Compartment& compartment) const {
  const auto found = suspects_.find(&compartment);
  return found != suspects_.end() ? found->second.raw : 0;
}

std::int64_t Audit::open_outside_quota(const Compartment& compartment, std::uint32_t open) const {
  const Quota& quota = compartment.quota;
  return std::int64_t{open} - system_.descriptors() - quota.in_use() + quota.held(SlotKind::lease) +
         quota.held(SlotKind::job);
}

void Audit::before_callback(Compartment& compartment) {
  callback_began_ns_ = budget_.loop.now_ns();
  const bool still_holds = last_count_.task != 0 &&
                           last_count_.task == budget_.loop.running_task() &&
                           last_count_.accounted == accounted() &&
                           callback_began_ns_ - last_count_.began_ns < shared_count_ns;
  last_count_.task = 0; // this callback may run others
  before_callback_ =
      open_outside_quota(compartment, still_holds ? last_count_.open : system_.census().count());
}

void Audit::after_callback(Compartment& compartment) {
  const std::uint64_t began_ns = cheap_ ? 0 : budget_.loop.now_ns();
  last_count_ = {system_.census().count(), accounted(), budget_.loop.running_task(),
                 callback_began_ns_};
  const std::int64_t change = open_outside_quota(compartment, last_count_.open) - before_callback_;
  if (change != 0 || suspects_.contains(&compartment)) {
    Suspect& suspect = suspects_[&compartment];
    suspect.seen += change;
    suspect.watched_ns += budget_.loop.now_ns() - callback_began_ns_;
  }
  if (cheap_) {
    return;
  }
  counting_ns_ += 2 * (budget_.loop.now_ns() - began_ns); // the count before it took as long
  if (++callbacks_ >= callbacks_at_any_cost && counting_ns_ > counting_allowance_ns) {
    tracker_.observer = nullptr;
  }
}

// Revises what each plugin is thought to hold, and gives the sum. `growth` is that of all
// descriptors outside any quota since the last check.
std::uint32_t Audit::attribute(std::int64_t growth) {
  const auto gain_of = [](const Compartment& compartment, const Suspect& suspect) {
    const std::uint32_t leased = compartment.quota.held(SlotKind::lease);
    return compartment.is_host() ? 0
                                 : std::int64_t{at_least_zero(suspect.seen - leased)} - suspect.raw;
  };
  const std::uint64_t now_ns = budget_.loop.now_ns();
  std::int64_t elsewhere = growth;
  std::uint64_t elsewhere_ns = now_ns - std::exchange(checked_ns_, now_ns);
  for (const auto& [compartment, suspect] : suspects_) {
    elsewhere -= gain_of(*compartment, suspect);
    elsewhere_ns -= std::min(elsewhere_ns, suspect.watched_ns);
  }
  std::uint32_t attributed = 0;
  for (auto& [compartment, suspect] : suspects_) {
    std::int64_t gain = gain_of(*compartment, suspect);
    if (elsewhere < 0) {
      gain += elsewhere; // those that were closed on another thread may have been its own
    } else if (static_cast<double>(gain) * static_cast<double>(elsewhere_ns) <
               telling_rate * static_cast<double>(elsewhere) *
                   static_cast<double>(suspect.watched_ns)) {
      gain = std::min<std::int64_t>(gain, 0);
    }
    suspect.raw = std::min(at_least_zero(suspect.raw + gain), unaccounted_ - attributed);
    suspect.seen = suspect.raw +
                   std::min(at_least_zero(suspect.seen), compartment->quota.held(SlotKind::lease));
    suspect.watched_ns = 0;
    attributed += suspect.raw;
    warn(compartment, suspect.raw);
  }
  return attributed;
}

void Audit::check() {
  if (!active_) {
    return;
  }
  Ledger& ledger = budget_.ledger;
  const std::uint32_t before = unaccounted_;
  open_ = system_.census().count();
  unaccounted_ = unaccounted_among(open_);

  const std::uint32_t attributed = attribute(std::int64_t{unaccounted_} - before);

  // The rest is taken for the host's. It has its headroom, and whatever lies above the ceiling.
  const BudgetTerms& terms = budget_.terms;
  const std::int64_t hosts_room =
      std::int64_t{terms.limit} - terms.already_open - terms.runtime - terms.budget();
  const std::uint32_t overflow =
      at_least_zero(std::int64_t{unaccounted_} - attributed - hosts_room);
  warn(nullptr, overflow);
  ledger.set_unaccounted(attributed + overflow);

  callbacks_ = 0;
  counting_ns_ = 0;
  const bool worth_watching = unaccounted_ > before || booting_;
  const bool affordable = cheap_ || open_ <= small_table;
  tracker_.observer = worth_watching && affordable ? this : nullptr;
  if (std::exchange(in_use_, ledger.in_use()) != ledger.in_use() || unaccounted_ != before) {
    changed_();
  }
  next_.start(audit_period_ms);
}

// Once, and again each time the count has doubled.
void Audit::warn(const Compartment* owner, std::uint32_t count) {
  if (count == 0 || count < warned_at_[owner] * 2) {
    return;
  }
  warned_at_[owner] = count;
  journal_.add(
      BH_LOG_WARNING, "raw_descriptors", owner != nullptr ? owner->id() : "",
      owner != nullptr
          ? fmt::format("{} descriptors were opened outside the broker, probably by {}: they "
                        "appeared while its code ran. The common pool is smaller by as many",
                        count, owner->id())
          : fmt::format("{} descriptors more than the host's headroom were opened outside the "
                        "broker, by an unknown owner. The common pool is smaller by as many",
                        count));
  if (owner != nullptr && !owner->is_host()) {
    owner->observer()->was_named("opened descriptors outside its quota");
  }
}

} // namespace bulkhead
