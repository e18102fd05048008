#include "lock/protocol.hpp"

#include "lock/inspect.hpp"
#include "lock/names.hpp"

namespace bulkhead::lock {
namespace {

using os::raw::RawFile;

// A step is repeated if another program changed the marker meanwhile. After this many rounds the
// attempt fails as busy.
constexpr int most_rounds = 4;

Error contended(const std::string& path) {
  return {BH_ERROR_BUSY, path + " is being taken by another process", "", true};
}

Error held(const ExaminedMarker& examined, Judgement judgement) {
  const std::string& path = examined.marker.file.path();
  std::string fix = "wait for that process, or end it";
  if (judgement == Judgement::process_alive) {
    fix = "wait for that process or end it; if it is not the one that locked, remove " + path;
  } else if (judgement == Judgement::holds_data) {
    fix = "lock another name, or move that file away";
  }
  // Data is waited for too: it may be the lock of a program with a format of its own.
  return {BH_ERROR_BUSY, path + " " + describe_live(examined.evidence, judgement), fix, true};
}

// Gives the path of a copy that a power cut cannot take.
Result<std::string> keep_copy(const std::string& file, const std::string& content) {
  std::string path = copy_of_marker(file, content);
  if (const Result<Marker> copy = publish({path, content, scratch_of(file), nullptr, true});
      !copy) {
    const Result<std::string> present =
        copy.status() == BH_ERROR_EXISTS ? os::raw::read(path, longest_marker) : copy.error();
    if (!present || *present != content) {
      return copy.error();
    }
  }
  const Result<RawFile> directory = RawFile::open_directory(os::raw::directory_of(path));
  const Result<> flushed = directory ? directory->flush() : directory.error();
  return flushed ? Result<std::string>(std::move(path)) : flushed.error();
}

Result<RawFile> take_guard(const std::string& file, MarkerHistory& history) {
  const std::string path = guard_of(file);
  Result<RawFile> guard = RawFile::open_or_create(path);
  const Result<bool> locked = guard ? guard->try_lock(os::raw::Sharing::exclusive) : guard.error();
  if (!locked) {
    return locked.error();
  }
  if (!*locked) {
    const Result<ExaminedMarker> holder = examine_marker(marker_of(file), &*guard, history);
    return holder && holder->evidence.flocked ? held(*holder, Judgement::flocked)
                                              : contended(marker_of(file));
  }
  // A guard that someone has just deleted excludes nobody.
  const Result<os::raw::Facts> own = guard->facts();
  const auto named = own ? os::raw::facts_of(path) : own.error();
  if (!named) {
    return named.error();
  }
  if (!own->regular) {
    return Error{BH_ERROR_IO, path + " is not a regular file", "remove it"};
  }
  if (!named->has_value() || !own->same_file(named->value())) {
    return contended(marker_of(file));
  }
  if (const Result<> usable = check_guard_content(*guard); !usable) {
    return usable.error();
  }
  return guard;
}

// If the removal fails, the marker is recovered by the next Bulkhead process, but may keep other
// programs out.
void remove_own_marker(const Marker& marker) noexcept {
  try {
    for (int round = 0; round < most_rounds && !marker.remove(); ++round) {
    }
  } catch (const std::bad_alloc&) {
  }
}

} // namespace

NameLock::~NameLock() {
  if (marker_) {
    remove_own_marker(*marker_);
  }
}

Result<> NameLock::verify() const {
  const Marker& marker = marker_.value();
  const Result<bool> in_place = marker.in_place();
  if (!in_place) {
    return in_place.error();
  }
  if (!*in_place) {
    return Error{BH_ERROR_CONFLICT,
                 "another program removed " + marker.file.path() + " while it was held", "", true};
  }
  return {};
}

Result<> Lock::verify() const {
  const Result<std::string> now = os::raw::follow_links(path);
  if (!now) {
    return now.error();
  }
  if (*now != target) {
    return Error{BH_ERROR_CONFLICT, path + " leads elsewhere than when it was locked", "", true};
  }
  for (const NameLock& name : names) {
    if (Result<> intact = name.verify(); !intact) {
      return intact;
    }
  }
  return {};
}

Result<Lock> Contender::attempt() {
  if (options_.make_directory) {
    if (const Result<> made = os::raw::make_directories(os::raw::directory_of(path_), true);
        !made) {
      return made.error();
    }
  }
  const Result<std::string> target = os::raw::follow_links(path_);
  if (!target) {
    return target.error();
  }
  Lock lock{path_, *target, {}};
  for (const std::string& file : names_to_lock(path_, *target)) {
    Result<NameLock> name = lock_name(file);
    if (!name) {
      return name.error();
    }
    lock.names.push_back(*std::move(name));
    if (options_.tidy) {
      tidy(file);
    }
  }
  return lock;
}

Result<NameLock> Contender::lock_name(const std::string& file) {
  Result<RawFile> guard = take_guard(file, history_);
  if (!guard) {
    return guard.error();
  }
  const std::string path = marker_of(file);
  for (int round = 0; round < most_rounds; ++round) {
    // The note may be all that shows a marker to be stale. It changes only once there is none.
    const Result<ExaminedMarker> examined = examine_marker(path, &*guard, history_);
    if (examined.status() != BH_ERROR_NOT_FOUND) {
      if (const Result<> gone = examined ? take_over(file, *examined) : examined.error(); !gone) {
        return gone.error();
      }
      continue;
    }
    Result<Marker> marker = publish({path, std::to_string(os::raw::own_pid()) + "\n",
                                     scratch_of(file), &*guard, options_.durable});
    if (marker) {
      return NameLock(*std::move(guard), *std::move(marker));
    }
    if (marker.status() != BH_ERROR_EXISTS) {
      return marker.error();
    }
  }
  return contended(path);
}

Result<> Contender::take_over(const std::string& file, const ExaminedMarker& examined) {
  if (Result<> stale = require_stale(examined); !stale) {
    return stale;
  }
  // What a dead holder was writing may hold secrets.
  static_cast<void>(os::raw::remove(scratch_of(file)));

  if (classify(examined.marker.content) == Content::scrap) {
    const Result<std::string> copy = keep_copy(file, examined.marker.content);
    return copy ? evict(examined,
                        ", and kept its content as " + std::string(os::raw::name_of(*copy)))
                : copy.error();
  }
  // Other programs take over only a marker that holds a PID, and only under its claim.
  if (!pid_in(examined.marker.content)) {
    return evict(examined);
  }
  const Result<Marker> claimed = claim(file, examined.marker);
  if (!claimed) {
    return claimed.error();
  }
  Result<> evicted = evict(examined);
  remove_own_marker(*claimed);
  return evicted;
}

Result<Marker> Contender::claim(const std::string& file, const Marker& stale) {
  const std::string path = claim_of(file, stale.content);
  for (int round = 0; round < most_rounds; ++round) {
    Result<Marker> claimed =
        publish({path, std::string(own_claim), scratch_of(file), nullptr, options_.durable});
    if (claimed.status() != BH_ERROR_EXISTS) {
      return claimed;
    }
    const Result<ExaminedMarker> rival = examine_claim(path, history_);
    if (rival.status() == BH_ERROR_NOT_FOUND) {
      continue;
    }
    const Result<> abandoned = rival ? require_stale(*rival) : rival.error();
    if (const Result<> gone = abandoned ? evict(*rival) : abandoned; !gone) {
      return gone.error();
    }
  }
  return contended(path);
}

Result<> Contender::require_stale(const ExaminedMarker& examined) const {
  const Judgement judgement = judge(examined.evidence, options_.grace);
  return is_stale(judgement) ? Result<>() : held(examined, judgement);
}

// Succeeds too if the file is no longer the one that was judged: the caller looks again.
Result<> Contender::evict(const ExaminedMarker& examined, const std::string& remark) {
  const Result<bool> removed = examined.marker.remove();
  if (!removed) {
    return removed.error();
  }
  if (*removed) {
    recoveries_.push_back("removed " +
                          describe_stale(examined.evidence,
                                         judge(examined.evidence, options_.grace),
                                         os::raw::name_of(examined.marker.file.path())) +
                          remark);
  }
  return {};
}

// A failure here costs nothing but tidiness, and the next holder tries again.
void Contender::tidy(const std::string& file) {
  const Result<std::vector<std::string>> leftovers = find_leftovers(file, options_.grace);
  for (const std::string& path : leftovers ? *leftovers : std::vector<std::string>()) {
    if (os::raw::remove(path)) {
      recoveries_.push_back("removed " + std::string(os::raw::name_of(path)) +
                            ", left by a writer that did not finish");
    }
  }
}

} // namespace bulkhead::lock
