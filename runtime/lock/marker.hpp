// Markers and claims on disk: making one of ours, and examining one that is in the way. [lifeboat]
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>

#include "lock/judgement.hpp"
#include "os/raw_file.hpp"

namespace bulkhead::lock {

// A marker or a claim. It is kept open, so that no newer file can get its inode number.
struct Marker {
  os::raw::RawFile file;
  os::raw::Facts facts;
  std::string content;

  // Whether its path still leads to it, with the same content.
  [[nodiscard]] Result<bool> in_place() const;

  // Unlinks it if it is in place, and says whether it was.
  [[nodiscard]] Result<bool> remove() const;
};

struct Publication {
  std::string path;
  std::string content;
  std::string scratch;                     // a temporary name, if unnamed files are unsupported
  const os::raw::RawFile* guard = nullptr; // where to note the marker's identity first, if anywhere
  bool durable = false;
};

// Makes the file appear whole and flocked, or not at all. BH_ERROR_EXISTS if one is in the way.
// Where there are neither hard links nor a rename that cannot replace, it appears empty first.
Result<Marker> publish(const Publication& publication);

// Fails unless the file holds a note, or what a crash leaves of one. The next note overwrites it.
Result<> check_guard_content(const os::raw::RawFile& guard);

// Remembers for how long each path has shown the same file, for when its time stamp is no help.
class MarkerHistory {
public:
  Duration unchanged_for(const Marker& marker);

private:
  struct Observation {
    os::raw::Facts facts;
    std::string content;
    std::chrono::steady_clock::time_point since;
  };
  std::map<std::string, Observation> observations_;
};

struct ExaminedMarker {
  Marker marker;
  Evidence evidence;
};

// These gather the evidence, and change nothing. `guard` is null if none exists. They fail with
// BH_ERROR_NOT_FOUND if there is none, and BH_ERROR_BUSY if it cannot be read or is not a file.
Result<ExaminedMarker> examine_marker(const std::string& path, const os::raw::RawFile* guard,
                                      MarkerHistory& history);
Result<ExaminedMarker> examine_claim(const std::string& path, MarkerHistory& history);

} // namespace bulkhead::lock
