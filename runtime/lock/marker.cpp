#include "lock/marker.hpp"

#include <fmt/format.h>

#include "os/raw_process.hpp"

namespace bulkhead::lock {
namespace {

using os::raw::Facts;
using os::raw::RawFile;

constexpr std::size_t usual_marker_size = 31;

// Every note has the same size, so one write replaces the last.
constexpr std::size_t note_size = 96;

std::int64_t wall_clock_ns() {
  return Duration(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::string as_note(std::string text) {
  text.resize(note_size - 1, ' ');
  return text + '\n';
}

std::string note_for(const Facts& facts, std::string_view content) {
  return as_note(fmt::format("{} {} {} {}", facts.device, facts.inode, facts.modified_ns,
                             pid_in(content).value_or(0)));
}

// Inodes are reused at once and the kernel's time stamps are coarse, so another program's next
// marker could match ours in both. A random time stamp tells them apart. If the file system does
// not keep that stamp, the guard's note is left blank.
Result<Facts> stamp_and_note(const RawFile& file, const Publication& publication) {
  const auto stamp = wall_clock_ns() - static_cast<std::int64_t>(os::raw::random_number() >> 40);
  const bool stamped = publication.guard != nullptr && file.set_modified(stamp);
  Result<Facts> facts = file.facts();
  if (!facts || publication.guard == nullptr) {
    return facts;
  }
  const bool kept = stamped && facts->modified_ns / 1000 == stamp / 1000;
  const Result<> noted =
      publication.guard->write(kept ? note_for(*facts, publication.content) : as_note(""));
  return noted ? facts : noted.error();
}

// Makes a new file into a whole, flocked marker, and gives its identity.
Result<Facts> fill_marker(const RawFile& file, const Publication& publication) {
  const Result<bool> locked = file.try_lock(os::raw::Sharing::exclusive);
  if (!locked) {
    return locked.error();
  }
  if (!*locked) {
    return Error{BH_ERROR_BUSY, "another program has locked " + file.path(), "", true};
  }
  if (const Result<> written = file.write(publication.content); !written) {
    return written.error();
  }
  Result<Facts> facts = stamp_and_note(file, publication);
  const Result<> flushed = facts && publication.durable ? file.flush() : Result<>();
  return flushed ? facts : flushed.error();
}

Result<Marker> fill_and_publish(Result<RawFile> draft, const Publication& publication) {
  const Result<Facts> facts = draft ? fill_marker(*draft, publication) : draft.error();
  if (!facts) {
    return facts.error();
  }
  if (const Result<> published = draft->publish(publication.path); !published) {
    return published.error();
  }
  return Marker{*std::move(draft), *facts, publication.content};
}

// Creates the marker under its final name and then fills it, as other programs do. A crash in
// between leaves an empty marker, which counts as stale after the grace period.
Result<Marker> create_and_fill(const Publication& publication) {
  Result<RawFile> file = RawFile::create(publication.path);
  if (!file) {
    return file.error();
  }
  const Result<Facts> facts = fill_marker(*file, publication);
  if (!facts) {
    const Result<Facts> own = file->facts();
    const auto named = os::raw::facts_of(publication.path);
    if (own && named && named->has_value() && own->same_file(named->value())) {
      static_cast<void>(os::raw::remove(publication.path));
    }
    return facts.error();
  }
  // While it was empty and not flocked, someone may have taken it for abandoned.
  Marker marker{*std::move(file), *facts, publication.content};
  const Result<bool> in_place = marker.in_place();
  if (!in_place) {
    return in_place.error(); // the guard's note lets the next attempt recover it
  }
  if (!*in_place) {
    return Error{BH_ERROR_BUSY, "another program removed the new " + publication.path, "", true};
  }
  return marker;
}

// Something is there, and nothing shows it to be stale. It counts as held.
Error cannot_judge(const std::string& path, std::string_view why) {
  return {BH_ERROR_BUSY, fmt::format("{} is in the way, and {}", path, why),
          "if no program is using it, remove it", true};
}

Result<ExaminedMarker> open_for_examination(const std::string& path, MarkerHistory& history) {
  const Result<std::optional<Facts>> named = os::raw::facts_of(path);
  if (!named || !named->has_value()) {
    return named ? Error{BH_ERROR_NOT_FOUND} : named.error();
  }
  if (!named->value().regular) {
    return cannot_judge(path, "is not a regular file");
  }
  Result<RawFile> file = RawFile::open(path, os::raw::Links::refuse);
  if (!file) {
    return file.status() == BH_ERROR_DENIED ? cannot_judge(path, "this user may not read it")
                                            : file.error();
  }
  // A shared lock: NFS allows no other on a read-only descriptor, and two examiners do not collide.
  const Result<bool> free = file->try_lock(os::raw::Sharing::shared);
  const Result<Facts> facts = free ? file->facts() : free.error();
  const Result<std::string> content =
      facts ? file->read(longest_marker, usual_marker_size) : facts.error();
  if (!content) {
    return content.error();
  }
  ExaminedMarker examined{{*std::move(file), *facts, *content},
                          {.flocked = !*free,
                           .content = *content,
                           .modified_ns = facts->modified_ns,
                           .age = Duration(wall_clock_ns() - facts->modified_ns)}};
  examined.evidence.watched = history.unchanged_for(examined.marker);
  return examined;
}

// Only for another program's marker. Bulkhead's own are judged by their flock, because a PID may
// belong to another namespace.
void probe_foreign_holder(ExaminedMarker& examined) {
  Evidence& evidence = examined.evidence;
  if (evidence.flocked || evidence.ours) {
    return;
  }
  if (const std::optional<std::uint32_t> pid = pid_in(evidence.content)) {
    evidence.process = os::raw::probe_process(*pid);
  } else {
    evidence.writers = examined.marker.file.writers();
  }
}

} // namespace

Result<bool> Marker::in_place() const {
  const Result<std::string> now = file.read(longest_marker, usual_marker_size);
  const Result<std::optional<Facts>> named = now ? os::raw::facts_of(file.path()) : now.error();
  if (!named) {
    return named.error();
  }
  return named->has_value() && facts.same_file(named->value()) && *now == content;
}

Result<bool> Marker::remove() const {
  Result<bool> present = in_place();
  if (!present || !*present) {
    return present;
  }
  const Result<> removed = os::raw::remove(file.path());
  return removed ? Result<bool>(true) : removed.error();
}

Result<> check_guard_content(const RawFile& guard) {
  using namespace std::string_view_literals;
  const Result<std::string> note = guard.read(note_size + 1, note_size);
  if (!note) {
    return note.error();
  }
  if (note->size() > note_size || note->find_first_not_of("0123456789- \n\0"sv) != note->npos) {
    return Error{BH_ERROR_EXISTS,
                 guard.path() + " holds data, and is no lock's guard, so it is left as it is",
                 "lock another name, or move that file away"};
  }
  return {};
}

Result<Marker> publish(const Publication& publication) {
  Result<Marker> marker = fill_and_publish(RawFile::create_unnamed(publication.path), publication);
  if (marker.status() != BH_ERROR_UNSUPPORTED) {
    return marker;
  }
  // The scratch file is removed, not reused: after a crash it may be a hard link to an older
  // marker.
  if (const Result<> cleared = os::raw::remove(publication.scratch); !cleared) {
    return cleared.error();
  }
  marker = fill_and_publish(RawFile::create(publication.scratch), publication);
  if (marker) {
    return marker;
  }
  static_cast<void>(os::raw::remove(publication.scratch));
  // An error with a fix is about something else that the file system lacks, such as locks.
  if (marker.status() == BH_ERROR_UNSUPPORTED && marker.error().fix.empty()) {
    return create_and_fill(publication);
  }
  return marker;
}

Duration MarkerHistory::unchanged_for(const Marker& marker) {
  const auto now = std::chrono::steady_clock::now();
  const auto [entry, fresh] = observations_.try_emplace(marker.file.path());
  Observation& last = entry->second;
  if (fresh || last.facts != marker.facts || last.content != marker.content) {
    last = {marker.facts, marker.content, now};
  }
  return now - last.since;
}

Result<ExaminedMarker> examine_marker(const std::string& path, const RawFile* guard,
                                      MarkerHistory& history) {
  Result<ExaminedMarker> examined = open_for_examination(path, history);
  if (!examined) {
    return examined;
  }
  if (guard != nullptr) {
    const Result<std::string> note = guard->read(note_size);
    if (!note) {
      return note.error();
    }
    examined->evidence.ours = *note == note_for(examined->marker.facts, examined->marker.content);
  }
  probe_foreign_holder(*examined);
  return examined;
}

Result<ExaminedMarker> examine_claim(const std::string& path, MarkerHistory& history) {
  Result<ExaminedMarker> examined = open_for_examination(path, history);
  if (examined) {
    examined->evidence.ours = examined->marker.content == own_claim;
    probe_foreign_holder(*examined);
  }
  return examined;
}

} // namespace bulkhead::lock
