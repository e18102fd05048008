#include <fmt/format.h>

#include "extensions.hpp"
#include "log/event_codes.hpp"

namespace bulkhead::abi {
namespace {

// Runs `change` on the caller's self-report, unless its instance has ended.
template <class Change>
bh_status change_self_report(const bh_context* context, const char* function, Change change) {
  return on_loop(context, function, [&](Compartment& caller) -> Result<void> {
    if (!caller.is_open()) {
      return caller.admit();
    }
    change(caller.self_report);
    caller.self_report_changed();
    return {};
  });
}

bh_status BH_CALL report_set_details(const bh_context* context, const bh_value* details) {
  return change_self_report(context, "report.set_details", [&](SelfReport& self_report) {
    check_details(details).check();
    self_report.details = View(details);
  });
}

bh_status BH_CALL report_set_degraded(const bh_context* context, const bh_error* cause) {
  return change_self_report(context, "report.set_degraded", [&](SelfReport& self_report) {
    self_report.degraded = cause != nullptr ? std::optional(Error::from(*cause)) : std::nullopt;
  });
}

bh_status BH_CALL report_set_loading(const bh_context* context, uint32_t loading) {
  return change_self_report(context, "report.set_loading",
                            [&](SelfReport& self_report) { self_report.loading = loading != 0; });
}

bh_status BH_CALL report_add_event(const bh_context* context, const char* code,
                                   const char* message) {
  return on_loop(context, "report.add_event", [&](Compartment& caller) -> Result<void> {
    if (any_null(code, message)) {
      return null_argument();
    }
    if (is_runtime_event(code)) {
      return Error{BH_ERROR_ARGUMENT, fmt::format("the code {} is the runtime's own", code)};
    }
    caller.journal().add(BH_LOG_INFO, code, caller.id(), message, Journal::Author::plugin);
    return {};
  });
}

bh_status BH_CALL report_conceal(const bh_context* context, const char* secret, uint32_t size) {
  return on_loop(context, "report.conceal", [&](Compartment& caller) -> Result<void> {
    if (secret == nullptr) {
      return null_argument();
    }
    return caller.conceal({secret, size});
  });
}

} // namespace

const bh_report_ext report_extension{sizeof(bh_report_ext), report_set_details, report_set_degraded,
                                     report_set_loading,    report_add_event,   report_conceal};

} // namespace bulkhead::abi
