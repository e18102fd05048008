// What a plugin could do to others with a descriptor that it has, and that is not only its own.
#pragma once

#include "os/posix/broker/descriptor_source.hpp"
#include "sandbox/file_policy.hpp"

namespace bulkhead::os::broker {

class DescriptorCalls {
public:
  DescriptorCalls(const FilePolicy& files, DescriptorSource& source, const ReportDenial& report)
      : files_(files), source_(source), report_(report) {}

  // `flock` and the locks of `fcntl`: only on a file that it could open itself, and so not on one
  // that it was lent.
  Answer lock(Call& call) const;

  // SO_LINGER: it may have a socket reset when it is closed, but may not make the closer wait.
  Answer set_linger(Call& call) const;

private:
  void check_lockable(const std::string& path_of_descriptor) const;

  const FilePolicy& files_;
  DescriptorSource& source_;
  const ReportDenial& report_;
};

} // namespace bulkhead::os::broker
