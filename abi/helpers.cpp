// The functions of host.h that need no runtime.
#include "base/flags.hpp"
#include "base/status.hpp"
#include "edge.hpp"
#include "report/rendering/renderers.hpp"
#include "text/paths.hpp"
#include "value/json.hpp"
#include "value/packed.hpp"
#include "value/stray_bytes.hpp"

using namespace bulkhead;
using namespace bulkhead::abi;

namespace {

// Checks `value`, and stores what `convert` makes of it.
template <class Convert>
bh_status export_converted(const bh_value* value, bh_value** out, bh_error* error,
                           Convert convert) {
  return reporting(error, [&]() -> Result<void> {
    if (out == nullptr) {
      return null_argument();
    }
    *out = nullptr;
    measure_value(value).check();
    *out = export_value(convert(View(value)));
    return {};
  });
}

bh_status export_stored(const char* home, bh_value** out, bh_error* error,
                        Result<Value> (*load)(const std::string&)) {
  return export_converted(nullptr, out, error, [&](View) {
    if (home == nullptr) {
      throw bh::Exception(null_argument());
    }
    return *load(*expand_tilde(home));
  });
}

bh_status export_rendered(const bh_value* report, bh_value** out, bh_error* error,
                          std::string (*render)(View)) {
  return export_converted(report, out, error, [&](View view) {
    if (!view["outcome"].is(BH_STRING)) {
      throw bh::Exception(BH_ERROR_ARGUMENT, "the value is not a report");
    }
    return Value(render(view));
  });
}

} // namespace

const char* BH_CALL bh_version(void) {
  return BULKHEAD_VERSION;
}

const char* BH_CALL bh_status_name(bh_status status) {
  return status_name(status);
}

bh_status BH_CALL bh_value_copy(const bh_value* value, bh_value** copy, bh_error* error) {
  return reporting(error, [&]() -> Result<void> {
    if (copy == nullptr) {
      return null_argument();
    }
    *copy = nullptr;
    *copy = export_value(value);
    return {};
  });
}

bh_status BH_CALL bh_value_from_json(const char* json, uint64_t size, bh_value** value,
                                     bh_error* error) {
  return export_converted(nullptr, value, error, [&](View) {
    if (json == nullptr) {
      throw bh::Exception(null_argument());
    }
    return *parse_json({json, static_cast<std::size_t>(size)});
  });
}

bh_status BH_CALL bh_value_to_json(const bh_value* value, uint32_t flags, bh_value** json,
                                   bh_error* error) {
  return export_converted(value, json, error, [&](View view) {
    check_known_flags(flags, BH_JSON_INDENT | BH_JSON_ESCAPE_STRAY_BYTES).check();
    if ((flags & BH_JSON_ESCAPE_STRAY_BYTES) == 0) {
      check_all_is_text(view, "value").check();
    }
    return Value(write_json(view, (flags & BH_JSON_INDENT) != 0));
  });
}

bh_status BH_CALL bh_report_load(const char* home, bh_value** report, bh_error* error) {
  return export_stored(home, report, error, load_report);
}

bh_status BH_CALL bh_report_load_all(const char* home, bh_value** reports, bh_error* error) {
  return export_stored(home, reports, error, load_all_reports);
}

bh_status BH_CALL bh_report_to_text(const bh_value* report, bh_value** text, bh_error* error) {
  return export_rendered(report, text, error, report_text);
}

bh_status BH_CALL bh_report_to_html(const bh_value* report, bh_value** html, bh_error* error) {
  return export_rendered(report, html, error, report_html);
}

void BH_CALL bh_value_free(bh_value* value) {
  free_exported_value(value);
}
