// A host whose config is an application's file and a user's optional one.
#pragma once

#include "boot/scripts.hpp"
#include "plugins/paths.hpp"

namespace bulkhead::test {

struct LayerFiles {
  LayerFiles(std::string_view app_text, std::string_view user_text) {
    write_file(app, app_text);
    write_file(user, user_text);
  }

  TemporaryDirectory root;
  std::string home = root / "home";
  std::string app = root / "app.yaml";
  std::string user = root / "user.yaml";
};

struct LayeredHost : TestHost {
  explicit LayeredHost(const LayerFiles& given)
      : TestHost({.home = given.home, .flags = BH_HOST_NO_STORED_REPORT}), files(given) {}

  // Boots, or reloads.
  bh::Result<void> read(std::uint32_t user_flags = BH_LAYER_OPTIONAL) {
    try {
      configure_layers({{.path = files.app}, {.path = files.user, .flags = user_flags}});
    } catch (const bh::Exception& refusal) {
      return refusal.error();
    }
    if (phase() == BH_PHASE_CREATED) {
      start();
    }
    run(BH_PHASE_SETTLED);
    return {};
  }

  // The ids of the plugins that run, as "a b".
  [[nodiscard]] std::string running() const {
    std::string ids;
    const bh::Value whole = report();
    for (const bh::View each : whole["plugins"].items()) {
      if (each["state"].string() == "active") {
        ids.append(ids.empty() ? "" : " ").append(each["id"].string());
      }
    }
    return ids;
  }

  const LayerFiles& files;
};

} // namespace bulkhead::test
