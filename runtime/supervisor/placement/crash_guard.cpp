#include "supervisor/placement/crash_guard.hpp"

#include <fmt/format.h>

#include "os/census.hpp"
#include "os/file.hpp"
#include "os/location.hpp"
#include "os/raw_process.hpp"
#include "supervisor/manifest/library_identity.hpp"
#include "value/json.hpp"

namespace bulkhead {
namespace {

// A note is one line of JSON. What follows the line is left over from a longer one.
Value parse_note(const os::raw::RawFile& file) {
  const Result<std::string> text = file.read(16 * 1024);
  const Result<Value> note = text ? parse_json(text->substr(0, text->find('\n'))) : text.error();
  return note ? *note : Value();
}

// The note, if its instance has ended.
std::optional<os::raw::RawFile> open_abandoned(const std::string& path) {
  const std::size_t dot = path.find('.', path.rfind('/'));
  Result<os::raw::RawFile> file =
      os::raw::RawFile::open(path.substr(0, dot), os::raw::Links::refuse);
  const Result<bool> dead = file ? file->try_lock(os::raw::Sharing::shared) : file.error();
  if (dead ? !*dead : dead.status() != BH_ERROR_NOT_FOUND) {
    return std::nullopt;
  }
  if (dot != std::string::npos) {
    file = os::raw::RawFile::open(path, os::raw::Links::refuse);
  }
  return file ? std::optional(std::move(*file)) : std::nullopt;
}

} // namespace

void CrashGuard::close() {
  for (const auto& [plugin, path] : job_notes_) {
    static_cast<void>(os::raw::remove(path));
  }
  if (note_) {
    static_cast<void>(os::raw::remove(note_->path()));
  }
  job_notes_.clear();
  note_.reset();
}

std::uint32_t CrashGuard::open(const std::string& home, bool create) {
  const std::string directory = home + "/.bulkhead/starts";
  if (create) {
    static_cast<void>(os::raw::make_directories(directory, false));
  }
  const Result<std::vector<std::string>> names = os::raw::list(directory, "note-");
  if (!names) {
    return 0;
  }
  machine_run_ = os::machine_run();
  for (const std::string& name : *names) {
    read_note(fmt::format("{}/{}", directory, name));
  }
  // An instance that looks before it is locked removes it, or is in the way. Then try another.
  for (int attempt = 0; attempt < 3 && !note_; ++attempt) {
    const std::string path = fmt::format("{}/note-{:016x}", directory, os::raw::random_number());
    Result<os::raw::RawFile> file = os::raw::RawFile::create(path);
    const Result<bool> locked = file ? file->try_lock(os::raw::Sharing::exclusive) : file.error();
    if (locked && *locked && os::stat_path({nullptr, path.c_str()})) {
      note_ = std::move(*file);
    } else if (file) {
      static_cast<void>(os::raw::remove(path));
    }
  }
  return note_ ? 1 : 0;
}

void CrashGuard::read_note(const std::string& path) {
  const std::optional<os::raw::RawFile> file = open_abandoned(path);
  if (!file) {
    return;
  }
  Value note = parse_note(*file);
  const bool this_run = !machine_run_.empty() && note["machine_run"].string() == machine_run_;
  if (!this_run && !note["confirmed"].bool_or(false)) {
    return static_cast<void>(os::raw::remove(path));
  }
  // From now on it holds across restarts of the machine too.
  if (!note["confirmed"].bool_or(false)) {
    if (const Result<os::raw::RawFile> writable = os::raw::RawFile::open_or_create(path)) {
      static_cast<void>(writable->write(write_json(note.set("confirmed", true)) + "\n"));
    }
  }
  suspects_.emplace(note["plugin"].string(), Suspect{path, std::string(note["phase"].string()),
                                                     std::string(note["library"].string())});
}

std::string CrashGuard::library_of(const Plugin& plugin) {
  if (!plugin.settings().path.empty()) {
    return library_identity(plugin.settings().path);
  }
  if (own_library_.empty()) {
    own_library_ =
        library_identity(os::own_binary_path()) + " " + library_identity(os::program_path());
  }
  return own_library_;
}

std::string CrashGuard::line_for(const Plugin& plugin, CausePhase phase) {
  return write_json(bh::map({{"plugin", plugin.id()},
                             {"phase", name_of(phase)},
                             {"library", library_of(plugin)},
                             {"machine_run", machine_run_}})) +
         "\n";
}

void CrashGuard::entering(const Plugin& plugin, CausePhase phase) {
  if (!note_) {
    return;
  }
  // A start may take thousands of callbacks.
  if (const Attempt attempt{plugin.number(), plugin.instance(), phase};
      std::exchange(noted_, attempt) != attempt) {
    line_ = line_for(plugin, phase);
  }
  static_cast<void>(note_->write(line_));
}

void CrashGuard::left() {
  if (note_) {
    static_cast<void>(note_->write("\n"));
  }
}

// A job may only have been there when something else ended the host. That is reason enough to
// isolate a library for a while, but not to leave out a plugin that is linked in.
void CrashGuard::note_jobs(const Plugin& plugin, bool running) {
  if (!note_ || plugin.settings().path.empty() || running == job_notes_.contains(&plugin)) {
    return;
  }
  if (!running) {
    return static_cast<void>(os::raw::remove(job_notes_.extract(&plugin).mapped()));
  }
  const std::string& path = job_notes_[&plugin] =
      fmt::format("{}.{}", note_->path(), ++job_notes_made_);
  if (const Result<os::raw::RawFile> file = os::raw::RawFile::create(path)) {
    static_cast<void>(file->write(line_for(plugin, CausePhase::start)));
  }
}

void CrashGuard::suspect_of_death(std::string id, std::int64_t died_at_ms) {
  death_suspect_ = suspects_.contains(id) ? "" : std::move(id);
  died_at_ms_ = died_at_ms;
}

// The note is written unlocked and confirmed, so that later boots find it too.
void CrashGuard::note_death(const Plugin& plugin) {
  const Result<bh_file_info> file = os::stat_path({nullptr, plugin.settings().path.c_str()});
  if (!note_ || (file && died_at_ms_ != 0 && file->modified_ns / 1'000'000 > died_at_ms_)) {
    return;
  }
  const std::string path = fmt::format("{}/note-{:016x}", os::raw::directory_of(note_->path()),
                                       os::raw::random_number());
  if (const Result<os::raw::RawFile> note = os::raw::RawFile::create(path)) {
    const Value line = *parse_json(line_for(plugin, CausePhase::run));
    static_cast<void>(note->write(write_json(Value(line).set("confirmed", true)) + "\n"));
  }
  suspects_.emplace(plugin.id(), Suspect{path, name_of(CausePhase::run), library_of(plugin)});
}

std::optional<std::string> CrashGuard::suspicion(const Plugin& plugin) {
  if (plugin.id() == death_suspect_) {
    death_suspect_.clear();
    note_death(plugin);
  }
  const auto [first, last] = suspects_.equal_range(plugin.id());
  for (auto each = first; each != last; ++each) {
    if (each->second.library == library_of(plugin)) {
      return each->second.phase;
    }
  }
  clear_suspicion(plugin.id());
  return std::nullopt;
}

void CrashGuard::clear_suspicion(const std::string& id) {
  const auto [first, last] = suspects_.equal_range(id);
  for (auto each = first; each != last; ++each) {
    static_cast<void>(os::raw::remove(each->second.note));
  }
  suspects_.erase(first, last);
}

} // namespace bulkhead
