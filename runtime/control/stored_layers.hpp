// A copy of the layers that a host was configured with, so that `ctl` can read them again.
#pragma once

#include <bulkhead/config.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/result.hpp"

namespace bulkhead::control {

class StoredLayers {
public:
  void assign(std::span<const bh_config_layer> layers);
  [[nodiscard]] bool empty() const { return layers_.empty(); }

  // Valid until the next `assign`.
  [[nodiscard]] std::vector<bh_config_layer> view() const;

private:
  struct Layer {
    std::uint32_t flags = 0;
    std::optional<std::string> path{};
    std::optional<Value> value{};
    std::optional<std::string> setting{};
  };

  std::vector<Layer> layers_;
};

} // namespace bulkhead::control
