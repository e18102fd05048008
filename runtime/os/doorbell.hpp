// What the system provides for the channel between a host and a helper: shared memory, a way to
// wake the other side, and a way to hand it sockets and files. In the host it costs one descriptor.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "os/channel.hpp"
#include "os/file.hpp"
#include "os/owned_socket.hpp"

namespace bulkhead::os {

// How many sockets may be on their way, or wait to be taken, in each direction.
inline constexpr std::size_t most_passed_sockets = 64;

class Doorbell : Pinned {
public:
  // The host's end. It makes `size` bytes of zeros that can neither shrink nor grow, and offers
  // them through `channel` to the helper that has just been started.
  static Result<std::unique_ptr<Doorbell>> offer(std::unique_ptr<Channel> channel,
                                                 std::uint32_t helper_process, std::size_t size);

  // The helper's end. It waits for the offer.
  static Result<std::unique_ptr<Doorbell>> accept(std::size_t size);

  virtual ~Doorbell() = default;

  [[nodiscard]] virtual char* memory() const = 0;

  // Gives whole pages of that memory back to the system. What they held is lost.
  virtual void discard(std::span<char> pages) = 0;

  // It never blocks the host. [in a helper, any thread]
  virtual void ring() = 0;

  // Defers `rung` for as long as `answer` has something to do.
  virtual void listen(Scheduler& loop, Task& rung) = 0;

  // In a helper that is about to close its loop, and to wait for rings by itself.
  virtual void stop_listening() {}

  // Takes some of what has come. False once the other side has closed its end. Fails for stray
  // bytes, and for a socket that was not expected.
  virtual Result<bool> answer() = 0;

  // A thread of the helper sleeps while `flag` is 1. It may return early.
  virtual void wait_for_room(std::atomic<std::uint32_t>& flag) = 0;

  // Tells the other side that the flag has been lowered: the helper's thread, or the host's loop.
  virtual void signal_room(std::atomic<std::uint32_t>& flag) = 0;

  // The other side gets a copy of the socket, and this side keeps its own.
  virtual Result<void> send_socket(std::intptr_t socket) = 0;

  // The host takes only `count` more sockets, and closes those that have come and were not taken.
  // A helper takes any.
  virtual void expect_sockets(std::size_t count) = 0;

  // The oldest socket that has been sent, and not yet taken.
  virtual Result<OwnedSocket> take_socket() = 0;

  // The same for the files of one message, of which there are up to BH_VALUE_MAX_FILES. A helper
  // may have those of two messages on their way. Nothing has checked what they are, and one that
  // found the table full is closed.
  virtual Result<void> send_files(std::span<const std::intptr_t> files) = 0;
  virtual Result<std::vector<SystemFile>> take_files() = 0;

protected:
  Doorbell() = default;
};

} // namespace bulkhead::os
