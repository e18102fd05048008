#include "os/posix/warden/process_tree.hpp"

#include <fcntl.h>

#include <array>
#include <charconv>
#include <set>

#include "os/posix/descriptor.hpp"
#include "os/posix/directory_stream.hpp"

namespace bulkhead::os {
namespace {

// The maps of a process with as many mappings as Linux allows by default have less.
constexpr std::size_t largest_proc_file = std::size_t{16} << 20U;

void add_children(pid_t process, pid_t thread, std::vector<TreeMember>& tree,
                  std::set<pid_t>& seen) {
  const std::string list = read_proc_file("/proc/" + std::to_string(process) + "/task/" +
                                          std::to_string(thread) + "/children");
  const char* const end = list.data() + list.size();
  for (const char* at = list.data(); at < end && tree.size() < most_processes_in_tree; ++at) {
    pid_t child = 0;
    at = std::from_chars(at, end, child).ptr;
    if (child > 0 && seen.insert(child).second) {
      tree.push_back({child, thread, at + 1 >= end});
    }
  }
}

void add_descendants(std::vector<TreeMember>& tree, std::set<pid_t>& seen) {
  for (std::size_t index = 0; index < tree.size(); ++index) {
    const pid_t process = tree[index].process;
    for (const int thread : numbers_in("/proc/" + std::to_string(process) + "/task")) {
      tree[index].latest_thread = thread;
      add_children(process, thread, tree, seen);
    }
  }
}

} // namespace

std::string read_proc_file(const std::string& path) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 4096> piece{};
  for (ssize_t size = 0; file && text.size() < largest_proc_file &&
                         (size = ::read(file.get(), piece.data(), piece.size())) > 0;) {
    text.append(piece.data(), size);
  }
  return text;
}

std::vector<int> numbers_in(const std::string& directory) {
  DirectoryStream names(directory.c_str());
  std::vector<int> numbers;
  while (const dirent* const entry = names.next()) {
    const std::string_view name(entry->d_name);
    if (int number = 0; std::from_chars(name.begin(), name.end(), number).ptr == name.end()) {
      numbers.push_back(number);
    }
  }
  return numbers;
}

std::string_view ProcessStatus::text(std::string_view name) const {
  const std::size_t line = text_.find("\n" + std::string(name) + ":");
  const std::size_t start =
      line == std::string::npos ? line : text_.find_first_not_of(" \t", line + name.size() + 2);
  return start == std::string::npos
             ? std::string_view()
             : std::string_view(text_).substr(start, text_.find('\n', start) - start);
}

std::uint64_t ProcessStatus::number(std::string_view name, int base) const {
  const std::string_view value = text(name);
  std::uint64_t found = 0;
  std::from_chars(value.begin(), value.end(), found, base);
  return found;
}

std::string TreeMember::proc() const {
  const std::string first = "/proc/" + std::to_string(process) + "/";
  char letter = 0;
  const bool has_ended = latest_thread != process && latest_thread != 0 &&
                         ::readlink((first + "cwd").c_str(), &letter, 1) < 0 && errno == ENOENT;
  return has_ended ? "/proc/" + std::to_string(latest_thread) + "/" : first;
}

// The warden's first thread forks the plugin's process, and the kernel gives it the orphans.
std::vector<TreeMember> process_tree() {
  std::vector<TreeMember> tree;
  std::set<pid_t> seen;
  add_children(::getpid(), ::getpid(), tree, seen);
  add_descendants(tree, seen);
  return tree;
}

std::vector<TreeMember> processes_below(pid_t root) {
  std::vector<TreeMember> tree{{root, 0, false}};
  std::set<pid_t> seen;
  add_descendants(tree, seen);
  tree.erase(tree.begin());
  return tree;
}

bool is_in_tree(pid_t process) {
  for (std::size_t depth = 0; process > 1 && depth < most_processes_in_tree; ++depth) {
    process = static_cast<pid_t>(ProcessStatus(process).number("PPid"));
    if (process == ::getpid()) {
      return true;
    }
  }
  return false;
}

} // namespace bulkhead::os
