// control.h
#include <bulkhead/control.h>

#include "control/client.hpp"
#include "edge.hpp"
#include "report/rendering/renderers.hpp"
#include "text/paths.hpp"
#include "value/packed.hpp"

using namespace bulkhead;
using namespace bulkhead::abi;

bh_status BH_CALL bh_control_send(const char* home, uint32_t pid, const bh_value* request,
                                  bh_control_item_fn item, void* user, bh_value** reply,
                                  bh_error* error) {
  return reporting(error, [&]() -> Result<void> {
    if (any_null(home, request, reply)) {
      return null_argument();
    }
    *reply = nullptr;
    measure_value(request).check();
    const auto receive = [&](View each) { return item == nullptr || item(user, each.raw()) != 0; };
    *reply = export_value(*control::send_request(*expand_tilde(home), pid, request, receive));
    return {};
  });
}

bh_status BH_CALL bh_report_to_metrics(const bh_value* report, bh_value** text, bh_error* error) {
  return reporting(error, [&]() -> Result<void> {
    if (text == nullptr) {
      return null_argument();
    }
    *text = nullptr;
    measure_value(report).check();
    if (!View(report)["outcome"].is(BH_STRING)) {
      return Error{BH_ERROR_ARGUMENT, "the value is not a report"};
    }
    *text = export_value(Value(metrics_text(report)));
    return {};
  });
}
