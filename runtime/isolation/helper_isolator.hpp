// Runs plugins in helper processes, for the supervisor.
#pragma once

#include "isolation/helper_process.hpp"
#include "supervisor/placement/isolator.hpp"

namespace bulkhead {

class HelperIsolator final : public Isolator {
public:
  explicit HelperIsolator(HelperOptions options) : options_(std::move(options)) {}

  std::unique_ptr<Module> make_isolated_module(Plugin& plugin,
                                               std::shared_ptr<const KeptCode> code) override;
  std::unique_ptr<Module> make_pool_module(Plugin& plugin,
                                           std::shared_ptr<const KeptCode> code) override;
  [[nodiscard]] std::string interpreter_for(const PluginSettings& settings) const override {
    return bulkhead::interpreter_for(options_, settings);
  }
  [[nodiscard]] Quota& helper_quota() const override { return options_.quota; }
  [[nodiscard]] const HelperOptions& options() const { return options_; }

private:
  HelperOptions options_;
};

} // namespace bulkhead
