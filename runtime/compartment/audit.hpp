// Finds descriptors that were opened without the runtime: how many, and probably by whom.
//
// The count is the kernel's. For the owner, it is also taken before and after each callback of a
// plugin whose code is in the host: during the boot, and after an audit that found growth. What
// appears in a callback is that plugin's if no other thread ran meanwhile. If one did, the change
// only adds to the plugin's LeakEvidence, which has to be overwhelming.
#pragma once

#include <unordered_map>

#include "budget/budget.hpp"
#include "budget/leak_evidence.hpp"
#include "budget/other_threads.hpp"
#include "compartment/callback_tracker.hpp"
#include "log/journal.hpp"
#include "loop/system_objects.hpp"

namespace bulkhead {

class Audit final : CallbackTracker::Observer, Pinned {
public:
  Audit(Budget& budget, const SystemObjects& system, CallbackTracker& callbacks, Journal& journal,
        std::function<void()> changed);

  // Takes what is open now as the host's and the runtime's.
  void begin();
  void end();

  // From now on, callbacks are watched only after the count has grown.
  void end_boot() { booting_ = false; }

  // The runtime has opened that many more of its own, for good.
  void expect(std::uint32_t count) { baseline_ += count; }

  // Counts now, and again a second later. It does nothing unless the audit has begun.
  void check();

  // The system has refused a descriptor that the budget allowed.
  void check_soon();

  // After a callback of a plugin that is audited closely. A leak brings on a check at once.
  void sample(Compartment& compartment);

  // Its memory is about to be freed.
  void forget(const Compartment& compartment);

  // At the last check.
  [[nodiscard]] std::uint32_t open() const { return open_; }
  [[nodiscard]] std::uint32_t unaccounted() const { return unaccounted_; }
  [[nodiscard]] std::uint32_t likely_opened_by(const Compartment& compartment) const;

private:
  // The count at one end of a callback.
  struct Reading {
    std::int64_t outside_quota = 0;
    std::uint64_t at_ns = 0;
    std::uint64_t watch = 0; // the value of `watches_`
  };

  struct Suspect {
    std::int64_t seen = 0; // opened in its callbacks and still open, its leases included
    std::uint32_t raw = 0;
    LeakEvidence evidence;
    Reading last; // after its last callback
  };

  // The count after the last callback, and what must still be so for it to hold before the next.
  struct LastCount {
    std::uint32_t open = 0;
    std::uint32_t accounted = 0;
    std::uint64_t task = 0;
    std::uint64_t began_ns = 0; // of that callback
  };

  [[nodiscard]] std::uint32_t accounted() const;
  [[nodiscard]] std::uint32_t unaccounted_among(std::uint32_t open) const;
  void before_callback(Compartment& compartment) override;
  void after_callback(Compartment& compartment) override;
  [[nodiscard]] std::int64_t open_outside_quota(const Compartment& compartment,
                                                std::uint32_t open) const;
  void watch_callbacks(bool wanted);
  void begin_reading(Compartment& compartment);
  void end_reading();
  std::uint32_t attribute(std::int64_t growth);
  void warn(const Compartment* owner, std::uint32_t count);

  Budget& budget_;
  const SystemObjects& system_;
  CallbackTracker& tracker_;
  Journal& journal_;
  std::function<void()> changed_;
  Timer next_;
  FunctionTask check_at_once_{[this] { check(); }};
  std::uint32_t samples_ = 0;
  bool active_ = false;
  bool booting_ = true;
  bool cheap_ = false; // a count is one system call
  std::uint32_t baseline_ = 0;
  std::uint32_t open_ = 0;
  std::uint32_t unaccounted_ = 0;
  std::uint32_t in_use_ = 0;
  LastCount last_count_;
  std::uint64_t watches_ = 0;       // how often the watch on callbacks has begun
  std::uint32_t depth_ = 0;         // of observed callbacks, which can nest
  Compartment* measured_ = nullptr; // whose code has run since `began_`
  Reading began_;
  OtherThreads other_threads_;
  std::uint64_t marked_ns_ = 0;
  std::uint64_t marking_ns_ = 0;  // what the marks have cost since the last check
  std::uint32_t callbacks_ = 0;   // observed since the last check
  std::uint64_t counting_ns_ = 0; // what that cost
  std::unordered_map<const Compartment*, Suspect> suspects_;
  std::unordered_map<const Compartment*, std::uint32_t> warned_at_; // null: of unknown owner
};

} // namespace bulkhead
