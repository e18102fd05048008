// Reads the reports that are stored in a home, and adds what only a reader can know: whether the
// host still runs, why it died, and how old the report is. [any thread]
#pragma once

#include "report/storing/stored_files.hpp"

namespace bulkhead {

// That of the newest instance that still runs, or else of the newest.
Result<Value> load_report(const std::string& home);

// A list, newest first, and never empty.
Result<Value> load_all_reports(const std::string& home);

struct PreviousDeath {
  Value death; // null unless the newest boot that has ended died

  // Whom to isolate: the plugin that it blames. Or else one whose code was the only one running at
  // this death and the one before, which is cause for care though not for blame.
  std::string suspect;
  std::int64_t at_ms = 0; // since 1970; 0 if that is not known
};

PreviousDeath find_previous_death(const StoredFiles& files, const StoredFiles::Stems& stems);

} // namespace bulkhead
