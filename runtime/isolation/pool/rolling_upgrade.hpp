// Replaces the instances of a pool one at a time, while the others serve.
//
// The one whose turn it is gets no more calls, ends those that it has, gives its state, and stops.
// The pool then starts another from the wanted template, with that state. If anything fails, the
// old template becomes the wanted one again, and the same steps take the new instances back.
#pragma once

#include <list>

#include "isolation/pool/instance.hpp"
#include "supervisor/life/instance_pool.hpp"

namespace bulkhead {

class RollingUpgrade : Pinned {
public:
  // `review` must lead to `advance`.
  RollingUpgrade(PoolTemplate& from, PoolTemplate& to, Quota& quota, InstancePool::Done done,
                 std::function<void()> review);

  // That of the instances which are started now.
  [[nodiscard]] PoolTemplate& wanted() const { return failure_ || !to_.is_ready() ? from_ : to_; }

  // For the next instance that starts, or null.
  [[nodiscard]] const Handover* handover() const { return handover_ ? &*handover_ : nullptr; }

  // The first failure counts.
  void go_back(Error why);
  void call_off();

  void instance_has_started(const PoolInstance& instance);
  void instance_has_gone(const PoolInstance& instance);

  // True once all instances are of the wanted template. `finish` is then due.
  bool advance(std::list<PoolInstance>& instances, std::size_t size);
  void finish();

private:
  enum class Step : std::uint8_t { draining, saving, saved };

  void begin_turn(PoolInstance& instance);
  void take_step();
  void saved(Result<Handover> handover);
  void refuse_turn(Error why);

  PoolTemplate& from_;
  PoolTemplate& to_;
  Quota& quota_;
  InstancePool::Done done_;
  std::function<void()> review_;
  std::optional<Error> failure_;
  PoolInstance* turn_ = nullptr;
  Step step_ = Step::draining;
  std::optional<Handover> handover_;
  Timer deadline_;
};

} // namespace bulkhead
