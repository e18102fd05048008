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

// Quick callbacks share one look at the other threads. An older one only makes proof less likely.
constexpr std::uint64_t shared_mark_ns = 1'000'000;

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
  open_ = census.count();
  baseline_ = open_ - std::min(open_, budget_.ledger.in_use());
  cheap_ = census.counts_cheaply();
  watch_callbacks(true);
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
  measured_ = measured_ != &compartment ? measured_ : nullptr;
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

void Audit::watch_callbacks(bool wanted) {
  const bool watches = wanted && (cheap_ || open_ <= small_table);
  watches_ += watches && tracker_.observer == nullptr ? 1 : 0;
  tracker_.observer = watches ? this : nullptr;
  other_threads_.forget_mark();
}

// A callback that runs inside another interrupts the reading of that one.
void Audit::before_callback(Compartment& compartment) {
  ++depth_;
  end_reading();
  begin_reading(compartment);
}

void Audit::after_callback(Compartment& /*compartment*/) {
  end_reading();
  if (Compartment* const outer = tracker_.running(); --depth_ != 0 && outer != nullptr) {
    begin_reading(*outer);
  }
}

void Audit::begin_reading(Compartment& compartment) {
  const std::uint64_t task = std::exchange(last_count_.task, 0);
  if (!compartment.code_is_in_host) {
    return;
  }
  std::uint64_t now_ns = budget_.loop.now_ns();
  bool count_holds = task != 0 && task == budget_.loop.running_task() &&
                     last_count_.accounted == accounted() &&
                     now_ns - last_count_.began_ns < shared_count_ns;
  if ((!other_threads_.is_marked() || now_ns - marked_ns_ > shared_mark_ns) &&
      marking_ns_ < counting_allowance_ns) {
    try {
      other_threads_.mark();
    } catch (const std::bad_alloc&) { // it has no mark then
    }
    marked_ns_ = budget_.loop.now_ns();
    marking_ns_ += marked_ns_ - std::exchange(now_ns, marked_ns_);
    count_holds = false; // the mark must come before the count
  }
  const std::uint32_t open = count_holds ? last_count_.open : system_.census().count();
  began_ = {open_outside_quota(compartment, open), now_ns, watches_};
  measured_ = &compartment;
}

void Audit::end_reading() try {
  const Compartment* const compartment = std::exchange(measured_, nullptr);
  if (compartment == nullptr) {
    return;
  }
  const std::uint64_t counted_ns = cheap_ ? 0 : budget_.loop.now_ns();
  last_count_ = {system_.census().count(), accounted(), budget_.loop.running_task(), began_.at_ns};
  if (!cheap_) {
    counting_ns_ += 2 * (budget_.loop.now_ns() - counted_ns); // the count before it took as long
    if (++callbacks_ >= callbacks_at_any_cost && counting_ns_ > counting_allowance_ns) {
      tracker_.observer = nullptr;
    }
  }
  const std::int64_t outside_quota = open_outside_quota(*compartment, last_count_.open);
  const std::int64_t change = outside_quota - began_.outside_quota;
  if (change == 0 && !suspects_.contains(compartment)) {
    return;
  }
  Suspect& suspect = suspects_[compartment];
  const Reading ended{outside_quota, budget_.loop.now_ns(), watches_};
  // Unless some of its own callbacks went unseen in that gap.
  if (suspect.last.watch == began_.watch && began_.at_ns >= suspect.last.at_ns) {
    suspect.evidence.add_gap(began_.outside_quota - suspect.last.outside_quota,
                             began_.at_ns - suspect.last.at_ns);
  }
  suspect.last = ended;
  const bool is_in_doubt = change != 0 && other_threads_.may_have_run();
  suspect.evidence.add_callback(is_in_doubt ? change : 0,
                                ended.at_ns - std::min(ended.at_ns, began_.at_ns));
  // A fall counts in its favour, whoever may have caused it.
  suspect.seen += is_in_doubt ? std::min<std::int64_t>(change, 0) : change;
} catch (const std::bad_alloc&) { // one reading is lost
}

// Revises what each plugin is thought to hold, and gives the sum. `growth` is that of all
// descriptors outside any quota since the last check.
std::uint32_t Audit::attribute(std::int64_t growth) {
  const auto gain_of = [](const Compartment& compartment, const Suspect& suspect) {
    const std::uint32_t leased = compartment.quota.held(SlotKind::lease);
    const std::int64_t gain = std::int64_t{at_least_zero(suspect.seen - leased)} - suspect.raw;
    // One that was moved to a helper keeps only what it has left behind.
    return compartment.code_is_in_host ? gain : std::min<std::int64_t>(gain, 0);
  };
  std::int64_t elsewhere = growth;
  for (const auto& [compartment, suspect] : suspects_) {
    elsewhere -= gain_of(*compartment, suspect);
  }
  std::uint32_t attributed = 0;
  for (auto& [compartment, suspect] : suspects_) {
    // Those that were closed on another thread may have been its own.
    std::int64_t gain = gain_of(*compartment, suspect) + std::min<std::int64_t>(elsewhere, 0);
    const std::uint32_t leased = compartment->quota.held(SlotKind::lease);
    if (const std::int64_t leaked = suspect.evidence.take_leaked();
        leaked > leased && compartment->code_is_in_host) {
      gain = std::max<std::int64_t>(gain, 0) + leaked - leased;
    }
    suspect.raw = std::min(at_least_zero(suspect.raw + gain), unaccounted_ - attributed);
    suspect.seen = suspect.raw + std::min(at_least_zero(suspect.seen), leased);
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
  marking_ns_ = 0;
  watch_callbacks(unaccounted_ > before || booting_);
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
  if (owner != nullptr && owner->code_is_in_host) {
    owner->observer()->harm_detected("opened descriptors outside its quota");
  }
}

} // namespace bulkhead
