// What /proc tells a warden about the processes below it. Orphans become the warden's children, so
// none can leave this tree. Each answer is of one moment, and a process may be gone by the next.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace bulkhead::os {

inline constexpr std::size_t most_processes_in_tree = 4096;

// Empty if it cannot be read.
std::string read_proc_file(const std::string& path);

// The names in a directory that are numbers.
std::vector<int> numbers_in(const std::string& directory);

// A file with a "Name: value" on each line.
class ProcessStatus {
public:
  explicit ProcessStatus(const std::string& path) : text_("\n" + read_proc_file(path)) {}
  explicit ProcessStatus(pid_t thread)
      : ProcessStatus("/proc/" + std::to_string(thread) + "/status") {}

  // Empty, or 0, if there is no such line.
  [[nodiscard]] std::string_view text(std::string_view name) const;
  [[nodiscard]] std::uint64_t number(std::string_view name, int base = 10) const;

private:
  std::string text_;
};

struct TreeMember {
  pid_t process;
  pid_t parent_thread;
  bool is_latest_child; // of that thread
  pid_t latest_thread = 0;

  // Its directory in /proc, with a final slash. That of a process is empty once its first thread
  // has ended, so it may be another thread's.
  [[nodiscard]] std::string proc() const;
};

// Parents come before their children. It stops at `most_processes_in_tree`.
std::vector<TreeMember> process_tree();

// The same below any process, whichever of its threads has started them.
std::vector<TreeMember> processes_below(pid_t root);

bool is_in_tree(pid_t process);

} // namespace bulkhead::os
