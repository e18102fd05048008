// Runs the command of `bulkhead lock` so that nothing of it is left when the next holder begins.
//
// On Linux that takes a second process, the *keeper*, since the holder may be killed. The keeper
// adopts whatever the command leaves behind, and holds the claim that a takeover of the holder's
// marker needs. So if the holder is killed, the lock stays shut until the keeper has ended all of
// the command's processes; and if the keeper is killed, the holder ends them before it lets go.
// On Windows they are all in one job, which ends with the holder.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace bulkhead::os {

class CommandKeeper {
public:
  struct Ending {
    int status = 0;
    std::size_t killed = 0; // processes that still ran a second after the command had ended
  };

  // `command` runs the command and gives its status, perhaps in a copy of this process. It may not
  // throw. Call this before there is a second thread.
  explicit CommandKeeper(std::function<int()> command);
  ~CommandKeeper();

  // Call it once, under the lock. It passes on a request to stop. Throws if it cannot begin.
  Ending run(const std::vector<std::string>& claims);

private:
  struct State;
  std::unique_ptr<State> state_;
};

} // namespace bulkhead::os
