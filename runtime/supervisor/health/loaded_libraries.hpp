// Notices when a library that this process has loaded is overwritten in place, as `cp` does. The
// process then runs a mix of both files, and may crash at any later time, even as it exits.
#pragma once

#include <bulkhead/ext/fs.h>

#include <map>

#include "log/journal.hpp"

namespace bulkhead {

class LoadedLibraries : Pinned {
public:
  LoadedLibraries(TimerQueue& timers, Journal& journal)
      : journal_(journal), next_(timers, [this] { check(); }) {}

  // A plugin has loaded it. Gives the file that this process runs: the first one at that path.
  bh_file_info add(const std::string& path, const bh_file_info& file, const std::string& plugin);

  // Looks now, and again two seconds later.
  void check();

private:
  struct Library {
    bh_file_info file;
    std::string plugin;
    bool is_reported = false;
  };

  Journal& journal_;
  Timer next_;
  std::map<std::string, Library> by_path_;
};

} // namespace bulkhead
