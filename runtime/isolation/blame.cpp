#include "isolation/blame.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "services/call.hpp"

namespace bulkhead {
namespace {

// So that they fit an error's reason, beside a few lines of a report.
constexpr std::size_t most_frames_for_a_caller = 8;

std::vector<bh_handle> unanswered_calls_of(const Plugin& plugin) {
  std::vector<bh_handle> calls;
  plugin.for_each(HandleObject::Kind::request, [&](const HandleObject& request) {
    if (plugin.find<Call::Incoming>(request.handle()) != nullptr) {
      calls.push_back(request.handle());
    }
  });
  return calls;
}

Error error_for_culprit(const Blame& blame, const std::string& id, std::size_t culprits) {
  const Cause& cause = blame.cause;
  std::string reason = culprits == 1
                           ? fmt::format("{} ended in this call: {}", id, cause.error.reason)
                           : fmt::format("{} ended in one of {} calls, of which this is one: {}",
                                         id, culprits, cause.error.reason);
  reason += blame.report;
  for (std::size_t index = 0; index < std::min(cause.backtrace.size(), most_frames_for_a_caller);
       ++index) {
    reason += "\n  at " + cause.backtrace[index];
  }
  return {status_of_culprit(cause.code), std::move(reason), cause.error.fix};
}

} // namespace

bh_status status_of_culprit(CauseCode code) {
  const bool has_hung = code == CauseCode::heartbeat_missed || code == CauseCode::call_timeout ||
                        code == CauseCode::abandoned_job;
  return has_hung ? BH_ERROR_HUNG : BH_ERROR_CRASHED;
}

std::vector<std::uint64_t> running_calls(const CallBoard& board) {
  std::vector<std::uint64_t> calls;
  const auto add = [&](std::uint64_t call) {
    if (call != CallBoard::nothing && call != CallBoard::no_call) {
      calls.push_back(call);
    }
  };
  if (const std::uint64_t faulted = board.faulted; faulted != CallBoard::nothing) {
    add(faulted);
    return calls;
  }
  add(board.on_loop);
  std::ranges::for_each(board.in_jobs, add);
  return calls;
}

void Blame::fail_calls_of(Plugin& plugin) const {
  const std::vector<bh_handle> calls = unanswered_calls_of(plugin);
  const bool blames_all =
      suspects.empty() && (all_have_begun || (calls.size() == 1 && !may_be_from_outside));
  const auto is_culprit = [&](bh_handle call) {
    return blames_all || std::ranges::count(suspects, call) != 0;
  };
  const auto culprits = static_cast<std::size_t>(std::ranges::count_if(calls, is_culprit));
  const Error blamed =
      plugin.log().redact(error_for_culprit(*this, plugin.id(), culprits), plugin.id());
  const Error bystander{BH_ERROR_UNAVAILABLE,
                        fmt::format("{} ended before it answered{}: {}", plugin.id(),
                                    suspects.empty() ? "" : ", in another call",
                                    cause.error.reason),
                        {},
                        true};
  for (const bh_handle call : calls) {
    if (auto* const request = plugin.find<Request>(call)) {
      plugin.remove(*request);
      request->answer(is_culprit(call) ? blamed : bystander);
    }
  }
}

} // namespace bulkhead
