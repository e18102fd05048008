// The table of `ctl calls`.
#pragma once

#include <bulkhead/cpp/report_view.hpp>

#include <string>

namespace bulkhead::cli {

// From the reply to the request `calls`.
std::string calls_table(bh::View reply);

// "/srv/a.png, /srv/a.jpg"
std::string lent_files_text(bh::CallView call);

} // namespace bulkhead::cli
