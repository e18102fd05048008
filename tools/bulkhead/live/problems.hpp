// How `status` and `ctl` print what is wrong with plugins.
#pragma once

#include <bulkhead/cpp/value.hpp>

#include <string>
#include <string_view>

namespace bulkhead::cli {

// Empty if `fix` is.
std::string fix_line(std::string_view indent, std::string_view fix);

// The first few of a list of `plugin`, `message` and `fix`.
std::string problems_text(bh::View problems);

} // namespace bulkhead::cli
