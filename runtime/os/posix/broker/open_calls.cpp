#include "os/posix/broker/open_calls.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <charconv>

#include "os/posix/broker/instances.hpp"
#include "os/posix/broker/substitute_files.hpp"
#include "os/posix/open_how.hpp"
#include "os/posix/sandbox/system_paths.hpp"
#include "os/posix/warden/process_tree.hpp"
#include "os/sandbox.hpp"

namespace bulkhead::os::broker {
namespace {

constexpr std::string_view shared_memory_directory = "/dev/shm/";
constexpr int flags_for_reading = O_DIRECTORY | O_NONBLOCK;

Descriptor open_for_reading(const std::string& path, int flags) {
  return Descriptor(static_cast<int>(
      open_without_links(path, O_RDONLY | O_NOCTTY | (flags & flags_for_reading))));
}

// A link in there, such as `cwd` or `fd/1`, is left to the kernel.
Descriptor open_in_proc(const Call& call, const std::string& path, int flags) {
  const bool is_link_to_self = path == "/proc/mounts" || path.starts_with("/proc/net/");
  const std::string below_proc = (is_link_to_self ? "self/" : "") + path.substr(6);
  std::string_view rest = below_proc;
  const std::string_view name = rest.substr(0, rest.find('/'));
  rest.remove_prefix(name.size());
  pid_t process = 0;
  if (name == "self" || name == "thread-self") {
    process = name == "self" ? call.process() : call.thread();
  } else if (std::from_chars(name.begin(), name.end(), process).ptr != name.end()) {
    return {};
  }
  if (rest.find("/..") != std::string_view::npos || !is_in_tree(process) ||
      !call.instances().allows_process(call, process)) {
    return {};
  }
  Descriptor file = open_for_reading("/proc/" + std::to_string(process).append(rest), flags);
  return is_in_tree(process) ? std::move(file) : Descriptor(); // its id may have been used again
}

Descriptor file_with(const std::string& content) {
  const Descriptor file(::memfd_create("bulkhead-substitute", MFD_CLOEXEC));
  const std::string path = "/proc/self/fd/" + std::to_string(file.get());
  return file && ::write(file.get(), content.data(), content.size()) >= 0
             ? Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC))
             : Descriptor();
}

} // namespace

// Where /dev/shm itself is granted, it is meant to be shared.
std::optional<std::string> OpenCalls::shared_memory_name(const Call& call,
                                                         const std::string& path) const {
  if (!path.starts_with(shared_memory_directory) || places_.temporary_directory < 0 ||
      path.find('/', shared_memory_directory.size()) != std::string::npos ||
      !files_.judge(PathAccess::read, path)) {
    return std::nullopt;
  }
  return call.instances().own_prefix(call) + ".shm-" + path.substr(shared_memory_directory.size());
}

Descriptor OpenCalls::open_system_file(const std::string& path, int flags) const {
  if (const std::optional<std::string> content = substitute_for(path, places_.home)) {
    const bool is_granted =
        !files_.judge(PathAccess::read, real_path(path)) || !files_.judge(PathAccess::read, path);
    return is_granted ? Descriptor() : file_with(*content);
  }
  if (!is_system_fact(path)) {
    return {};
  }
  const ResolvedPath place = ResolvedPath::of(path);
  const auto may_change = [&](const std::string& step) { return is_within(files_.writable, step); };
  return is_public_file(place.real) && !is_within(places_.secrets, place.real) &&
                 std::ranges::none_of(place.steering, may_change)
             ? open_for_reading(place.real, flags)
             : Descriptor();
}

// Not every file system has O_TMPFILE.
Descriptor OpenCalls::open_nameless(const Call& call, int flags) const {
  std::string path = "/proc/self/fd/" + std::to_string(places_.temporary_directory) + "/" +
                     call.instances().own_prefix(call) + ".XXXXXX";
  Descriptor file(::mkostemp(path.data(), (flags & O_APPEND) | O_CLOEXEC));
  if (file) {
    ::unlink(path.c_str());
  }
  return file;
}

Answer OpenCalls::open(const Call& call, const std::string& path, int flags, int mode) const {
  const bool close_on_exec = (flags & O_CLOEXEC) != 0;
  if ((flags & O_TMPFILE) == O_TMPFILE) {
    const bool is_redirected = (path == "/tmp" || path == "/var/tmp") &&
                               places_.temporary_directory >= 0 &&
                               files_.judge(PathAccess::write, path);
    return is_redirected ? call.give(open_nameless(call, flags), close_on_exec) : Answer::proceed();
  }
  if (const std::optional<std::string> name = shared_memory_name(call, path)) {
    const int kept = flags & (O_ACCMODE | O_CREAT | O_EXCL | O_TRUNC);
    return call.give(Descriptor(::openat(places_.temporary_directory, name->c_str(),
                                         kept | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, mode & 0777)),
                     close_on_exec);
  }
  if ((flags & (O_ACCMODE | O_CREAT | O_TRUNC)) != O_RDONLY) {
    return Answer::proceed();
  }
  const Descriptor file = path.starts_with("/proc/")  ? open_in_proc(call, path, flags)
                          : path.starts_with("/etc/") ? open_system_file(path, flags)
                                                      : Descriptor();
  return file ? call.give(file, close_on_exec) : Answer::proceed();
}

Answer OpenCalls::link(const Call& call, const std::string& from, const std::string& to) const {
  const std::optional<std::string> old_name = shared_memory_name(call, from);
  const std::optional<std::string> new_name = shared_memory_name(call, to);
  const int directory = places_.temporary_directory;
  return old_name && new_name
             ? Answer::of(::linkat(directory, old_name->c_str(), directory, new_name->c_str(), 0))
             : Answer::proceed();
}

Answer OpenCalls::unlink(const Call& call, const std::string& path) const {
  const std::optional<std::string> name = shared_memory_name(call, path);
  return name ? Answer::of(::unlinkat(places_.temporary_directory, name->c_str(), 0))
              : Answer::proceed();
}

} // namespace bulkhead::os::broker
