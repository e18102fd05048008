// The doorbell is a Unix socket, on which each byte is a ring. It may carry a socket, or be one
// that counts the files which it carries.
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
#include <deque>
#include <vector>

#include "os/error.hpp"
#include "os/helper.hpp"
#include "os/posix/descriptor_channel.hpp"

namespace bulkhead::os {
namespace {

constexpr char bell_byte = '\xb7';
constexpr char no_files_byte = '\xc0';
constexpr std::size_t most_waiting_messages_with_files = 4;
constexpr int futex_wait = 0; // musl has no header for these
constexpr int futex_wake = 1;

// The first bytes on the socket: the id of a System V segment, or this with a memfd.
constexpr int no_segment = -1;

// Bytes with a few descriptors.
class BellMessage : Pinned {
public:
  BellMessage(void* bytes, std::size_t size) : payload_{bytes, size} {
    header_.msg_iov = &payload_;
    header_.msg_iovlen = 1;
  }

  bool send(int socket, std::span<const int> descriptors) {
    if (!descriptors.empty()) {
      header_.msg_control = control_.data();
      header_.msg_controllen = CMSG_SPACE(descriptors.size_bytes());
      cmsghdr* const rights = CMSG_FIRSTHDR(&header_);
      rights->cmsg_level = SOL_SOCKET;
      rights->cmsg_type = SCM_RIGHTS;
      rights->cmsg_len = CMSG_LEN(descriptors.size_bytes());
      std::memcpy(CMSG_DATA(rights), descriptors.data(), descriptors.size_bytes());
    }
    return uninterrupted([&] { return ::sendmsg(socket, &header_, MSG_NOSIGNAL | MSG_DONTWAIT); }) >
           0;
  }

  // A read ends with the first byte that carries descriptors.
  ssize_t receive(int socket, int flags) {
    header_.msg_control = control_.data();
    header_.msg_controllen = control_.size();
    const ssize_t count =
        uninterrupted([&] { return ::recvmsg(socket, &header_, flags | MSG_CMSG_CLOEXEC); });
    const cmsghdr* const rights = count > 0 ? CMSG_FIRSTHDR(&header_) : nullptr;
    if (rights != nullptr && rights->cmsg_type == SCM_RIGHTS) {
      std::array<int, BH_VALUE_MAX_FILES> numbers{};
      const std::size_t size = rights->cmsg_len - CMSG_LEN(0);
      std::memcpy(numbers.data(), CMSG_DATA(rights), size);
      received = std::vector<Descriptor>(numbers.begin(), numbers.begin() + size / sizeof(int));
    }
    return count;
  }

  [[nodiscard]] bool dropped_descriptors() const { return (header_.msg_flags & MSG_CTRUNC) != 0; }

  std::vector<Descriptor> received;

private:
  iovec payload_;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int) * BH_VALUE_MAX_FILES)> control_{};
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
  return BellMessage(&segment, sizeof segment).send(socket, {&file, file >= 0 ? 1U : 0U}) ||
         errno == EPIPE || errno == ECONNRESET;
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
        pages_(std::move(pages)) {}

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

  void stop_listening() override {
    static_cast<DescriptorChannel&>(*channel_).disown();
    channel_.reset();
  }

  Result<bool> answer() override {
    std::array<char, 256> bytes{};
    BellMessage message(bytes.data(), bytes.size());
    const ssize_t count = message.receive(socket_, MSG_DONTWAIT);
    drained_ = count <= 0;
    if (count < 0 && errno == EAGAIN) {
      return true;
    }
    if (count <= 0) {
      if (channel_) {
        channel_->await(false, false, *rung_);
      }
      return false;
    }
    const bool has_descriptors = !message.received.empty() || message.dropped_descriptors();
    const std::size_t files = static_cast<unsigned char>(bytes.at(count - 1) - no_files_byte);
    const bool has_files = has_descriptors && files != 0 && files <= BH_VALUE_MAX_FILES;
    if (std::count(bytes.begin(), bytes.begin() + count, bell_byte) !=
        count - (has_files ? 1 : 0)) {
      return Error{BH_ERROR_CORRUPT, "bytes came that are no message"};
    }
    if (!has_descriptors) {
      return true;
    }
    return has_files ? keep_files(message, files) : keep_socket(message);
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
    const int number = static_cast<int>(socket);
    if (socket < 0 || !BellMessage(&byte, 1).send(socket_, {&number, 1})) {
      return system_error(socket < 0 ? EBADF : errno, "cannot pass a socket");
    }
    return {};
  }

  void expect_sockets(std::size_t count) override {
    if (in_host_) {
      arrived_.clear();
      expected_ = std::min(count, most_passed_sockets);
    }
  }

  Result<OwnedSocket> take_socket() override {
    if (Result<void> come = read_until_one_is_in(arrived_, "socket"); !come) {
      return come.error();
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

  Result<void> send_files(std::span<const std::intptr_t> files) override {
    char byte = static_cast<char>(no_files_byte + files.size());
    std::array<int, BH_VALUE_MAX_FILES> numbers{};
    std::ranges::transform(files, numbers.begin(),
                           [](std::intptr_t file) { return static_cast<int>(file); });
    return BellMessage(&byte, 1).send(socket_, std::span(numbers).first(files.size()))
               ? Result<void>()
               : system_error(errno, "cannot pass a file to another process");
  }

  Result<std::vector<SystemFile>> take_files() override {
    if (Result<void> come = read_until_one_is_in(files_, "files"); !come) {
      return come.error();
    }
    std::vector<SystemFile> files = std::move(files_.front());
    files_.pop_front();
    return files;
  }

private:
  static constexpr int most_reads_for_a_socket = 16;

  template <class Queue> Result<void> read_until_one_is_in(const Queue& queue, const char* what) {
    drained_ = false;
    for (int reads = 0; reads < most_reads_for_a_socket && queue.empty() && !drained_; ++reads) {
      if (const Result<bool> open = answer(); !open) {
        return open.error();
      }
    }
    if (queue.empty()) {
      return Error{BH_ERROR_CORRUPT, std::string("a message came without its ") + what};
    }
    return {};
  }

  Result<bool> keep_socket(BellMessage& message) {
    if ((in_host_ && expected_ == 0) ||
        message.received.size() + (message.dropped_descriptors() ? 1 : 0) > 1) {
      return unasked_descriptor();
    }
    arrived_.push_back(message.received.empty() ? Descriptor() : std::move(message.received[0]));
    expected_ -= in_host_ ? 1 : 0;
    return true;
  }

  Result<bool> keep_files(BellMessage& message, std::size_t count) {
    if (message.received.size() > count ||
        (in_host_ && files_.size() == most_waiting_messages_with_files)) {
      return unasked_descriptor();
    }
    std::vector<SystemFile>& files = files_.emplace_back(count);
    for (std::size_t index = 0; index < message.received.size(); ++index) {
      files[index] = SystemFile::adopt(message.received[index].release());
    }
    return true;
  }

  static Error unasked_descriptor() {
    return {BH_ERROR_CORRUPT, "a descriptor came that was not asked for"};
  }

  int socket_;
  bool in_host_;
  std::unique_ptr<Channel> channel_;
  SharedPages pages_;
  Task* rung_ = nullptr;
  bool drained_ = false;
  std::size_t expected_ = 0;
  std::vector<Descriptor> arrived_; // an empty one for each that found the table full
  std::deque<std::vector<SystemFile>> files_;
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
  if (offer.receive(helper_channel, 0) != sizeof segment ||
      (segment == no_segment && offer.received.empty())) {
    return Error{BH_ERROR_UNAVAILABLE, "the host has gone"};
  }
  SharedPages pages =
      segment == no_segment ? map_memory_file(offer.received[0], size) : attach_segment(segment);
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
