// For `explain: true`. Landlock tells nobody what it refuses, so this works out beforehand whether
// it will. It only reports: each call then proceeds, and Landlock decides.
#pragma once

#include <map>

#include "os/posix/broker/call.hpp"
#include "sandbox/file_policy.hpp"

namespace bulkhead::os::broker {

class Explainer {
public:
  Explainer(const FilePolicy& files, const ReportDenial& report);

  // A call that would fail anyway, as for a file that is not there, is no denial.
  void explain(const Call& call, PathAccess access, int start, const std::string& path) const;
  void explain_open(const Call& call, int start, const std::string& path, int flags) const;
  void explain_removal(const Call& call, int start, const std::string& path) const;

  // For a system call that no grant allows.
  void explain_refusal(const Call& call) const;

private:
  [[nodiscard]] std::optional<Denial> denial_of_lapsed_grant(PathAccess access,
                                                             const std::string& real) const;

  const FilePolicy& files_;
  const ReportDenial& report_;

  // A rule is for the file that was at its path at the start. This has its device and inode.
  std::map<std::string, std::pair<dev_t, ino_t>> granted_files_;
};

} // namespace bulkhead::os::broker
