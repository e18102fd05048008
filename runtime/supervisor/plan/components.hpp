#pragma once

#include "supervisor/plan/plan.hpp"

namespace bulkhead {

// Numbers the strongly connected components of the graph. Two plugins have the same number if each
// needs the other, and otherwise a plugin has a higher one than all that it needs.
std::vector<std::uint32_t> number_components(const std::vector<Planned>& graph);

} // namespace bulkhead
