// Values as the clients of the control channel get them, which is as JSON.
#pragma once

#include "log/log.hpp"

namespace bulkhead::control {

// A copy with a short text in place of each lent file. A plain copy would keep the files open.
Value with_files_as_text(View value);

// The same, or a short text in place of the whole if it is too large for a trace or an event.
Value copy_if_small(View value);

// A value as a trace or an event shows it: small, and without known secrets.
Value shown_value(const Log& log, View value, std::string_view author);

} // namespace bulkhead::control
