// What the supervisor and the report need of a pool, which is in a layer above them.
#pragma once

#include "compartment/notable_calls.hpp"
#include "supervisor/life/module.hpp"

namespace bulkhead {

class InstancePool {
public:
  struct Instance {
    std::uint32_t process_id;
    const char* state;
    std::uint32_t calls; // that it has now
    std::uint64_t memory_bytes;
  };
  [[nodiscard]] virtual std::vector<Instance> instances() const = 0;
  [[nodiscard]] virtual bool forks() const = 0;

  // The calls that instances still work on, although their callers have stopped waiting.
  [[nodiscard]] virtual std::vector<CallRecord> abandoned_calls() const = 0;

  // What the pool runs after an upgrade.
  struct Upgraded {
    SharedManifest manifest;
    std::optional<bh_file_info> file;
  };
  using Done = std::function<void(Result<Upgraded>)>;

  // Replaces the instances one by one with those of this entry, each with the state of the one
  // before it. If one fails, all go back to the old code in the same way. `done` is called after
  // that, unless the upgrade has been called off, which also makes them go back.
  virtual void upgrade_in_turn(const PluginConfig& entry, Done done) = 0;
  virtual void call_off_upgrade() = 0;

protected:
  ~InstancePool() = default;
};

} // namespace bulkhead
