// A schema may come from a plugin that the host does not trust, and is checked on the loop. So all
// work on a value is counted, and stops at a limit.
#pragma once

#include <cstddef>

#include "base/result.hpp"

namespace bulkhead::schema {

class StepBudget {
public:
  explicit StepBudget(std::size_t steps) : left_(steps) {}

  [[nodiscard]] std::size_t left() const { return left_; }

  void spend(std::size_t steps) {
    if (steps > left_) [[unlikely]] {
      give_up();
    }
    left_ -= steps;
  }

  [[noreturn]] static void give_up() {
    throw bh::Exception(BH_ERROR_TOO_LARGE, "the check takes too many steps");
  }

private:
  std::size_t left_;
};

} // namespace bulkhead::schema
