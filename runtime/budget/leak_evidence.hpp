// Decides whether one plugin leaks descriptors, from counts that other threads disturb.
//
// While another thread runs, what appears during one callback proves nothing. So the changes in a
// plugin's callbacks are gathered, with those in the gaps between them, and the plugin is blamed
// only when all of this holds:
//
// - Far more callbacks end with a rise than with a fall. One burst counts as one rise.
// - The count has really grown, by far more than it wanders in the gaps.
// - It rises several times as fast in the callbacks as in the gaps.
//
// It has no clock and makes no system call, so a test can drive it.
#pragma once

#include <cstdint>

namespace bulkhead {

class LeakEvidence {
public:
  void add_callback(std::int64_t change, std::uint64_t duration_ns);
  void add_gap(std::int64_t change, std::uint64_t duration_ns);

  // How many the plugin has leaked, or 0 while that is in doubt. Evidence counts only once.
  std::int64_t take_leaked();

private:
  struct Sum {
    double change = 0;
    double ns = 0;
  };

  double rises_ = 0;
  double falls_ = 0;
  Sum callbacks_;
  Sum gaps_;
  double squares_of_gaps_ = 0;
};

} // namespace bulkhead
