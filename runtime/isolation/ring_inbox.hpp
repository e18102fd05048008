// The reading end of a channel, in the host or in a helper: it turns a ring's bytes into frames,
// and queues a task whenever there are some.
#pragma once

#include "isolation/ring.hpp"
#include "isolation/wire.hpp"
#include "loop/loop.hpp"
#include "os/doorbell.hpp"

namespace bulkhead {

inline constexpr std::string_view overwritten_rings =
    "the memory that it shares with the host has been overwritten";

// How long each side keeps the memory that large messages have taken.
inline constexpr std::uint32_t spare_memory_kept_ms = 1000;

class RingInbox final : MemorySource {
public:
  // `turn` is put in `queue` when bytes have come, and when the doorbell has rung.
  RingInbox(Loop& loop, os::Doorbell& doorbell, Ring ring, RunQueue& queue, Task& turn);

  // Moves some bytes to `frames`, and gives their count. Throws as Frame does.
  std::size_t read_into(FrameReader& frames);

  // Where it has got to, for whoever goes on without a loop.
  [[nodiscard]] RingReader position() const { return ring_; }

  // Something has been sent, so an answer may follow soon.
  void expect_answer() { loop_.keep_looking_at(*this); }

  // The other side has closed its doorbell. The ring may still hold what it sent before.
  [[nodiscard]] bool is_closed() const { return closed_; }

private:
  bool look() override;
  void set_asleep(bool asleep) override;
  void answer_doorbell();

  Loop& loop_;
  os::Doorbell& doorbell_;
  RingReader ring_;
  RunQueue& queue_;
  Task& turn_;
  FunctionTask rung_{[this] { answer_doorbell(); }};
  std::optional<Error> fault_;
  bool closed_ = false;
};

// Takes the next bytes out of a ring. Throws as Frame does.
std::size_t read_ring(RingReader& ring, FrameReader& frames);

} // namespace bulkhead
