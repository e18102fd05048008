// Connections between two processes of one machine, found by a path: a Unix socket, or on Windows
// a named pipe and an empty file that names it. They need no loop, and take no descriptor from the
// process's table on the side that listens.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <thread>

#include "base/pinned.hpp"
#include "base/result.hpp"

namespace bulkhead::os {

class LocalConnection : Pinned {
public:
  // BH_ERROR_NOT_FOUND if nobody listens at `path`, which may have any length. BH_ERROR_BUSY if the
  // listener's queue is full. BH_ERROR_CONFLICT for root, if a user has made `path` lead to a
  // socket that is not that user's.
  static Result<std::unique_ptr<LocalConnection>> connect(const std::string& path);

  virtual ~LocalConnection() = default;

  // Neither waits. Each gives a count of bytes, which may be 0, or nothing once the peer has gone.
  virtual std::optional<std::size_t> read(std::span<char> buffer) = 0;
  virtual std::optional<std::size_t> write(std::string_view bytes) = 0;

  // Whether closing now would lose bytes that `write` has taken.
  virtual bool is_writing() = 0;

  // Until a read, or if `to_write` a write, may succeed.
  virtual void wait(bool to_write, std::uint32_t timeout_ms) = 0;

  // Whether the client is the listener's user, or root. Either end may ask. It goes by the kernel's
  // record of the peer, not by anything that it has sent.
  [[nodiscard]] virtual bool client_is_entitled() const = 0;

protected:
  LocalConnection() = default;
};

// `listen`, `accept`, `wait` and the connections work only inside `run` and `start_thread`.
class LocalListener : Pinned {
public:
  // Windows waits for at most 64 objects, and a connection has two.
  static constexpr std::size_t most_connections = 24;

  struct Interest {
    LocalConnection* connection;
    bool to_write;
  };

  // `wake_descriptor` stays usable on its threads, so that they can wake a loop.
  static Result<std::unique_ptr<LocalListener>> create(int wake_descriptor);

  virtual ~LocalListener() = default;

  // Waits until the function has run.
  virtual void run(const std::function<void()>& function) = 0;
  virtual Result<std::thread> start_thread(std::function<void()> body) = 0;

  // Makes `path`, and stops listening at any earlier one. The caller removes it.
  virtual Result<void> listen(const std::string& path) = 0;

  // Null if nobody waits.
  virtual std::unique_ptr<LocalConnection> accept() = 0;

  // Until a connection is ready, `wake` is called, or if `to_accept` someone connects.
  virtual void wait(std::span<const Interest> interests, bool to_accept,
                    std::uint32_t timeout_ms) = 0;

  // [any thread]
  virtual void wake() = 0;

  // How many of the process's descriptors it holds after all, for lack of a table of its own.
  [[nodiscard]] virtual std::uint32_t shared_descriptors() const = 0;

protected:
  LocalListener() = default;
};

} // namespace bulkhead::os
