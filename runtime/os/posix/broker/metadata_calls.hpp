// Changes of a file's mode, owner and times. Landlock does not see them, so the broker makes them,
// and only where the plugin may write.
#pragma once

#include "os/posix/broker/call.hpp"
#include "sandbox/file_policy.hpp"

namespace bulkhead::os::broker {

class MetadataCalls {
public:
  // The arguments that name the file. Without `path` it is the descriptor `start` itself.
  struct Target {
    int start;
    std::optional<int> path = std::nullopt; // the index of the argument
    int flags = 0;                          // AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH
  };

  MetadataCalls(const FilePolicy& files, const ReportDenial& report)
      : files_(files), report_(report) {}

  // `first` is the index of the first argument that says what to set.
  Answer change_mode(Call& call, const Target& target, int first) const;
  Answer change_owner(Call& call, const Target& target, int first) const;
  Answer change_times(Call& call, const Target& target, int first) const;

  // Before Linux 6.2, Landlock does not see this either.
  Answer truncate(Call& call) const;

private:
  HeldFile approve(Call& call, const Target& target, PathAccess access = PathAccess::change) const;

  const FilePolicy& files_;
  const ReportDenial& report_;
};

} // namespace bulkhead::os::broker
