#include "os/posix/broker/descriptor_source.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <chrono>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "os/posix/broker/threads.hpp"
#include "os/posix/kernel.hpp"
#include "os/posix/warden/process_tree.hpp"

namespace bulkhead::os::broker {
namespace {

constexpr std::size_t most_kept_sockets = 4096;
constexpr int sweep_interval_ms = 50;

class FetchedDescriptors final : public DescriptorSource {
public:
  Descriptor copy(const Call& call, int number) override {
    long process = kernel(SYS_pidfd_open, call.thread(), 0);
    if (process < 0) { // it takes only a process's first thread
      process = kernel(SYS_pidfd_open, call.process(), 0);
    }
    const Descriptor handle(static_cast<int>(process));
    call.confirm();
    const long fetched = handle ? kernel(SYS_pidfd_getfd, handle.get(), number, 0) : -1;
    return fetched >= 0 ? Descriptor(static_cast<int>(fetched)) : throw Failure{errno};
  }
};

// A file or a pipe is opened anew, for no more than the caller's descriptor allows.
Descriptor reopen_as_caller(const Call& call, int number) {
  const HeldFile held(call.own_path(number, ""));
  const ProcessStatus facts(call.proc() + "fdinfo/" + std::to_string(number));
  const ProcessStatus own("/proc/self/fdinfo/" + std::to_string(held.file.get()));
  call.confirm();
  const auto flags = static_cast<int>(facts.number("flags", 8));
  if (facts.number("ino") != own.number("ino") || facts.number("mnt_id") != own.number("mnt_id") ||
      (flags & O_PATH) != 0) {
    throw Failure{EBADF};
  }
  Descriptor file(::open(held.fixed_path().c_str(),
                         (flags & (O_ACCMODE | O_APPEND)) | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  if (!file || ::fcntl(file.get(), F_SETFL, flags & (O_APPEND | O_NONBLOCK)) != 0) {
    throw Failure{errno};
  }
  ::lseek(file.get(), static_cast<off_t>(facts.number("pos")), SEEK_SET);
  return file;
}

class KeptSockets final : public DescriptorSource {
public:
  KeptSockets(bool for_sending, int channel)
      : for_sending_(for_sending), channel_(::fcntl(channel, F_DUPFD_CLOEXEC, 0)) {}

  Descriptor copy(const Call& call, int number) override {
    const ino_t socket = socket_at(call.own_path(number, ""));
    if (socket == 0) {
      return reopen_as_caller(call, number);
    }
    const std::lock_guard lock(mutex_);
    const auto found = kept_.find(socket);
    const int own = found != kept_.end()            ? found->second.get()
                    : socket == socket_of(channel_) ? channel_.get()
                                                    : -1;
    Descriptor copied(::fcntl(own, F_DUPFD_CLOEXEC, 0));
    return copied || own < 0 ? std::move(copied) : throw Failure{errno};
  }

  // Under the lock, so that no sweep comes before the plugin has the socket.
  int hand_over(const Call& call, Descriptor socket, bool close_on_exec) override {
    const std::lock_guard lock(mutex_);
    if (kept_.size() == most_kept_sockets) {
      drop_closed();
    }
    is_swept_ = is_swept_ || sweeper_.start([this] { sweep_while_any_is_kept(); });
    if (kept_.size() == most_kept_sockets || !is_swept_) {
      throw Failure{ENOBUFS};
    }
    const int number = call.install(socket, close_on_exec);
    const ino_t identity = socket_of(socket);
    kept_.emplace(identity, std::move(socket));
    return number;
  }

  // The peer must see its end as soon as the plugin closes it.
  void settled(const Descriptor& socket) override {
    const std::lock_guard lock(mutex_);
    if (is_done_with(socket)) {
      kept_.erase(socket_of(socket));
    }
  }

  void sweep() override {
    const std::lock_guard lock(mutex_);
    drop_closed();
  }

private:
  // One whose connection has failed may be connected again.
  [[nodiscard]] bool is_done_with(const Descriptor& socket) const {
    sockaddr_storage peer{};
    socklen_t size = sizeof peer;
    return !for_sending_ && socket_option(socket, SO_TYPE) != SOCK_DGRAM &&
           (socket_option(socket, SO_ACCEPTCONN) != 0 ||
            ::getpeername(socket.get(), reinterpret_cast<sockaddr*>(&peer), &size) == 0);
  }

  // A socket counts as closed when a second look has missed it too, since the first may have come
  // just as it went to another number or to a new child.
  void drop_closed() {
    std::set<ino_t> missing;
    std::erase_if(kept_, [&](const auto& each) { return is_done_with(each.second); });
    for (const auto& [identity, socket] : kept_) {
      missing.insert(identity);
    }
    for (int look = 0; look < 2 && !missing.empty(); ++look) {
      for (const TreeMember& member : process_tree()) {
        const std::string table = member.proc() + "fd/";
        for (const int number : numbers_in(table)) {
          missing.erase(socket_at(table + std::to_string(number)));
        }
      }
    }
    std::erase_if(kept_, [&](const auto& each) { return missing.contains(each.first); });
  }

  void sweep_while_any_is_kept() {
    for (bool goes_on = true; goes_on;) {
      std::this_thread::sleep_for(std::chrono::milliseconds(sweep_interval_ms));
      const std::lock_guard lock(mutex_);
      drop_closed();
      goes_on = is_swept_ = !kept_.empty();
    }
  }

  const bool for_sending_;
  const Descriptor channel_;
  BoundedThreads sweeper_{"bh-sweep", 2}; // one may be just ending

  std::mutex mutex_;
  std::map<ino_t, Descriptor> kept_; // guarded by mutex_
  bool is_swept_ = false;            // guarded by mutex_
};

} // namespace

std::unique_ptr<DescriptorSource> DescriptorSource::fetching() {
  return std::make_unique<FetchedDescriptors>();
}

std::unique_ptr<DescriptorSource> DescriptorSource::keeping(bool for_sending, int channel) {
  return std::make_unique<KeptSockets>(for_sending, channel);
}

int socket_option(const Descriptor& socket, int option) {
  int value = 0;
  socklen_t size = sizeof value;
  return ::getsockopt(socket.get(), SOL_SOCKET, option, &value, &size) == 0 ? value
                                                                            : throw Failure{errno};
}

bool is_blocking(const Descriptor& socket) {
  return (::fcntl(socket.get(), F_GETFL) & O_NONBLOCK) == 0;
}

ino_t socket_at(const std::string& path) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

ino_t socket_of(const Descriptor& socket) {
  struct stat status {};
  return ::fstat(socket.get(), &status) == 0 ? status.st_ino : 0;
}

} // namespace bulkhead::os::broker
