// Runs plugins in helper processes, for the supervisor.
#pragma once

#include "isolation/helper_process.hpp"
#include "supervisor/placement.hpp"

namespace bulkhead {

class HelperIsolator final : public Isolator {
public:
  explicit HelperIsolator(HelperOptions options) : options_(std::move(options)) {}

  std::unique_ptr<Module> make_isolated_module(Plugin& plugin) override;
  [[nodiscard]] Quota& helper_quota() const override { return options_.quota; }

  // The paths of the host's own code, and of all that it runs in order to start a helper.
  [[nodiscard]] std::vector<std::string> programs() const;

private:
  HelperOptions options_;
};

} // namespace bulkhead
