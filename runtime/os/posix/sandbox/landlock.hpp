// Landlock, the kernel's way for a thread to give up access to files and ports. The constants are
// here because Debian 12's header has only the oldest.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "base/pinned.hpp"
#include "base/result.hpp"

namespace bulkhead::os::landlock {

// These numbers are the same on x86 and Arm.
inline constexpr long call_create_ruleset = 444;
inline constexpr long call_add_rule = 445;
inline constexpr long call_restrict_self = 446;

// The first version of its ABI that can do each of these.
inline constexpr int version_with_moves = 2;
inline constexpr int version_with_truncation = 3;
inline constexpr int version_with_tcp = 4;
inline constexpr int version_with_scopes = 6;
inline constexpr int version_with_unix_sockets = 9;
inline constexpr int version_with_udp = 10;

using Rights = std::uint64_t;

inline constexpr Rights execute = 1U << 0U;
inline constexpr Rights write_file = 1U << 1U;
inline constexpr Rights read_file = 1U << 2U;
inline constexpr Rights read_directory = 1U << 3U;
inline constexpr Rights remove_directory = 1U << 4U;
inline constexpr Rights remove_file = 1U << 5U;
inline constexpr Rights make_character_device = 1U << 6U;
inline constexpr Rights make_directory = 1U << 7U;
inline constexpr Rights make_file = 1U << 8U;
inline constexpr Rights make_socket = 1U << 9U;
inline constexpr Rights make_fifo = 1U << 10U;
inline constexpr Rights make_block_device = 1U << 11U;
inline constexpr Rights make_link = 1U << 12U;
inline constexpr Rights move_between_directories = 1U << 13U;
inline constexpr Rights truncate_file = 1U << 14U;
inline constexpr Rights connect_unix_socket = 1U << 16U;

inline constexpr Rights reading = read_file | read_directory;
inline constexpr Rights writing = reading | write_file | truncate_file | remove_directory |
                                  remove_file | make_directory | make_file | make_fifo | make_link |
                                  move_between_directories;

inline constexpr Rights bind_tcp = 1U << 0U;
inline constexpr Rights connect_tcp = 1U << 1U;
inline constexpr Rights bind_udp = 1U << 2U;
inline constexpr Rights send_udp = 1U << 3U;

// 0 if the kernel has no Landlock, or it is off.
int version();

// All that it is not told to allow is refused, as far as the kernel's version goes. It makes raw
// system calls, so a thread with a descriptor table of its own may use it.
class Ruleset : Pinned {
public:
  // It leaves alone the rights to ports that are not in `port_rights`, and those to files that are
  // in `left_alone`. With `scoped`, signals and abstract Unix sockets do not reach outside.
  Ruleset(Rights port_rights, bool scoped, Rights left_alone = 0);
  ~Ruleset();

  // `path` is a real one. If it is missing, or has a link in it, nothing is allowed.
  void allow_path(const std::string& path, Rights rights);
  void allow_open_file(long file, Rights rights);
  void allow_port(std::uint16_t port, Rights rights);

  // For the calling thread, and all that it starts. It also reports any earlier failure.
  Result<void> enforce() const;

  [[nodiscard]] int descriptor() const { return static_cast<int>(descriptor_); }

private:
  void note(long result);

  Rights file_rights_;
  Rights port_rights_;
  long descriptor_ = -1;
  int failure_ = 0;
};

// From now on the calling thread can make sockets below these real paths, and touch no other file.
Result<void> allow_only_sockets_in(std::span<const std::string> directories);

} // namespace bulkhead::os::landlock
