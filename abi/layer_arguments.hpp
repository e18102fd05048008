// A list of config layers, as a host gives it.
#pragma once

#include <bulkhead/config.h>

#include <vector>

#include "base/flags.hpp"
#include "base/sized.hpp"

namespace bulkhead::abi {

// There is at least one.
inline Result<std::vector<bh_config_layer>> read_layer_list(const bh_config_layer* const* layers) {
  std::vector<bh_config_layer> whole;
  for (; layers != nullptr && *layers != nullptr; ++layers) {
    const bh_config_layer& layer = whole.emplace_back(read_sized(**layers));
    check_known_flags(layer.flags, BH_LAYER_OPTIONAL).check();
    if ((layer.path != nullptr) + (layer.value != nullptr) + (layer.setting != nullptr) != 1) {
      return Error{BH_ERROR_ARGUMENT,
                   "a layer needs its `size`, and one of `path`, `value` and `setting`"};
    }
  }
  if (whole.empty()) {
    return Error{BH_ERROR_ARGUMENT, "there is no layer"};
  }
  return whole;
}

} // namespace bulkhead::abi
