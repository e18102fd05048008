#include "fork_server.hpp"

#include <algorithm>
#include <vector>

#include "isolation/ring_inbox.hpp"
#include "send.hpp"

namespace bulkhead::helper {
namespace {

class ForkServer {
public:
  ForkServer(os::Forker& forker, os::Doorbell& doorbell) : forker_(forker), doorbell_(doorbell) {}

  // True in the new instance.
  bool fork(const Frame& frame) {
    const std::uint64_t number = frame.number(0);
    std::vector<os::SystemFile> streams = *doorbell_.take_files();
    const Result<std::uint32_t> process = forker_.fork(streams);
    if (!process) {
      send(MessageType::instance_ended, {number_field(number), error_field(process.error()),
                                         number_field(0), View(), number_field(0)});
    } else if (*process != 0) {
      children_.push_back({number, *process});
    }
    return process && *process == 0;
  }

  void end_instance(const Frame& frame) {
    const auto child = std::ranges::find(children_, frame.number(0), &Child::number);
    if (child != children_.end()) {
      frame.value(1).bool_or(false) ? forker_.interrupt_for_backtrace(child->process)
                                    : forker_.kill(child->process);
    }
  }

  void report_endings() {
    while (const std::optional<os::Forker::Ended> ended = forker_.collect()) {
      const auto child = std::ranges::find(children_, ended->process, &Child::process);
      if (child != children_.end()) {
        send(MessageType::instance_ended,
             {number_field(child->number), View(), number_field(ended->process),
              bh_integer(ended->exit.status), number_field(ended->exit.signal)});
        children_.erase(child);
      }
    }
  }

private:
  struct Child {
    std::uint64_t number; // the host's for it
    std::uint32_t process;
  };

  os::Forker& forker_;
  os::Doorbell& doorbell_;
  std::vector<Child> children_;
};

} // namespace

ForkServerEnd serve_forks(os::Forker& forker, os::Doorbell& doorbell, RingReader ring,
                          FrameReader& frames, const std::function<void(const Frame&)>& others) {
  ForkServer server(forker, doorbell);
  while (true) {
    read_ring(ring, frames);
    while (const std::optional<Frame> frame = frames.next()) {
      if (frame->type() == MessageType::end) {
        return ForkServerEnd::dismissed;
      }
      if (frame->type() == MessageType::end_instance) {
        server.end_instance(*frame);
      } else if (frame->type() != MessageType::fork) {
        others(*frame);
      } else if (server.fork(*frame)) {
        return ForkServerEnd::is_instance;
      }
    }
    server.report_endings();
    ring.state().reader_sleeps.store(1);
    if (!ring.has_bytes() && forker.wait() && !*doorbell.answer()) {
      return ForkServerEnd::dismissed;
    }
  }
}

} // namespace bulkhead::helper
