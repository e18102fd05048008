// The session store, <store>/<project>/<id>: which sessions exist. Nothing here writes to it.
#pragma once

#include "session-cache/files/file_rules.hpp"
#include "session-cache/memory/inventory.hpp"

namespace bulkhead::sessions {

// Watching the store would take a descriptor for each project. Instead a scan notes the version of
// each directory that it lists, and a poll compares them.
class StoreScan {
public:
  // Fails only for a shortage. Any other error is the listing's `trouble`.
  Result<StoreListing> run(JobFiles& disk, const std::string& store);

  // Whether another run could give another listing.
  bool outdated(JobFiles& disk) const;

private:
  struct ListedDirectory {
    std::string path;
    std::optional<FileVersion> version;
  };

  Result<bh_file_info> stat_and_remember(JobFiles& disk, const std::string& path);
  Result<> scan_project(JobFiles& disk, const std::string& path, std::vector<std::string>& ids);

  std::vector<ListedDirectory> directories_;
  bool reliable_ = false;
};

} // namespace bulkhead::sessions
