#include "system/command_keeper.hpp"

#include <array>
#include <set>

#include "os/windows/error.hpp"
#include "os/windows/handle.hpp"

namespace bulkhead::os {
namespace {

// For a process that ends just after the command, as its console's does.
constexpr ULONGLONG time_for_stragglers_ms = 1000;

bool set_job_flags(HANDLE job, DWORD flags) {
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags = flags;
  return ::SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits,
                                   sizeof limits) != 0;
}

// Up to 255 of the processes in the job beside this one.
std::vector<DWORD> others_in(HANDLE job) {
  struct {
    DWORD assigned;
    DWORD listed;
    std::array<ULONG_PTR, 256> ids;
  } list{};
  ::QueryInformationJobObject(job, JobObjectBasicProcessIdList, &list, sizeof list, nullptr);
  std::vector<DWORD> others;
  for (DWORD index = 0; index < list.listed; ++index) {
    if (list.ids.at(index) != ::GetCurrentProcessId()) {
      others.push_back(static_cast<DWORD>(list.ids.at(index)));
    }
  }
  return others;
}

bool kill_if_in(HANDLE job, DWORD id) {
  const Handle process(
      ::OpenProcess(PROCESS_TERMINATE | PROCESS_QUERY_LIMITED_INFORMATION, FALSE, id));
  BOOL is_inside = FALSE; // its id may be another's by now
  return process && ::IsProcessInJob(process.get(), job, &is_inside) != 0 && is_inside != 0 &&
         ::TerminateProcess(process.get(), 1) != 0;
}

} // namespace

struct CommandKeeper::State {
  std::function<int()> command;
};

CommandKeeper::CommandKeeper(std::function<int()> command)
    : state_(std::make_unique<State>(State{std::move(command)})) {}

CommandKeeper::~CommandKeeper() = default;

// This process joins the job itself, so that all which it starts is there and cannot leave.
CommandKeeper::Ending CommandKeeper::run(const std::vector<std::string>& /*claims*/) {
  const Handle job(::CreateJobObjectW(nullptr, nullptr));
  if (!job || !set_job_flags(job.get(), JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE) ||
      ::AssignProcessToJobObject(job.get(), ::GetCurrentProcess()) == 0) {
    throw bh::Exception(last_error("make a job for", "the command"));
  }
  const int status = state_->command();
  const ULONGLONG kill_from = ::GetTickCount64() + time_for_stragglers_ms;
  std::set<DWORD> killed;
  for (std::vector<DWORD> others; !(others = others_in(job.get())).empty(); ::Sleep(10)) {
    for (const DWORD id : others) {
      if (::GetTickCount64() >= kill_from && kill_if_in(job.get(), id)) {
        killed.insert(id);
      }
    }
  }
  set_job_flags(job.get(), 0); // or closing it would end this process too
  return {status, killed.size()};
}

} // namespace bulkhead::os
