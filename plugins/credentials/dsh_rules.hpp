// Where dsh is stricter than this plugin. It does not boot on a file that it refuses, so `doctor`
// has to name what this plugin reads without complaint.
#pragma once

#include <string_view>

#include "document.hpp"

namespace bulkhead::credentials {

// Up to 100 of {line, reason, fix}, for a file that this plugin accepts and dsh from 0.1.1 on does
// not. None of them quotes a value.
Value objections_of_dsh(std::string_view bytes, const Document& document);

} // namespace bulkhead::credentials
