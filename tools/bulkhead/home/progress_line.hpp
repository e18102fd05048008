#pragma once

#include <bulkhead/bulkhead.hpp>

namespace bulkhead::cli {

// One line on stderr, if that is a terminal, which each `sessions.progress` event overwrites.
class ProgressLine {
public:
  explicit ProgressLine(bh::Context context);
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { clear(); }

  // Call it before printing anything else.
  void clear();

private:
  void show(bh::View progress);

  std::size_t width_ = 0;
  bh::Resource subscription_;
};

} // namespace bulkhead::cli
