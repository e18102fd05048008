#include "budget/leak_evidence.hpp"

#include <algorithm>
#include <cmath>

namespace bulkhead {
namespace {

// In standard deviations. Chance reaches six about once in a billion, and it takes 36 callbacks.
constexpr double telling_surplus_of_rises = 6;
constexpr double telling_growth_over_noise = 3;

constexpr double telling_rate = 4;

// Gaps that are short may by chance have missed a few rises, each as large as those in the
// callbacks.
constexpr double rises_missed_by_gaps = 4;

// Past this the older evidence counts half, so that a long innocence does not hide a new leak.
constexpr double most_changes_remembered = 1024;

} // namespace

void LeakEvidence::add_callback(std::int64_t change, std::uint64_t duration_ns) {
  rises_ += change > 0 ? 1 : 0;
  falls_ += change < 0 ? 1 : 0;
  callbacks_.change += static_cast<double>(change);
  callbacks_.ns += static_cast<double>(duration_ns);
}

void LeakEvidence::add_gap(std::int64_t change, std::uint64_t duration_ns) {
  gaps_.change += static_cast<double>(change);
  gaps_.ns += static_cast<double>(duration_ns);
  squares_of_gaps_ += static_cast<double>(change) * static_cast<double>(change);
}

std::int64_t LeakEvidence::take_leaked() {
  const double growth = callbacks_.change + std::min(gaps_.change, 0.0);
  const double surplus = rises_ - falls_;
  const double noise = telling_growth_over_noise * std::sqrt(squares_of_gaps_);
  const double usual_rise = std::max(callbacks_.change / std::max(surplus, 1.0), 1.0);
  const double most_in_gaps =
      std::max(gaps_.change, 0.0) + noise + rises_missed_by_gaps * usual_rise;
  if (surplus > 0 && surplus >= telling_surplus_of_rises * std::sqrt(rises_ + falls_) &&
      growth > noise && growth * gaps_.ns >= telling_rate * most_in_gaps * callbacks_.ns) {
    *this = {};
    return static_cast<std::int64_t>(growth);
  }
  if (rises_ + falls_ > most_changes_remembered) {
    for (double* const sum : {&rises_, &falls_, &callbacks_.change, &callbacks_.ns, &gaps_.change,
                              &gaps_.ns, &squares_of_gaps_}) {
      *sum /= 2;
    }
  }
  return 0;
}

} // namespace bulkhead
