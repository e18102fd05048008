// The doorbell is a Unix socket, on which each byte is a ring, and may carry one descriptor.
#include "os/doorbell.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "os/error.hpp"
#include "os/helper.hpp"
#include "os/posix/descriptor_channel.hpp"

namespace bulkhead::os {
namespace {

constexpr char bell_byte = '\xb7';
constexpr int futex_wait = 0; // musl has no header for these
constexpr int futex_wake = 1;
constexpr int socket_option_pass_rights = 83; // Linux 6.16; older headers lack it

// The first bytes on the socket: the id of a System V segment, or this with a memfd.
constexpr int no_segment = -1;

// Bytes with at most one descriptor.
class BellMessage : Pinned {
public:
  BellMessage(void* bytes, std::size_t size) : payload_{bytes, size} {
    header_.msg_iov = &payload_;
    header_.msg_iovlen = 1;
  }

  bool send(int socket, int descriptor) {
    if (descriptor >= 0) {
      make_room_for_descriptor();
      cmsghdr* const rights = CMSG_FIRSTHDR(&header_);
      rights->cmsg_level = SOL_SOCKET;
      rights->cmsg_type = SCM_RIGHTS;
      rights->cmsg_len = CMSG_LEN(sizeof descriptor);
      std::memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
    }
    return uninterrupted([&] { return ::sendmsg(socket, &header_, MSG_NOSIGNAL | MSG_DONTWAIT); }) >
           0;
  }

  // Without this, the kernel closes what comes, and never enters it in our table.
  void make_room_for_descriptor() {
    header_.msg_control = control_.data();
    header_.msg_controllen = CMSG_LEN(sizeof(int));
  }

  ssize_t receive(int socket, int flags) {
    const ssize_t count =
        uninterrupted([&] { return ::recvmsg(socket, &header_, flags | MSG_CMSG_CLOEXEC); });
    const cmsghdr* const rights = count > 0 ? CMSG_FIRSTHDR(&header_) : nullptr;
    if (rights != nullptr && rights->cmsg_type == SCM_RIGHTS) {
      int number = -1;
      std::memcpy(&number, CMSG_DATA(rights), sizeof number);
      received = Descriptor(number);
    }
    return count;
  }

  [[nodiscard]] bool dropped_descriptors() const { return (header_.msg_flags & MSG_CTRUNC) != 0; }

  Descriptor received;

private:
  iovec payload_;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control_{};
  msghdr header_{};
};

using SharedPages = std::shared_ptr<char>;

SharedPages map_memory_file(const Descriptor& file, std::size_t size) {
  void* const address = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (address == MAP_FAILED) {
    return nullptr;
  }
  ::madvise(address, size, MADV_NOHUGEPAGE);
  return {static_cast<char*>(address), [size](char* mapped) { ::munmap(mapped, size); }};
}

SharedPages attach_segment(int segment) {
  void* const address = ::shmat(segment, nullptr, 0);
  if (reinterpret_cast<std::intptr_t>(address) == -1) {
    return nullptr;
  }
  return {static_cast<char*>(address), [](char* attached) { ::shmdt(attached); }};
}

// A helper that has ended already is no failure here: its exit will tell why.
bool send_offer(int socket, int segment, int file) {
  return BellMessage(&segment, sizeof segment).send(socket, file) || errno == EPIPE ||
         errno == ECONNRESET;
}

SharedPages offer_memory_file(int socket, std::size_t size) {
  rlimit file_size{};
  if (::getrlimit(RLIMIT_FSIZE, &file_size) != 0 || file_size.rlim_cur < size) {
    return nullptr; // ftruncate would raise SIGXFSZ
  }
  const Descriptor file(::memfd_create("bulkhead-rings", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!file || ::ftruncate(file.get(), static_cast<off_t>(size)) != 0 ||
      ::fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    return nullptr;
  }
  const SharedPages pages = map_memory_file(file, size);
  return pages && send_offer(socket, no_segment, file.get()) ? pages : nullptr;
}

// A segment needs no descriptor, and `ulimit -f` does not apply to it. Linux lets the helper attach
// one that is marked for removal.
SharedPages offer_segment(int socket, std::size_t size) {
  const int segment = ::shmget(IPC_PRIVATE, size, IPC_CREAT | SHM_NORESERVE | 0600);
  if (segment < 0) {
    return nullptr;
  }
  const SharedPages pages = attach_segment(segment);
  ::shmctl(segment, IPC_RMID, nullptr);
  return pages && send_offer(socket, segment, -1) ? pages : nullptr;
}

class SocketDoorbell final : public Doorbell {
public:
  // The host's end has its channel from the start.
  SocketDoorbell(int socket, std::unique_ptr<Channel> channel, SharedPages pages)
      : socket_(socket), in_host_(channel != nullptr), channel_(std::move(channel)),
        pages_(std::move(pages)) {
    expect_sockets(0);
  }

  [[nodiscard]] char* memory() const override { return pages_.get(); }

  void discard(std::span<char> pages) override {
    ::madvise(pages.data(), pages.size(), MADV_REMOVE);
  }

  // If the socket is full, it has rings enough.
  void ring() override {
    uninterrupted([&] { return ::send(socket_, &bell_byte, 1, MSG_NOSIGNAL | MSG_DONTWAIT); });
  }

  void listen(Scheduler& loop, Task& rung) override {
    if (!channel_) {
      channel_ = std::make_unique<DescriptorChannel>(loop, Descriptor(socket_),
                                                     DescriptorChannel::Type::socket);
    }
    rung_ = &rung;
    channel_->await(true, false, rung);
  }

  Result<bool> answer() override {
    std::array<char, 256> bytes{};
    BellMessage message(bytes.data(), bytes.size());
    const bool expected = !in_host_ || expected_ != 0;
    if (expected) {
      message.make_room_for_descriptor();
    }
    const ssize_t count = message.receive(socket_, MSG_DONTWAIT);
    drained_ = count <= 0;
    if (count == 0 || (count < 0 && errno != EAGAIN)) {
      channel_->await(false, false, *rung_);
      return false;
    }
    if (count > 0 && std::count(bytes.begin(), bytes.begin() + count, bell_byte) != count) {
      return Error{BH_ERROR_CORRUPT, "bytes came that are no message"};
    }
    if (count > 0 && (message.received || message.dropped_descriptors())) {
      if (!expected || (message.received && message.dropped_descriptors())) {
        return Error{BH_ERROR_CORRUPT, "a descriptor came that was not asked for"};
      }
      arrived_.push_back(std::move(message.received));
      expected_ -= in_host_ ? 1 : 0;
    }
    return true;
  }

  void wait_for_room(std::atomic<std::uint32_t>& flag) override {
    ::syscall(SYS_futex, &flag, futex_wait, 1, nullptr, nullptr, 0);
  }

  void signal_room(std::atomic<std::uint32_t>& flag) override {
    if (in_host_) {
      ::syscall(SYS_futex, &flag, futex_wake, 1, nullptr, nullptr, 0);
    } else {
      ring();
    }
  }

  Result<void> send_socket(std::intptr_t socket) override {
    char byte = bell_byte;
    if (socket < 0 || !BellMessage(&byte, 1).send(socket_, static_cast<int>(socket))) {
      return system_error(socket < 0 ? EBADF : errno, "cannot pass a socket");
    }
    return {};
  }

  void expect_sockets(std::size_t count) override {
    if (in_host_) {
      arrived_.clear();
      expected_ = std::min(count, most_passed_sockets);
      // Where the kernel has this option, the helper's attempt fails, and nothing comes at all.
      const int allowed = count != 0 ? 1 : 0;
      ::setsockopt(socket_, SOL_SOCKET, socket_option_pass_rights, &allowed, sizeof allowed);
    }
  }

  Result<OwnedSocket> take_socket() override {
    drained_ = false;
    for (int reads = 0; reads < most_reads_for_a_socket && arrived_.empty() && !drained_; ++reads) {
      if (const Result<bool> open = answer(); !open) {
        return open.error();
      }
    }
    if (arrived_.empty()) {
      return Error{BH_ERROR_CORRUPT, "a message came without its socket"};
    }
    Descriptor socket = std::move(arrived_.front());
    arrived_.erase(arrived_.begin());
    if (!socket) {
      return system_error(EMFILE, "cannot take a socket");
    }
    // Not fstat, which for a file could wait for its file system.
    int type = 0;
    socklen_t size = sizeof type;
    if (::getsockopt(socket.get(), SOL_SOCKET, SO_TYPE, &type, &size) != 0) {
      return Error{BH_ERROR_CORRUPT, "a descriptor came that is no socket"};
    }
    return OwnedSocket(socket.release());
  }

private:
  static constexpr int most_reads_for_a_socket = 16;

  int socket_;
  bool in_host_;
  std::unique_ptr<Channel> channel_;
  SharedPages pages_;
  Task* rung_ = nullptr;
  bool drained_ = false;
  std::size_t expected_ = 0;
  std::vector<Descriptor> arrived_; // an empty one for each that found the table full
};

} // namespace

Result<std::unique_ptr<Doorbell>> Doorbell::offer(std::unique_ptr<Channel> channel, std::uint32_t,
                                                  std::size_t size) {
  const int socket = static_cast<int>(channel->native());
  SharedPages pages = offer_memory_file(socket, size);
  if (!pages) {
    pages = offer_segment(socket, size);
  }
  if (!pages) {
    return system_error(errno, "cannot share memory with a helper");
  }
  return std::unique_ptr<Doorbell>(
      std::make_unique<SocketDoorbell>(socket, std::move(channel), std::move(pages)));
}

Result<std::unique_ptr<Doorbell>> Doorbell::accept(std::size_t size) {
  int segment = no_segment;
  BellMessage offer(&segment, sizeof segment);
  offer.make_room_for_descriptor();
  if (offer.receive(helper_channel, 0) != sizeof segment) {
    return Error{BH_ERROR_UNAVAILABLE, "the host has gone"};
  }
  SharedPages pages =
      segment == no_segment ? map_memory_file(offer.received, size) : attach_segment(segment);
  if (!pages) {
    return system_error(errno, "cannot map the memory of a host of this release");
  }
  return std::unique_ptr<Doorbell>(
      std::make_unique<SocketDoorbell>(helper_channel, nullptr, std::move(pages)));
}

OwnedSocket::~OwnedSocket() {
  const Descriptor closed(static_cast<int>(native_));
}

Result<OwnedSocket> duplicate_socket(std::intptr_t native) {
  const int copy = ::fcntl(static_cast<int>(native), F_DUPFD_CLOEXEC, 3);
  return copy >= 0 ? Result<OwnedSocket>(OwnedSocket(copy))
                   : system_error(errno, "cannot copy a socket");
}

std::unique_ptr<Channel> adopt_socket(Scheduler& loop, OwnedSocket socket) {
  Descriptor descriptor(static_cast<int>(socket.release()));
  ::fcntl(descriptor.get(), F_SETFL, O_NONBLOCK);
  return std::make_unique<DescriptorChannel>(loop, std::move(descriptor),
                                             DescriptorChannel::Type::socket);
}

} // namespace bulkhead::os
