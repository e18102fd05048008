// `report --diff`: what differs between one boot and the last good one.
#pragma once

#include <bulkhead/bulkhead.hpp>

namespace bulkhead::cli {

// `reports` are those of bh_report_load_all, and `shown` is the index of one. The result is what
// docs/guides/operating.md describes. Throws if no other boot was good.
bh::Value diff_from_last_good(bh::View reports, std::size_t shown);

std::string diff_text(bh::View diff);

} // namespace bulkhead::cli
