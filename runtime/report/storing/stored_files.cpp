#include "report/storing/stored_files.hpp"

#include <fmt/format.h>

#include <charconv>

#include "os/raw_file.hpp"
#include "os/raw_process.hpp"

namespace bulkhead {
namespace {

// Boots are numbered, not dated, so that a clock that is set back cannot hide the newest.
constexpr std::size_t boot_number_digits = 10;
constexpr std::size_t stem_size = boot_number_digits + 1 + 16;

} // namespace

Result<StoredFiles::Stems> StoredFiles::list() const {
  const Result<std::vector<std::string>> names = os::raw::list(reports(), "");
  if (!names) {
    return names.error();
  }
  Stems stems;
  for (const std::string& name : *names) {
    if (name.find_first_not_of("0123456789") == boot_number_digits && name.find('.') == stem_size) {
      stems.insert(name.substr(0, stem_size));
    }
  }
  return stems;
}

// The kernel drops the lock when its process ends, however it ends.
Result<StoredFiles::Life> StoredFiles::life_of(const std::string& stem) const {
  const auto live = os::raw::RawFile::open(report(stem, ".live"), os::raw::Links::refuse);
  const Result<bool> free = live ? live->try_lock(os::raw::Sharing::shared) : live.error();
  if (free.status() == BH_ERROR_NOT_FOUND || free.status() == BH_ERROR_UNSUPPORTED) {
    return Life::no_marker;
  }
  if (!free) {
    return free.error();
  }
  return *free ? Life::left_its_marker : Life::runs;
}

std::string StoredFiles::last_good_stem() const {
  const Result<std::string> stem = os::raw::read(last_good(), stem_size);
  return stem ? *stem : "";
}

void StoredFiles::prune(const Stems& stems) const {
  const std::string good = stems.size() > reports_kept ? last_good_stem() : "";
  std::size_t ended = 0;
  for (const std::string& stem : stems) {
    if (const Result<Life> life = life_of(stem);
        life && *life != Life::runs && ++ended > reports_kept && stem != good) {
      for (const std::string& path :
           {flight(stem), report(stem), report(stem, ".tmp"), report(stem, ".live")}) {
        static_cast<void>(os::raw::remove(path));
      }
    }
  }
}

std::string StoredFiles::new_stem(const Stems& stems) {
  std::uint64_t last = 0;
  if (!stems.empty()) {
    std::from_chars(stems.begin()->data(), stems.begin()->data() + boot_number_digits, last);
  }
  return fmt::format("{:010}-{:016x}", last + 1, os::raw::random_number());
}

} // namespace bulkhead
