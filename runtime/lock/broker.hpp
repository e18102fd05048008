// What all lock operations of a runtime share: the lifeboat, the room in its descriptor table, and
// the lines of those who wait for a lock.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "compartment/compartment.hpp"
#include "loop/lifeboat.hpp"

namespace bulkhead::lock {

class AcquireOperation;

// [loop thread]
class Broker : Pinned {
public:
  using RecoveryHandler = std::function<void(const Compartment& finder, std::string message)>;

  Broker(Lifeboat& boat, RecoveryHandler handler) : lifeboat(boat), recovered(std::move(handler)) {}

  // Counts a lock's files against the lifeboat's table. A plugin gets another lock only if as many
  // descriptors stay free as it holds already, so it cannot use up the room of the others.
  [[nodiscard]] bool has_room_for(const Compartment& holder) const;
  void charge(const Compartment& holder, std::size_t files);
  void refund(const Compartment& holder, std::size_t files);

  // Those who wait for one path stand in a line, and only the first of them keeps trying.
  void join_line(AcquireOperation& waiter);
  void leave_line(AcquireOperation& waiter);
  [[nodiscard]] AcquireOperation* first_in_line(const std::string& path) const;

  // The lock of `path` may have become free, so the first in its line tries at once.
  void wake_line(const std::string& path) const;

  Lifeboat& lifeboat;
  const RecoveryHandler recovered;

private:
  std::size_t files_ = 0;
  std::map<const Compartment*, std::size_t> files_by_holder_; // only while it holds some
  std::map<std::string, List<AcquireOperation>> lines_;
};

} // namespace bulkhead::lock
