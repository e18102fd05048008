#include "os/posix/launch.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "os/error.hpp"
#include "os/location.hpp"
#include "os/posix/checked_path.hpp"
#include "os/posix/exec_child.hpp"
#include "os/posix/ownership_transfer.hpp"

namespace bulkhead::os {
namespace {

std::vector<char*> as_pointers(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (const std::string& text : texts) {
    pointers.push_back(const_cast<char*>(text.c_str()));
  }
  pointers.push_back(nullptr);
  return pointers;
}

bool is_of_type(const std::string& path, mode_t type) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 && (status.st_mode & S_IFMT) == type;
}

// As the child will see it, after it has changed its directory.
std::string from_child(const Command& command, const std::string& path) {
  return path.starts_with('/') || command.directory.empty() ? path : command.directory + "/" + path;
}

Result<std::string> find_program(const Command& command) {
  const std::string& name = command.arguments.front();
  if (name.find('/') != std::string::npos) {
    return name;
  }
  const auto set = std::ranges::find_if(
      command.environment, [](const std::string& entry) { return entry.starts_with("PATH="); });
  const char* const own = set != command.environment.end() ? set->c_str() + 5 : std::getenv("PATH");
  const std::string search = own != nullptr ? own : "/usr/local/bin:/usr/bin:/bin";
  std::string denied;
  for (std::size_t begin = 0; begin <= search.size();) {
    const std::size_t end = std::min(search.find(':', begin), search.size());
    std::string path = (end == begin ? "." : search.substr(begin, end - begin)) + "/" + name;
    if (const std::string seen = from_child(command, path); is_of_type(seen, S_IFREG)) {
      if (::access(seen.c_str(), X_OK) == 0) {
        return path;
      }
      denied = path;
    }
    begin = end + 1;
  }
  if (!denied.empty()) {
    return system_error(EACCES, "cannot run " + denied);
  }
  return Error{BH_ERROR_NOT_FOUND, "cannot run " + name + ": it is in no directory of PATH",
               "install it, or give its full path"};
}

Error explain_launch(const Command& command, const std::string& program, int failure) {
  if (!command.directory.empty() && !is_of_type(command.directory, S_IFDIR)) {
    return system_error(failure, "cannot run " + program + " in " + command.directory);
  }
  if (failure == ENOENT && is_of_type(from_child(command, program), S_IFREG)) {
    return {BH_ERROR_NOT_FOUND, "cannot run " + program + ": its interpreter was not found",
            "check its first line, also for a Windows line end"};
  }
  return system_error(failure, "cannot run " + program);
}

class Launcher : Pinned {
public:
  Launcher(const Command& command, std::span<const int> passed, LaunchTable table,
           ThreadDescriptors& ours, FailedAccess& failed)
      : command_(command), passed_(passed), table_(table), ours_(ours), failed_(failed),
        highest_(static_cast<int>(
            std::ranges::max(command.descriptors, {}, &ChildDescriptor::number).number)) {}

  int launch(Tether tether) {
    const std::string program = *find_program(command_);
    const std::vector<char*> arguments = as_pointers(command_.arguments);
    const std::vector<char*> environment = as_pointers(command_.environment);
    ExecPlan plan{.program = program.c_str(),
                  .arguments = arguments.data(),
                  .environment = environment.data(),
                  .directory = command_.directory.empty() ? nullptr : command_.directory.c_str(),
                  .closes_the_rest = !table_.is_clean,
                  .leads_group = !command_.foreground,
                  .tether = tether};
    for (const ChildDescriptor& descriptor : command_.descriptors) {
      plan.placements.push_back({source_of(descriptor), static_cast<int>(descriptor.number)});
    }
    const int id = start_program(plan);
    if (id < 0) {
      failed_ = {PathAccess::spawn, from_child(command_, program), -id};
      throw bh::Exception(explain_launch(command_, program, -id));
    }
    return id;
  }

private:
  void checked(int failure) const {
    if (failure != 0) {
      throw bh::Exception(system_error(failure, "cannot run " + command_.arguments.front()));
    }
  }

  int keep(long number) {
    checked(number < 0 ? errno : 0);
    return theirs_.numbers.emplace_back(static_cast<int>(number));
  }

  int source_of(const ChildDescriptor& descriptor) {
    if (descriptor.kind == BH_CHILD_NOTHING) {
      return table_.null > highest_ ? table_.null : -1;
    }
    int source = static_cast<int>(descriptor.source);
    if (descriptor.kind != BH_CHILD_SAME_AS) {
      source = descriptor.is_stream()                    ? make_stream(descriptor.kind)
               : descriptor.kind <= BH_CHILD_APPEND_FILE ? open_file(descriptor)
                                                         : passed_[next_passed_++];
      if (source <= highest_) { // an earlier dup2 could overwrite it
        source = keep(kernel(SYS_fcntl, source, F_DUPFD_CLOEXEC, highest_ + 1));
      }
    }
    return source;
  }

  int make_stream(bh_child_kind kind) {
    std::array<int, 2> ends{};
    const long made = kind == BH_CHILD_CHANNEL
                          ? kernel(SYS_socketpair, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, &ends)
                          : kernel(SYS_pipe2, &ends, O_CLOEXEC);
    checked(made < 0 ? errno : 0);
    const int ours = ours_.numbers.emplace_back(ends[kind == BH_CHILD_INPUT_PIPE ? 1 : 0]);
    kernel(SYS_fcntl, ours, F_SETFL, O_NONBLOCK);
    return keep(ends[kind == BH_CHILD_INPUT_PIPE ? 0 : 1]);
  }

  int open_file(const ChildDescriptor& descriptor) {
    const int flags = descriptor.kind == BH_CHILD_READ_FILE    ? O_RDONLY
                      : descriptor.kind == BH_CHILD_WRITE_FILE ? O_WRONLY | O_CREAT | O_TRUNC
                                                               : O_WRONLY | O_CREAT | O_APPEND;
    const OwnershipTransfer transfer =
        OwnershipTransfer::to_owner_of((flags & O_CREAT) != 0 ? command_.home.c_str() : nullptr);
    // Reading changes nothing, so it needs no check.
    const CheckedPath place =
        flags == O_RDONLY
            ? CheckedPath(AT_FDCWD, descriptor.path)
            : *CheckedPath::of(AT_FDCWD, descriptor.path, CheckedPath::LastLink::is_followed);
    const std::optional<std::string> to_give = transfer.file_to_give(place.start(), place.name());
    // A FIFO without a peer must not hold up every later spawn.
    const long file = kernel(SYS_openat, place.start(), place.name(),
                             flags | place.open_flags() | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666);
    if (const int failure = errno; file < 0) {
      failed_ = {flags == O_RDONLY ? PathAccess::read : PathAccess::write_beside, descriptor.path,
                 failure};
      throw bh::Exception(system_error(failure, "cannot open " + descriptor.path + " for " +
                                                    command_.arguments.front()));
    }
    kernel(SYS_fcntl, file, F_SETFL, flags & O_APPEND);
    const int kept = keep(file);
    if (to_give) {
      transfer.give_file(kept, place.start(), *to_give);
    }
    return kept;
  }

  const Command& command_;
  std::span<const int> passed_;
  std::size_t next_passed_ = 0;
  LaunchTable table_;
  ThreadDescriptors& ours_;
  FailedAccess& failed_;
  ThreadDescriptors theirs_;
  int highest_;
};

} // namespace

Result<std::string> locate(const Command& command) {
  const Result<std::string> program = find_program(command);
  if (!program) {
    return program.error();
  }
  const std::string path = from_child(command, *program);
  struct stat status {};
  const bool exists = ::stat(path.c_str(), &status) == 0;
  if (!exists || !S_ISREG(status.st_mode)) {
    const int failure = !exists ? errno : S_ISDIR(status.st_mode) ? EISDIR : EACCES;
    Error error = system_error(failure, "cannot run " + path);
    error.fix = "install it, or correct its path";
    return error;
  }
  if (::access(path.c_str(), X_OK) != 0) {
    const int failure = errno;
    Error error = system_error(failure, "cannot run " + path);
    error.fix = "make it executable, or put its interpreter before it";
    return error;
  }
  return absolute_path(path);
}

Result<int> launch(const Command& command, std::span<const int> passed, LaunchTable table,
                   Tether tether, ThreadDescriptors& ours, FailedAccess& failed) try {
  return Launcher(command, passed, table, ours, failed).launch(tether);
} catch (...) {
  return bh::current_error();
}

} // namespace bulkhead::os
