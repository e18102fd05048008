// Child processes that inherit nothing. Nothing here blocks the loop, or charges a quota.
#pragma once

#include <bulkhead/ext/spawn.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "os/channel.hpp"

namespace bulkhead::os {

// As bh_child_descriptor, except that a RESOURCE has become NATIVE.
struct ChildDescriptor {
  std::uint32_t number = 0;
  bh_child_kind kind = BH_CHILD_NOTHING;
  std::uint64_t source = 0;
  std::string path{};
  bool overlapped = false; // on Windows: the child will use its end of a channel without blocking

  [[nodiscard]] bool is_stream() const {
    return kind >= BH_CHILD_INPUT_PIPE && kind <= BH_CHILD_CHANNEL;
  }
};

struct Command {
  std::vector<std::string> arguments;
  std::vector<std::string> environment;
  std::string directory;
  std::vector<ChildDescriptor> descriptors; // each number once, 0 to 2 among them
  bool foreground = false;
  bool dies_with_host = false; // else it has to notice the host's end itself, as a helper does
  std::string home{};          // for the files that are created for it: see FilePath
};

std::vector<std::string> current_environment();

// The absolute path of the file that the command would run.
Result<std::string> locate(const Command& command);

// Such as "SIGSEGV (segmentation fault)", or "status 3".
std::string describe_exit(const bh_exit& ending);

// Keep this object until the process has ended, or the process stays a zombie.
class Process : Pinned {
public:
  virtual ~Process() = default;

  [[nodiscard]] virtual std::uint32_t id() const = 0;

  // `ended` runs once, from the loop, and may destroy this. The rest of the group is killed first.
  virtual void await_end(std::function<void(const bh_exit&)> ended) = 0;
  virtual void signal(bh_signal signal) = 0;

  // For a helper: has its FaultHandler ask for the thread to examine, unless it does so unbidden.
  virtual void interrupt_for_backtrace() {}

protected:
  Process() = default;
};

struct Spawned {
  std::unique_ptr<Process> process;
  std::vector<std::unique_ptr<Channel>> streams; // in the order of the command's descriptors
};

class Spawner : Pinned {
public:
  using Done = std::function<void(Result<Spawned>)>;

  static Result<std::unique_ptr<Spawner>> create(Scheduler& loop);
  virtual ~Spawner() = default;

  // `done` runs later, from the loop. NATIVE descriptors are needed only until this returns.
  virtual void spawn(Command command, Done done) = 0;

  // How many descriptors it holds itself.
  [[nodiscard]] virtual std::uint32_t descriptors() const = 0;

protected:
  Spawner() = default;
};

} // namespace bulkhead::os
