// The functions of sandbox.hpp that a host needs too.
#include <fcntl.h>

#include <climits>

#include "os/location.hpp"
#include "os/posix/kernel.hpp"
#include "os/posix/sandbox/landlock.hpp"
#include "os/posix/spare_descriptors.hpp"
#include "os/sandbox.hpp"
#include "os/thread.hpp"

namespace bulkhead::os {

std::string real_path(const std::string& path, std::vector<std::string>* steering) {
  constexpr int most_links = 40; // as in Linux
  std::string rest = path.starts_with('/') ? path : *absolute_path(path);
  std::string real = "/";
  const auto note_steering = [&] {
    if (steering != nullptr) {
      steering->push_back(real);
    }
  };
  for (int links = 0; !rest.empty();) {
    const std::string part = rest.substr(0, rest.find('/'));
    rest.erase(0, part.size() + 1);
    if (part == "..") {
      real = parent_directory(real);
      note_steering();
    } else if (!part.empty() && part != ".") {
      std::string next = real == "/" ? real : real + "/";
      next += part;
      char target[PATH_MAX];
      const long size = kernel(SYS_readlinkat, AT_FDCWD, next.c_str(), &target[0], sizeof target);
      if (size <= 0 || ++links > most_links) {
        real = next;
        continue;
      }
      note_steering();
      rest.insert(0, std::string(target, size) + "/");
      real = target[0] == '/' ? "/" : real;
    }
  }
  return real;
}

// A thread cannot take back what it has given up, so each piece of work gets a new one.
Result<void> run_within(const FileRights& rights, const std::function<Result<void>()>& work) {
  if (landlock::version() == 0) {
    return work();
  }
  const auto confine_this_thread = [&] {
    landlock::Ruleset rules(0, false);
    for (const std::string& path : rights.read) {
      rules.allow_path(path, landlock::reading);
    }
    for (const std::string& path : rights.write) {
      rules.allow_path(path, landlock::writing);
    }
    SpareDescriptors::refuse_magic_links_on_this_thread(); // Landlock has no say over a memfd or a
                                                           // pipe
    return rules.enforce();
  };
  Result<void> result;
  Result<std::thread> thread = start_thread("bh-confined", [&] {
    try {
      result = confine_this_thread();
      result = result ? work() : result;
    } catch (...) {
      result = bh::current_error();
    }
  });
  if (!thread) {
    return thread.error();
  }
  thread->join();
  return result;
}

} // namespace bulkhead::os
