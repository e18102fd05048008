#include "config_options.hpp"

namespace bulkhead::cli {

std::vector<Parameter> with_config(std::vector<Parameter> others) {
  others.insert(others.begin(), {"CONFIG", Parameter::required, "The config file"});
  others.push_back({"--user", Parameter::many,
                    "A config file to merge on top; it may be missing, and a bad entry keeps only "
                    "its plugin off"});
  others.push_back({"--set", Parameter::many,
                    "KEY=VALUE to merge last, such as plugins.sessions.config.batch=16"});
  return others;
}

bh::Result<void> configure(const bh::Host& host, const Arguments& arguments) {
  std::vector<bh::ConfigLayer> layers{{.path = arguments.get("CONFIG")}};
  for (const std::string& path : arguments.all("--user")) {
    layers.push_back({.path = path, .flags = BH_LAYER_OPTIONAL});
  }
  for (const std::string& setting : arguments.all("--set")) {
    layers.push_back({.setting = setting});
  }
  try {
    host.configure_layers(layers);
    return {};
  } catch (const bh::Exception& refusal) {
    return refusal.error();
  }
}

} // namespace bulkhead::cli
