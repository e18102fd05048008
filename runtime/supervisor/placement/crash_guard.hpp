// Keeps a plugin that crashes its host from doing so at every boot.
//
// Each instance keeps a note, <home>/.bulkhead/starts/<random>, locked for as long as it runs.
// While a plugin loads or starts, the note names it. A note that names one and is not locked is
// therefore a death inside that plugin, unless the machine has restarted since.
//
// Jobs run side by side, so a starting plugin that has any gets a note of its own, <note>.<number>.
// The lock on the instance's note speaks for those too.
#pragma once

#include <map>
#include <optional>

#include "os/raw_file.hpp"
#include "supervisor/life/plugin.hpp"

namespace bulkhead {

class CrashGuard : Pinned {
public:
  ~CrashGuard() { close(); }

  // Reads the notes of hosts that died. Without `create`, it leaves a home alone that has no notes
  // yet. A home in which nothing can be written is simply not guarded. Gives the descriptors it
  // keeps.
  std::uint32_t open(const std::string& home, bool create);

  // Removes this instance's notes.
  void close();

  void entering(const Plugin& plugin, CausePhase phase);
  void left();
  void note_jobs(const Plugin& plugin, bool running);

  // The flight record of the boot before points to this plugin. That counts as a note, unless its
  // library has changed since `died_at_ms`.
  void suspect_of_death(std::string id, std::int64_t died_at_ms);

  // The phase in which this plugin, with this very library, ended an earlier boot.
  std::optional<std::string> suspicion(const Plugin& plugin);
  void clear_suspicion(const std::string& id);

private:
  struct Suspect {
    std::string note; // its path
    std::string phase;
    std::string library;
  };

  using Attempt = std::tuple<SenderId, std::uint32_t, CausePhase>;

  void note_death(const Plugin& plugin);
  void read_note(const std::string& path);
  std::string library_of(const Plugin& plugin);
  std::string line_for(const Plugin& plugin, CausePhase phase);

  std::string death_suspect_;
  std::int64_t died_at_ms_ = 0;
  std::string machine_run_;
  std::string own_library_;
  Attempt noted_; // what `line_` says
  std::string line_;
  std::optional<os::raw::RawFile> note_;
  std::map<const Plugin*, std::string> job_notes_; // their paths
  std::uint64_t job_notes_made_ = 0;
  std::multimap<std::string, Suspect> suspects_;
};

} // namespace bulkhead
