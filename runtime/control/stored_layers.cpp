#include "control/stored_layers.hpp"

#include "value/packed.hpp"

namespace bulkhead::control {

void StoredLayers::assign(std::span<const bh_config_layer> layers) {
  std::vector<Layer> copies;
  for (const bh_config_layer& layer : layers) {
    if (layer.path != nullptr) {
      copies.push_back({.flags = layer.flags, .path = layer.path});
    } else if (layer.setting != nullptr) {
      copies.push_back({.flags = layer.flags, .setting = layer.setting});
    } else {
      // One that cannot be copied must stay unreadable, or a reload would go on without it.
      copies.push_back(
          {.flags = layer.flags,
           .value = measure_value(layer.value) ? Value(View(layer.value)) : Value("malformed")});
    }
  }
  layers_ = std::move(copies);
}

std::vector<bh_config_layer> StoredLayers::view() const {
  std::vector<bh_config_layer> layers;
  layers.reserve(layers_.size());
  for (const auto& [flags, path, value, setting] : layers_) {
    layers.push_back({sizeof(bh_config_layer), flags, path ? path->c_str() : nullptr,
                      value ? value->raw() : nullptr, setting ? setting->c_str() : nullptr});
  }
  return layers;
}

} // namespace bulkhead::control
