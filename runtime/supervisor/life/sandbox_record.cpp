#include "supervisor/life/sandbox_record.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "text/words.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t most_denials_in_a_cause = 3;

} // namespace

void SandboxRecord::remember(const Denial& denial) {
  std::erase_if(latest_denials, [&](const Denial& each) { return each.what == denial.what; });
  latest_denials.insert(latest_denials.begin(), denial);
  latest_denials.resize(std::min(latest_denials.size(), most_denials_in_a_cause));
}

void SandboxRecord::add_denials_to(Error& failure) const {
  std::string untold;
  for (const Denial& denial : latest_denials) {
    if (failure.reason.find("let it " + denial.what) == std::string::npos &&
        failure.reason.find(", or " + denial.what) == std::string::npos) {
      untold += (untold.empty() ? "; its sandbox had not let it " : ", or ") + denial.what;
    }
  }
  if (untold.empty()) {
    return;
  }
  append_to_first_line(failure.reason, untold);
  const auto grantable =
      std::ranges::find_if(latest_denials, [](const Denial& each) { return !each.grant.empty(); });
  if (grantable != latest_denials.end() &&
      failure.fix.find(grantable->grant) == std::string::npos) {
    failure.fix = failure.fix.empty() ? grantable->fix
                                      : fmt::format("{}; or else {}", grantable->fix, failure.fix);
  }
}

} // namespace bulkhead
