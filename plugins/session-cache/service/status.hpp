// The plugin's part of the report, and the events that it publishes. For the loop thread.
#pragma once

#include "session-cache/cache.hpp"

namespace bulkhead::sessions {

class Status {
public:
  Status(bh::Context context, const Settings& settings) : context_(context), settings_(settings) {}

  void update_report() const;
  void apply_update(InventoryUpdate update);

  // Reports why the scan cannot go on at present. No cause means that it goes on again.
  void set_shortage(std::optional<Error> cause);

  void announce(std::string_view task, const Progress& progress) const;

  [[nodiscard]] const InventoryState& state() const { return state_; }
  [[nodiscard]] bool index_outdated() const { return index_outdated_; }
  [[nodiscard]] Value details() const;

private:
  [[nodiscard]] std::optional<Error> degradation() const;
  [[nodiscard]] std::string single_file_warning() const;
  [[nodiscard]] std::string summary() const;

  bh::Context context_;
  const Settings& settings_;
  std::uint64_t serial_ = 0;
  InventoryState state_;
  bool index_outdated_ = false;
  std::optional<Error> shortage_;
};

} // namespace bulkhead::sessions
