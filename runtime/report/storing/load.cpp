#include "report/storing/load.hpp"

#include <bulkhead/service.h>

#include <chrono>

#include "loop/lifeboat.hpp"
#include "os/raw_file.hpp"
#include "report/storing/death.hpp"
#include "value/json.hpp"

namespace bulkhead {
namespace {

using Life = StoredFiles::Life;

Result<Value> read_report_file(const std::string& path) {
  const auto file = os::raw::RawFile::open(path, os::raw::Links::refuse);
  const Result<std::string> json = file ? file->read(BH_VALUE_MAX_SIZE) : file.error();
  if (!json) {
    return json.error();
  }
  Result<Value> report = parse_json(*json);
  if (!report || !(*report)["instance"].is(BH_MAP)) {
    return Error{BH_ERROR_CORRUPT, path + " is damaged", "the next boot stores a new one"};
  }
  if (const Result<os::raw::Facts> facts = file->facts()) {
    using namespace std::chrono;
    const auto age = system_clock::now().time_since_epoch() - nanoseconds(facts->modified_ns);
    const std::int64_t age_ms = std::max<std::int64_t>(duration_cast<milliseconds>(age).count(), 0);
    report->set("instance", Value((*report)["instance"]).set("age_ms", age_ms));
  }
  return report;
}

Result<Value> read_stored(const StoredFiles& files, const std::string& stem, Life life) {
  Result<Value> report = read_report_file(files.report(stem));
  if (life == Life::runs) {
    return report;
  }
  const std::unique_ptr<FlightRecord> record = read_flight_record(files.flight(stem));
  // Without locks there is no marker, and a host that runs cannot be told from one that was killed.
  const bool has_ended = life == Life::left_its_marker ||
                         (record && record->fault_thread != FlightRecord::FaultThread::no_fault);
  if (report.status() == BH_ERROR_NOT_FOUND && record && has_ended) {
    report = report_from_record_alone(*record);
  }
  if (!report) {
    return report;
  }
  report->set("instance", Value((*report)["instance"]).set("running", false));
  if (const bh::ReportView last(*report);
      has_ended && last.instance().phase() != bh::HostPhase::stopped) {
    Value death = explain_death(record.get(), last);
    report->set("outcome", name_of(bh::HostOutcome::failed)).set("death", std::move(death));
  }
  return report;
}

Result<Value> read_all_stored(const std::string& home) {
  const StoredFiles files(home);
  Error failure{BH_ERROR_NOT_FOUND, "no report is stored in " + home,
                "boot a host with that home, or check the path"};
  const Result<StoredFiles::Stems> stems = files.list();
  if (!stems) {
    return stems.status() == BH_ERROR_NOT_FOUND ? failure : stems.error();
  }
  const std::string good = files.last_good_stem();
  Value reports;
  for (const std::string& stem : *stems) {
    const Result<Life> life = files.life_of(stem);
    Result<Value> report = life ? read_stored(files, stem, *life) : life.error();
    if (report && stem == good) {
      report->set("last_good", true);
    }
    if (report) {
      reports.push(*std::move(report));
    } else if (report.status() == BH_ERROR_CORRUPT) {
      // A report is not flushed, so a power cut can damage it. The others are better than none.
      failure = report.error();
    } else if (report.status() != BH_ERROR_NOT_FOUND) {
      return report;
    }
  }
  return reports.is_null() ? Result<Value>(failure) : std::move(reports);
}

// Empty unless exactly one plugin's code was running, and no fault was recorded.
std::string only_one_running(bh::DeathView death) {
  std::set<std::string_view> plugins;
  for (const bh::RunningCodeView code : death.running()) {
    plugins.insert(code.plugin());
  }
  const bool one =
      plugins.size() == 1 && death.signal_name().empty() && !plugins.contains(BH_HOST_ID);
  return std::string(one ? *plugins.begin() : "");
}

} // namespace

PreviousDeath find_previous_death(const StoredFiles& files, const StoredFiles::Stems& stems) {
  PreviousDeath previous;
  for (const std::string& stem : stems) {
    const Result<Life> life = files.life_of(stem);
    if (!life || *life == Life::runs) {
      continue;
    }
    const std::unique_ptr<FlightRecord> record = read_flight_record(files.flight(stem));
    const Result<Value> report =
        record || *life == Life::left_its_marker ? read_stored(files, stem, *life) : Value();
    const bh::ReportView ended = report ? bh::ReportView(*report) : bh::ReportView();
    const bh::DeathView death = ended.death();
    if (!previous.death.is_null()) {
      // A host with a handler that recorded no fault was most likely killed.
      const bool repeated =
          only_one_running(death) == only_one_running(bh::DeathView(previous.death));
      previous.suspect =
          repeated && record && record->has_handler == 0 ? only_one_running(death) : "";
      break;
    }
    previous = {death.raw(), std::string(death.plugin()), record ? record->fault.at_ms : 0};
    // It has not ended the host itself, so it is isolated only if its config asks for that.
    if (const bh::PluginView blocker = plugin_that_blocked(record.get(), ended); death && blocker) {
      previous.suspect = blocker.settings()["isolation"].string() == "auto" ? previous.suspect : "";
      previous.at_ms = record ? record->began_at_ms : 0;
    }
    if (!previous.suspect.empty() || only_one_running(death).empty()) {
      break;
    }
  }
  return previous;
}

Result<Value> load_all_reports(const std::string& home) {
  Result<Value> reports = read_all_stored(home);
  if (reports.status() == BH_ERROR_DESCRIPTORS) {
    if (const auto lifeboat = Lifeboat::launch(-1)) {
      (*lifeboat)->run([&] { reports = read_all_stored(home); });
    }
  }
  return reports;
}

Result<Value> load_report(const std::string& home) {
  const Result<Value> reports = load_all_reports(home);
  if (!reports) {
    return reports.error();
  }
  for (const View report : reports->items()) {
    if (bh::ReportView(report).instance().is_running()) {
      return report;
    }
  }
  return reports->at(0);
}

} // namespace bulkhead
