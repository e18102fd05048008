// Has the kernel kill a worker's process group when this process ends, however it ends.
//
// PR_SET_PDEATHSIG reaches only the child itself, and a process that watches ours would be one more
// that the host never asked for. A *tether* is a pipe that carries nothing. Both ends stay with us,
// ask for SIGKILL in place of SIGIO, and are owned by the worker's group. The kernel closes them as
// we die, and whichever closes first makes the other send its signal. The worker holds nothing, and
// the kernel refers to the group itself, so a number that was used again is never hit.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <vector>

#include "base/pinned.hpp"
#include "base/result.hpp"
#include "os/posix/private_thread.hpp"

namespace bulkhead::os {

// The two ends. They are -1 for a child that is not tethered.
using Tether = std::array<int, 2>;
inline constexpr Tether no_tether{-1, -1};

// Pipes are used again, so that a spawn does not pay for making one. [the spawner's thread]
class Tethers : Pinned {
public:
  // A tether, which is the caller's until `user` has expired. If the thread `has_own_table`, that
  // table stays small however many there are.
  Result<Tether> take(const std::weak_ptr<const void>& user, bool has_own_table);

  // Closes those in this thread's table, which kills whatever still hangs on them.
  void close_all();

  [[nodiscard]] std::size_t descriptors() const { return 2 * pipes_.size(); }

private:
  struct Pipe {
    Tether ends;
    std::weak_ptr<const void> user;
  };

  // A thread that does nothing but have a table, for pipes that no longer fit in ours.
  struct Store {
    std::unique_ptr<PrivateThread> thread;
    std::vector<std::weak_ptr<const void>> users;
  };

  void close_unused();
  Result<> move_to_store();

  std::vector<Pipe> pipes_;
  std::vector<Store> stores_;
};

// Says that a warden ends all that this process has started, so that no tether is needed.
void leave_children_to_warden();
bool are_children_left_to_warden();

} // namespace bulkhead::os
