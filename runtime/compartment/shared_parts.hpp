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

// In a helper: told of the jobs with a plugin's code, and of the call that each works for, or 0.
class JobObserver {
public:
  // [the job's thread] What the first gives goes to the second.
  virtual std::size_t job_began(std::uint64_t call) = 0;
  virtual void job_returned(std::size_t began) = 0;

  // From before it waits for a thread until its `done` has run. [loop thread]
  virtual void job_added(std::uint64_t call) = 0;
  virtual void job_removed(std::uint64_t call) = 0;

  // The host's call has been cancelled, or has timed out, there or here. [loop thread]
  virtual void call_abandoned(std::uint64_t call) = 0;

protected:
  ~JobObserver() = default;
};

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

  // The call that the present callback works for, or 0: it is that call's `serve`, or the `done` of
  // a job that was begun for it. The number is the handle of its request in the host.
  std::uint64_t serving = 0;
  JobObserver* job_observer = nullptr;

  // Those that exist, by number. Whoever may outlast another's compartment keeps its number.
  std::unordered_map<SenderId, Compartment*> compartments;
  SenderId last_compartment = no_sender;

  [[nodiscard]] Compartment* find_compartment(SenderId number) const {
    const auto found = compartments.find(number);
    return found != compartments.end() ? found->second : nullptr;
  }
};

class ServingScope : Pinned {
public:
  ServingScope(SharedParts& shared, std::uint64_t call)
      : shared_(shared), outer_(std::exchange(shared.serving, call)) {}
  ~ServingScope() { shared_.serving = outer_; }

private:
  SharedParts& shared_;
  std::uint64_t outer_;
};

} // namespace bulkhead
