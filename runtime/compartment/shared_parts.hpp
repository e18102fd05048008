// The parts that all compartments of one runtime share. Only parts from this layer and below belong
// here. A part from a higher layer, such as Services, is passed to those who use it.
#pragma once

#include <unordered_map>

#include "budget/budget.hpp"
#include "compartment/audit.hpp"
#include "compartment/callback_tracker.hpp"
#include "compartment/handles.hpp"
#include "compartment/host_extensions.hpp"
#include "compartment/injected_failures.hpp"
#include "log/journal.hpp"
#include "loop/job_pool.hpp"
#include "loop/system_objects.hpp"

namespace bulkhead {

// Each member may use those above it.
struct SharedParts : Pinned {
  // `report_changed` is called when the journal or the audit has something new for the report.
  SharedParts(const bh_context& functions, std::string home_path, Log::Sink sink,
              bh_log_level level, HostLink* host_link, const std::function<void()>& report_changed)
      : context_functions(functions), home(std::move(home_path)),
        log(std::move(sink), level, host_link),
        journal(loop.timers(), log, host_link, report_changed),
        audit(budget, system, callbacks, journal, report_changed) {}

  const bh_context context_functions; // what each compartment's context is a copy of
  std::string home;                   // a helper sets it before it makes its plugin
  Log log;
  Loop loop;
  Budget budget{loop};
  Journal journal;
  SystemObjects system{loop};
  JobPool jobs;
  HandleTable handles{static_cast<std::uint32_t>(loop.now_ns() * 2654435761U)};
  FlightRecorder flight{
      [this] { return loop.is_own_thread(); },
      [this](std::string_view author, bool of_all, std::string_view text, std::span<char> to) {
        log.secrets().hide_in_fault(author, of_all, text, to);
      }};
  CallbackTracker callbacks{flight};
  Audit audit;
  InjectedFailures injected_failures;
  HostExtensions host_extensions{log};

  // Those that exist, by number. Whoever may outlast another's compartment keeps its number.
  std::unordered_map<SenderId, Compartment*> compartments;
  SenderId last_compartment = no_sender;

  [[nodiscard]] Compartment* find_compartment(SenderId number) const {
    const auto found = compartments.find(number);
    return found != compartments.end() ? found->second : nullptr;
  }
};

} // namespace bulkhead
