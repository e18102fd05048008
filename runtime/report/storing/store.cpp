#include "report/storing/store.hpp"

#include <bulkhead/cpp/report_view.hpp>

#include "report/building/shorten.hpp"

namespace bulkhead {

ReportStore::ReportStore(Lifeboat& lifeboat, const std::string& home,
                         std::function<void(Error)> failed)
    : lifeboat_(lifeboat), files_(home), failed_(std::move(failed)) {}

ReportStore::~ReportStore() {
  if (!closed_) {
    lifeboat_.run([this] { remove_own_files(); });
  }
}

void ReportStore::close() {
  lifeboat_.post([this] { remove_own_files(); });
  closed_ = true;
}

void ReportStore::remove_own_files() {
  if (is_good_ && !failing_) {
    static_cast<void>(write(files_.last_good(), stem_));
  }
  if (const std::optional<lock::Marker> live = std::exchange(live_, std::nullopt)) {
    static_cast<void>(live->remove());
  }
  if (!stem_.empty()) {
    static_cast<void>(os::raw::remove(files_.flight(stem_)));
  }
}

// If this fails, so does the first write, which then says why.
PreviousDeath ReportStore::begin_boot(FlightRecorder& recorder) {
  PreviousDeath previous;
  lifeboat_.run([&] {
    if (const Result<StoredFiles::Stems> stems = files_.list()) {
      previous = find_previous_death(files_, *stems);
    }
    if ((live_ || register_instance()) && os::raw::make_directories(files_.flights(), false)) {
      static_cast<void>(recorder.store_at(files_.flight(stem_)));
    }
  });
  return previous;
}

void ReportStore::store(Value report) {
  {
    const std::lock_guard lock(mutex_);
    pending_ = std::move(report);
  }
  repair();
}

void ReportStore::repair() {
  const std::lock_guard lock(mutex_);
  if (!write_is_posted_) {
    lifeboat_.post([this] { write_pending(); });
    write_is_posted_ = true;
  }
}

void ReportStore::write_pending() {
  std::optional<Value> report;
  {
    const std::lock_guard lock(mutex_);
    report.swap(pending_);
    write_is_posted_ = false;
  }
  const bool is_new = report.has_value();
  if (report) {
    const bh::ReportView latest(*report);
    is_good_ = latest.outcome() == bh::HostOutcome::ready &&
               latest.instance().phase() == bh::HostPhase::stopped;
    json_ = fit_as_json(*std::move(report));
  }
  // Someone may have cleared or moved the directory under a host that runs for months.
  const Result<bool> in_place = live_ ? live_->in_place() : false;
  const bool is_lost = in_place && !*in_place;
  if (json_.empty() || (!is_new && !failing_ && !(is_lost && live_))) {
    return;
  }
  Result<> written = is_lost ? register_instance() : Result<>();
  if (written) {
    written = write(files_.report(stem_), json_);
  }
  if (!std::exchange(failing_, !written) && !written) {
    failed_(written.error());
  }
}

Result<> ReportStore::register_instance() {
  const Result<> made = os::raw::make_directories(files_.reports(), false);
  const Result<StoredFiles::Stems> stems = made ? files_.list() : made.error();
  if (!stems) {
    return stems.error();
  }
  if (stem_.empty()) {
    files_.prune(*stems);
    stem_ = StoredFiles::new_stem(*stems);
  } else {
    // A home that was away comes back with the marker that this instance has given up meanwhile.
    static_cast<void>(os::raw::remove(files_.report(stem_, ".live")));
  }
  Result<lock::Marker> live =
      lock::publish({files_.report(stem_, ".live"), "", files_.report(stem_, ".tmp")});
  if (!live) {
    // Without locks the report is still worth having. It never reads as running.
    return live.status() == BH_ERROR_UNSUPPORTED ? Result<>() : live.error();
  }
  live_ = *std::move(live);
  return {};
}

Result<> ReportStore::write(const std::string& path, std::string_view content) {
  const std::string scratch = files_.report(stem_, ".tmp");
  Result<os::raw::RawFile> draft = os::raw::RawFile::create(scratch);
  // Someone may have let a monitor read it. If that cannot be kept, the report stays private.
  if (const auto old = os::raw::RawFile::open(path, os::raw::Links::refuse); old && draft) {
    if (const Result<os::raw::Facts> access = old->facts_and_access(); access && access->regular) {
      static_cast<void>(draft->copy_access(*access));
    }
  }
  Result<> written = draft ? draft->write(content) : draft.error();
  if (written) {
    written = draft->replace(path);
  }
  if (!written) {
    static_cast<void>(os::raw::remove(scratch));
  }
  return written;
}

} // namespace bulkhead
