#include "report/storing/death.hpp"

#include <fmt/format.h>

#include <bulkhead/service.h>
#include <set>

#include "flight/backtrace.hpp"
#include "os/census.hpp"
#include "os/file.hpp"
#include "os/raw_file.hpp"
#include "text/quantities.hpp"
#include "text/words.hpp"

namespace bulkhead {
namespace {

using FaultThread = FlightRecord::FaultThread;

struct Finding {
  std::string message;
  std::string fix;
  std::string plugin{};
};

bool has_fault(const FlightRecord& record) {
  return record.fault_thread != FaultThread::no_fault;
}

// After a power cut, the file has whatever was last written back.
bool is_of_this_machine_run(const FlightRecord& record) {
  return recorded_text(record.machine_run) == os::machine_run();
}

Value running_code(const FlightRecord& record) {
  Value running = bh::list();
  if (!has_fault(record) && (record.is_mapped == 0 || !is_of_this_machine_run(record))) {
    return running;
  }
  if (!record.callback.get().empty()) {
    running.push(bh::map({{"plugin", record.callback.get()}, {"in", "callback"}}));
  }
  std::set<std::string_view> with_jobs{""};
  for (const RecordedId& job : record.jobs) {
    if (with_jobs.insert(job.get()).second) {
      running.push(bh::map({{"plugin", job.get()}, {"in", "job"}}));
    }
  }
  return running;
}

std::string running_text(View running) {
  std::vector<std::string> parts;
  for (const View code : running.items()) {
    parts.push_back(fmt::format("a {} of {}", bh::RunningCodeView(code).place(),
                                bh::RunningCodeView(code).plugin()));
  }
  return parts.empty() ? "no plugin's callback or job was running"
                       : "running at that moment, which proves nothing: " + join_names(parts);
}

// The plugin whose library has the innermost frame, if that library serves only one.
std::string owner_of_frames(const os::Fault& fault, bh::ReportView report) {
  for (const StackFrame& frame : frames_of(fault)) {
    std::vector<std::string> owners;
    for (const bh::PluginView plugin : report.plugins()) {
      if (!plugin.is_isolated() && plugin.library() == frame.module) {
        owners.emplace_back(plugin.id());
      }
    }
    if (!owners.empty()) {
      return owners.size() == 1 ? owners.front() : "";
    }
  }
  return "";
}

// A library that is still the file that was loaded, and was written to before the fault.
std::optional<Finding> find_overwritten_library(const FlightRecord& record, bh::ReportView report) {
  for (const bh::PluginView plugin : report.plugins()) {
    const bh::LibraryIdentityView loaded = plugin.library_identity();
    if (plugin.is_isolated() || !loaded) {
      continue;
    }
    const std::string path(plugin.library());
    const Result<bh_file_info> now = os::stat_path({nullptr, path.c_str()});
    if (now && std::to_string(now->inode) == loaded.inode() &&
        now->modified_ns != loaded.modified_ns() &&
        now->modified_ns / 1'000'000 >= record.began_at_ms &&
        now->modified_ns / 1'000'000 < record.fault.at_ms) {
      return Finding{fmt::format("{}, the library of {}, was overwritten while it was loaded", path,
                                 plugin.id()),
                     "replace a library by renaming a new file over it, as `install` and `mv` do"};
    }
  }
  return std::nullopt;
}

Finding explain_fault(const FlightRecord& record, View running, bh::ReportView report) {
  const std::string_view name = recorded_text(record.fault.name);
  const std::string how = name == "exit" ? "the host was ended by a call of exit"
                                         : fmt::format("the host died of {}", name);
  if (record.fault.sent != 0) {
    return {fmt::format("{}, which another process sent; {}", how, running_text(running)),
            "find out who sent it"};
  }
  if (std::optional<Finding> overwritten = find_overwritten_library(record, report)) {
    return {fmt::format("{}, after {}", how, overwritten->message), overwritten->fix};
  }
  const std::string owner(record.fault_plugin.get());
  const char* const place = record.fault_thread == FaultThread::job ? "job" : "callback";
  const std::string fix = "the next boot isolates it by itself; set `isolation: process` to keep "
                          "it so, and report this to the plugin's author";
  if (owner == BH_HOST_ID) {
    return {fmt::format("{} in a {} of its own", how, place), "report this to the host's author"};
  }
  if (!owner.empty()) {
    return {fmt::format("{} in a {} of {}", how, place, owner), fix, owner};
  }
  if (const std::string in_code = owner_of_frames(record.fault, report); !in_code.empty()) {
    return {fmt::format("{} in code of {}, outside its callbacks and jobs", how, in_code), fix,
            in_code};
  }
  return {fmt::format("{} outside any plugin's code; {}", how, running_text(running)),
          "report this, with the backtrace, to the host's author"};
}

Finding explain_silence(const FlightRecord* record, View running) {
  const std::string how = "the host ended without a shutdown";
  const char* const fix = "look in the system's log for a kill, such as by the OOM killer";
  if (record == nullptr || record->is_mapped == 0) {
    return {how + ", and there is no record of whose code was running", fix};
  }
  if (!is_of_this_machine_run(*record)) {
    return {how + ", and the machine has restarted since, as after a power cut", "boot it again"};
  }
  if (record->has_handler == 0) {
    return {
        fmt::format("{}, by a crash, a kill or an exit; {}", how, running_text(running)),
        "give the plugins `isolation: process`, so that a crash ends only its plugin; a host in C "
        "or C++ can also tell a crash from a kill with BH_HOST_FAULT_HANDLER"};
  }
  return {fmt::format("{} or a fault, as by SIGKILL or _exit; {}", how, running_text(running)),
          fix};
}

} // namespace

std::unique_ptr<FlightRecord> read_flight_record(const std::string& path) {
  const Result<std::string> bytes = os::raw::read(path, sizeof(FlightRecord));
  if (!bytes || bytes->size() != sizeof(FlightRecord)) {
    return nullptr;
  }
  auto record = std::make_unique<FlightRecord>();
  std::memcpy(record.get(), bytes->data(), bytes->size());
  return recorded_text(record->format) == FlightRecord::present_format ? std::move(record)
                                                                       : nullptr;
}

bh::PluginView plugin_that_blocked(const FlightRecord* record, bh::ReportView report) {
  if (record != nullptr && has_fault(*record) && record->fault.sent == 0) {
    return {};
  }
  for (const bh::PluginView plugin : report.plugins()) {
    if (plugin.cause().code() == bh::CauseCode::loop_blocked) {
      return plugin;
    }
  }
  return {};
}

Value explain_death(const FlightRecord* record, bh::ReportView report) {
  const Value running = record != nullptr ? running_code(*record) : bh::list();
  const bool faulted = record != nullptr && has_fault(*record);
  Finding finding =
      faulted ? explain_fault(*record, running, report) : explain_silence(record, running);
  if (const bh::PluginView blocker = plugin_that_blocked(record, report)) {
    const std::string id(blocker.id());
    finding = {"the host was ended while a callback of " + id + " blocked its loop",
               std::string(blocker.cause().fix()), id};
  }
  Value backtrace = bh::list();
  std::string_view last_words;
  if (faulted) {
    for (const std::string& frame :
         describe_frames(frames_of(record->fault), record->began_at_ms)) {
      backtrace.push(frame);
    }
    last_words = recorded_text(record->fault.message);
    last_words = last_words.substr(0, last_words.find_last_not_of('\n') + 1);
  }
  return bh::map({{"plugin", finding.plugin.empty() ? Value() : Value(finding.plugin)},
                  {"message", finding.message},
                  {"fix", finding.fix},
                  {"signal", faulted ? Value(recorded_text(record->fault.name)) : Value()},
                  {"running", running},
                  {"last_words", last_words},
                  {"backtrace", std::move(backtrace)}});
}

Value report_from_record_alone(const FlightRecord& record) {
  Value descriptors = bh::map({{"ceiling", nullptr}});
  for (const char* const key : {"limit", "already_open", "host_headroom", "runtime", "budget",
                                "open", "unaccounted", "in_use", "peak"}) {
    descriptors.add(key, 0);
  }
  constexpr std::int64_t year_9999_ms = 253'402'300'799'000;
  Value report =
      bh::map({{"schema", 1},
               {"outcome", name_of(bh::HostOutcome::failed)},
               {"cause", nullptr},
               {"instance", bh::map({{"pid", static_cast<std::uint32_t>(record.process)},
                                     {"started_at", utc_text(std::clamp<std::int64_t>(
                                                        record.began_at_ms, 0, year_9999_ms))},
                                     {"version", ""},
                                     {"phase", name_of(bh::HostPhase::booting)},
                                     {"running", false}})},
               {"boot_ms", 0},
               {"descriptors", std::move(descriptors)},
               {"events_dropped", 0},
               {"shortened", true}});
  for (const char* const key :
       {"config_warnings", "start_order", "critical_chain", "plugins", "events"}) {
    report.add(key, bh::list());
  }
  return report;
}

} // namespace bulkhead
