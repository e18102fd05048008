// Children are started by a thread whose descriptor table is nearly empty. So there is nothing to
// leak and nothing to copy. Descriptors travel between the two tables through a socket.
#include <fcntl.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <deque>

#include "os/error.hpp"
#include "os/posix/child_process.hpp"
#include "os/posix/descriptor_channel.hpp"
#include "os/posix/launch.hpp"
#include "os/posix/private_thread.hpp"
#include "os/posix/tether.hpp"

namespace bulkhead::os {
namespace {

constexpr std::uint32_t full_table_retry_ms = 20;
constexpr std::uint64_t full_table_wait_ns = 1000 * ns_per_ms; // for each, from when it was asked

// One message of one byte, with descriptors.
class DescriptorMessage : Pinned {
public:
  DescriptorMessage() {
    header_.msg_iov = &payload_;
    header_.msg_iovlen = 1;
  }

  bool send(int socket, std::span<const int> descriptors, int flags) {
    if (!descriptors.empty()) {
      header_.msg_control = control_.data();
      header_.msg_controllen = CMSG_SPACE(descriptors.size_bytes());
      cmsghdr* const rights = CMSG_FIRSTHDR(&header_);
      rights->cmsg_level = SOL_SOCKET;
      rights->cmsg_type = SCM_RIGHTS;
      rights->cmsg_len = CMSG_LEN(descriptors.size_bytes());
      std::memcpy(CMSG_DATA(rights), descriptors.data(), descriptors.size_bytes());
    }
    return kernel(SYS_sendmsg, socket, &header_, flags | MSG_NOSIGNAL) > 0;
  }

  bool receive(int socket, std::vector<int>& descriptors, int flags) {
    header_.msg_control = control_.data();
    header_.msg_controllen = control_.size();
    if (kernel(SYS_recvmsg, socket, &header_, flags | MSG_DONTWAIT | MSG_CMSG_CLOEXEC) <= 0) {
      return false;
    }
    if (const cmsghdr* const rights = CMSG_FIRSTHDR(&header_)) {
      descriptors.resize((rights->cmsg_len - CMSG_LEN(0)) / sizeof(int));
      std::memcpy(descriptors.data(), CMSG_DATA(rights), descriptors.size() * sizeof(int));
    }
    return true;
  }

  // Whether descriptors were dropped, because the receiver's table was full.
  [[nodiscard]] bool cut_short() const { return (header_.msg_flags & MSG_CTRUNC) != 0; }

private:
  char byte_ = 0;
  iovec payload_{&byte_, 1};
  alignas(
      cmsghdr) std::array<char, CMSG_SPACE(sizeof(int) * (BH_CHILD_DESCRIPTORS + 1))> control_{};
  msghdr header_{};
};

class ThreadSpawner final : public Spawner, Task {
public:
  ThreadSpawner(Scheduler& loop, Descriptor near, Descriptor far)
      : loop_(loop), near_(std::move(near)), far_(std::move(far)), far_number_(far_.get()),
        readiness_(loop, near_.get()) {}

  ~ThreadSpawner() override {
    thread_.reset();
    if (far_) { // else they were in the thread's own table, which has gone with it
      tethers_.close_all();
    }
  }

  Result<void> open() {
    auto thread = PrivateThread::start("bulkhead-spawn", std::array{far_number_});
    if (!thread) {
      return thread.error();
    }
    thread_ = std::move(*thread);
    if (!thread_->shared_because()) {
      far_ = {};
      // A new process gets a table as long as the highest number in use.
      thread_->run([this] {
        if (const long low = kernel(SYS_fcntl, far_number_, F_DUPFD_CLOEXEC, 3); low >= 0) {
          kernel_once(SYS_close, std::exchange(far_number_, static_cast<int>(low)));
        }
      });
    }
    readiness_.await(true, false, *this);
    return {};
  }

  [[nodiscard]] std::uint32_t descriptors() const override {
    return far_ ? 2 + tether_descriptors_ : 1;
  }

  void spawn(Command command, Done done) override {
    std::vector<int> passed;
    for (const ChildDescriptor& descriptor : command.descriptors) {
      if (descriptor.kind >= BH_CHILD_STANDARD) {
        passed.push_back(descriptor.source <= INT32_MAX ? static_cast<int>(descriptor.source) : -1);
      }
    }
    auto tether_user = command.dies_with_host && !are_children_left_to_warden()
                           ? std::make_shared<char>()
                           : nullptr;
    PendingSpawn& pending = pending_.emplace_back(std::move(command), std::move(done));
    pending.tether_user = std::move(tether_user);
    pending.give_up_ns = loop_.timers().now_ns() + full_table_wait_ns;
    if (!passed.empty() && !DescriptorMessage().send(near_.get(), passed, MSG_DONTWAIT)) {
      const int failure = errno;
      pending.id =
          system_error(failure, "cannot pass descriptors to " + pending.command.arguments[0]);
    }
    thread_->post([this, &pending, count = passed.size()] { launch_on_thread(pending, count); });
  }

private:
  struct PendingSpawn {
    PendingSpawn(Command given, Done callback)
        : command(std::move(given)), done(std::move(callback)) {}

    Command command;
    Done done;
    std::shared_ptr<const void> tether_user; // null for a child without a tether
    std::uint64_t give_up_ns = 0;
    Result<int> id = 0;
    FailedAccess failed;
    std::atomic<bool> attempted = false; // the socket orders the threads too, which TSan cannot see
  };

  // [the thread]
  Result<Tether> tether_for(const PendingSpawn& pending) try {
    if (!pending.tether_user) {
      return no_tether;
    }
    Result<Tether> tether = tethers_.take(pending.tether_user, !far_);
    tether_descriptors_ = static_cast<std::uint32_t>(tethers_.descriptors());
    return tether;
  } catch (const std::bad_alloc&) {
    return Error{BH_ERROR_MEMORY};
  }

  // [the thread]
  void launch_on_thread(PendingSpawn& pending, std::size_t passed_count) {
    ThreadDescriptors ours;
    if (pending.id) {
      ThreadDescriptors passed;
      if (passed_count != 0) {
        DescriptorMessage().receive(far_number_, passed.numbers, 0);
      }
      const Result<Tether> tether =
          passed.numbers.size() == passed_count
              ? tether_for(pending)
              : system_error(EMFILE, "cannot run " + pending.command.arguments[0]);
      pending.id = tether ? launch(pending.command, passed.numbers, {!far_, null_}, *tether, ours,
                                   pending.failed)
                          : tether.error();
    }
    if (const long pidfd = pending.id ? kernel(SYS_pidfd_open, *pending.id, 0) : -1; pidfd >= 0) {
      ours.numbers.push_back(static_cast<int>(pidfd));
    }
    pending.attempted.store(true, std::memory_order_release);
    // The kernel refuses descriptors when too many are in flight. The loop must get a message even
    // then.
    if (!DescriptorMessage().send(far_number_, ours.numbers, 0)) {
      DescriptorMessage().send(far_number_, {}, 0);
    }
    open_next_null();
  }

  // Now, while nobody waits for it. [the thread]
  void open_next_null() {
    if (null_ >= 0) {
      kernel_once(SYS_close, null_);
    }
    null_ =
        far_ ? -1 : static_cast<int>(kernel(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR | O_CLOEXEC));
  }

  void run() override {
    // MSG_PEEK first: descriptors for which our table has no room would be lost with the message.
    DescriptorMessage message;
    std::vector<int> numbers;
    const bool arrived = message.receive(near_.get(), numbers, MSG_PEEK);
    std::vector<Descriptor> received(numbers.begin(), numbers.end());
    const bool postponed =
        arrived && message.cut_short() && loop_.timers().now_ns() < pending_.front().give_up_ns;
    readiness_.await(!postponed, false, *this);
    if (postponed) {
      retry_.start(full_table_retry_ms);
    }
    if (postponed || !arrived || !pending_.front().attempted.load(std::memory_order_acquire)) {
      return;
    }
    char byte = 0;
    kernel(SYS_read, near_.get(), &byte, 1);
    PendingSpawn& pending = pending_.front();
    errno = pending.failed.code;
    note_denial(pending.failed.access, pending.failed.path);
    Done done = std::move(pending.done);
    std::unique_ptr<Process> useless;
    Result<Spawned> spawned =
        pending.id ? assemble(pending, received, useless) : pending.id.error();
    pending_.pop_front();
    if (useless) {
      return abandon(std::move(useless),
                     [done = std::move(done), error = spawned.error()] { done(error); });
    }
    done(std::move(spawned));
  }

  // If the child's pipes are lost, it goes to `useless`.
  Result<Spawned> assemble(const PendingSpawn& pending, std::vector<Descriptor>& received,
                           std::unique_ptr<Process>& useless) {
    const auto& wanted = pending.command.descriptors;
    const auto count =
        static_cast<std::size_t>(std::ranges::count_if(wanted, &ChildDescriptor::is_stream));
    Descriptor pidfd = received.size() > count ? std::move(received.back()) : Descriptor();
    Spawned spawned{watch_child(loop_, *pending.id, std::move(pidfd), !pending.command.foreground,
                                pending.tether_user),
                    {}};
    if (received.size() < count) {
      useless = std::move(spawned.process);
      return system_error(EMFILE, "cannot take the pipes of " + pending.command.arguments[0]);
    }
    for (const ChildDescriptor& descriptor : wanted) {
      if (descriptor.is_stream()) {
        using Type = DescriptorChannel::Type;
        spawned.streams.push_back(std::make_unique<DescriptorChannel>(
            loop_, std::move(received[spawned.streams.size()]),
            descriptor.kind == BH_CHILD_CHANNEL ? Type::socket : Type::pipe));
      }
    }
    return spawned;
  }

  // The failure is reported only once the child is gone, so that a stop leaves none behind.
  void abandon(std::unique_ptr<Process> process, std::function<void()> report) {
    Process* const killed = abandoned_.emplace_back(std::move(process)).get();
    killed->signal(BH_SIGNAL_KILL);
    killed->await_end([this, killed, report = std::move(report)](const bh_exit&) {
      std::erase_if(abandoned_, [killed](const auto& each) { return each.get() == killed; });
      report();
    });
  }

  Scheduler& loop_;
  Descriptor near_;
  Descriptor far_; // only if the thread has no table of its own
  int far_number_;
  int null_ = -1; // only in a table of the thread's own, with which it goes
  Readiness readiness_;
  Timer retry_{loop_.timers(), [this] { loop_.defer(*this); }};
  std::deque<PendingSpawn> pending_;
  std::vector<std::unique_ptr<Process>> abandoned_;
  Tethers tethers_;
  std::atomic<std::uint32_t> tether_descriptors_ = 0;
  std::unique_ptr<PrivateThread> thread_;
};

} // namespace

Result<std::unique_ptr<Spawner>> Spawner::create(Scheduler& loop) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return system_error(errno, "cannot prepare to start processes");
  }
  auto spawner = std::make_unique<ThreadSpawner>(loop, Descriptor(ends[0]), Descriptor(ends[1]));
  if (const Result<void> opened = spawner->open(); !opened) {
    return opened.error();
  }
  return std::unique_ptr<Spawner>(std::move(spawner));
}

} // namespace bulkhead::os
