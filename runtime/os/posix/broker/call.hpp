// A system call of the plugin's that the kernel has handed to the broker. The caller waits
// meanwhile, but its other threads do not: they can change its memory and its descriptors at any
// moment. So each function here gives a copy, and only that copy is checked and used.
#pragma once

#include <linux/seccomp.h>
#include <sys/types.h>

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <functional>
#include <string>
#include <string_view>

#include "base/pinned.hpp"
#include "os/posix/descriptor.hpp"

namespace bulkhead::os::broker {

// Thrown where the call cannot go on. It then fails with that errno.
struct Failure {
  int code;
};

struct Answer {
  enum class Kind : std::uint8_t { result, proceed, sent };

  Kind kind = Kind::result;
  long result = 0; // or a negated errno

  static Answer error(int code) { return {Kind::result, -code}; }

  // As the C library gives it: -1 with errno for a failure.
  static Answer of(long returned) { return returned < 0 ? error(errno) : Answer{{}, returned}; }

  // The kernel does the call itself, with whatever its arguments point to by then. So this is only
  // for a call that would be safe without the broker.
  static Answer proceed() { return {Kind::proceed}; }
};

struct Instances;

class Call : Pinned {
public:
  // `may_wait` is false if no other thread is left to take the next call.
  Call(int listener, const seccomp_notif& notice, bool may_wait, const Instances& instances)
      : listener_(listener), notice_(notice), may_wait_(may_wait), instances_(instances) {}

  // The processes that the caller shares its sandbox with.
  [[nodiscard]] const Instances& instances() const { return instances_; }

  [[nodiscard]] long number() const { return notice_.data.nr; }
  [[nodiscard]] std::uint64_t argument(int index) const { return notice_.data.args[index]; }
  [[nodiscard]] int integer(int index) const { return static_cast<int>(argument(index)); }
  [[nodiscard]] bool may_wait() const { return may_wait_; }

  [[nodiscard]] pid_t thread() const { return static_cast<pid_t>(notice_.pid); }
  [[nodiscard]] pid_t process() const;

  // The caller's directory in /proc, with a final slash.
  [[nodiscard]] std::string proc() const { return "/proc/" + std::to_string(thread()) + "/"; }

  // Throws unless the caller still waits. Then its id has named no other thread so far.
  void confirm() const;

  std::string read(std::uint64_t address, std::size_t size);
  std::string text(int index); // a path or a name, of less than PATH_MAX bytes
  void write(std::uint64_t address, std::string_view bytes);

  template <class Plain> Plain read_as(std::uint64_t address) {
    Plain copy{};
    std::memcpy(&copy, read(address, sizeof copy).data(), sizeof copy);
    return copy;
  }
  template <class Plain> void write_as(std::uint64_t address, const Plain& value) {
    write(address, {reinterpret_cast<const char*>(&value), sizeof value});
  }

  // A path that leads the broker where `path`, from the descriptor `start`, leads the caller. An
  // empty one stands for `start` itself.
  [[nodiscard]] std::string own_path(int start, const std::string& path) const;

  // Makes `file` a new descriptor of the caller's, and that the call's result.
  [[nodiscard]] Answer give(const Descriptor& file, bool close_on_exec) const;

  // The same without an answer, and in place of the descriptor `number` unless that is negative.
  int install(const Descriptor& file, bool close_on_exec, int number = -1) const;

  // For a socket that the broker shares with the caller. Repeats `attempt`, which must not block,
  // for as long as the caller's own call would have waited.
  Answer wait_as_caller(const Descriptor& socket, short events, bool waits,
                        const std::function<long()>& attempt) const;

  void send(Answer answer) const;

private:
  int memory();
  [[nodiscard]] bool has_signal_to_handle() const;

  int listener_;
  seccomp_notif notice_;
  bool may_wait_;
  const Instances& instances_;
  Descriptor memory_;
};

// What a path leads to, held so that it cannot be swapped between a check and its use.
struct HeldFile {
  // `flags` may be O_NOFOLLOW. Throws Failure.
  explicit HeldFile(const std::string& path, int flags = 0);

  // Both lead to the file. Only the first one keeps doing so.
  [[nodiscard]] std::string fixed_path() const;
  [[nodiscard]] std::string real_path() const;

  [[nodiscard]] mode_t type() const;

  Descriptor file;
};

} // namespace bulkhead::os::broker
