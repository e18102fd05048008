// An open socket that no loop watches, such as one on its way from one helper to the next.
#pragma once

#include <memory>
#include <utility>

#include "os/channel.hpp"

namespace bulkhead::os {

class OwnedSocket {
public:
  OwnedSocket() = default;
  explicit OwnedSocket(std::intptr_t native) : native_(native) {}
  OwnedSocket(OwnedSocket&& other) noexcept : native_(other.release()) {}
  OwnedSocket& operator=(OwnedSocket&& other) noexcept {
    OwnedSocket taken(std::move(other));
    std::swap(native_, taken.native_);
    return *this;
  }
  ~OwnedSocket();

  explicit operator bool() const { return native_ != -1; }

  // A descriptor or a SOCKET.
  [[nodiscard]] std::intptr_t native() const { return native_; }
  std::intptr_t release() { return std::exchange(native_, -1); }

private:
  std::intptr_t native_ = -1;
};

// A second way to the same socket.
Result<OwnedSocket> duplicate_socket(std::intptr_t native);

// For a listener or a connected stream.
std::unique_ptr<Channel> adopt_socket(Scheduler& loop, OwnedSocket socket);

} // namespace bulkhead::os
