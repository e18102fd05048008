// Opens the files that a plugin has without a grant, and that no rule of Landlock's can name:
//
// - the /proc/self of a child, which did not exist when the rules were made;
// - a file of the system that has been replaced since then, or that has a substitute;
// - shared memory and semaphores, which lie in its own temporary directory in place of /dev/shm;
// - a nameless file in /tmp, which is where `tmpfile` looks, whatever TMPDIR says.
//
// Any other call proceeds, and Landlock decides on it.
#pragma once

#include "os/posix/broker/call.hpp"
#include "sandbox/file_policy.hpp"

namespace bulkhead::os::broker {

class OpenCalls {
public:
  struct Places {
    int temporary_directory; // negative if there is none
    std::string home;
    std::vector<std::string> secrets;
  };

  OpenCalls(const FilePolicy& files, Places places) : files_(files), places_(std::move(places)) {}

  [[nodiscard]] Answer open(const Call& call, const std::string& path, int flags, int mode) const;
  [[nodiscard]] Answer link(const Call& call, const std::string& from, const std::string& to) const;
  [[nodiscard]] Answer unlink(const Call& call, const std::string& path) const;

private:
  [[nodiscard]] std::optional<std::string> shared_memory_name(const Call& call,
                                                              const std::string& path) const;
  [[nodiscard]] Descriptor open_system_file(const std::string& path, int flags) const;
  [[nodiscard]] Descriptor open_nameless(const Call& call, int flags) const;

  const FilePolicy& files_;
  Places places_;
};

} // namespace bulkhead::os::broker
