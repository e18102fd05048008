// Keeps systemd told of what the host of `boot` does. Without a service manager it does nothing.
#pragma once

#include <bulkhead/bulkhead.hpp>

#include <atomic>

#include "system/service_manager.hpp"

namespace bulkhead::cli {

class ServiceStatus {
public:
  ServiceStatus(const bh::Host& host, os::ServiceManager manager);

  // The boot is over, well or not. From a good one on, the status follows the plugins' states, and
  // the loop feeds the watchdog.
  void booted();

  void reloading();
  void reloaded();

  // [any thread]
  void stopping();

private:
  enum class Told { nothing, ready, stopping };

  [[nodiscard]] bool runs() const;
  [[nodiscard]] std::string status_line() const;
  void send_news();
  bool send(const std::string& state);

  const bh::Host& host_;
  const os::ServiceManager manager_;
  std::atomic<Told> told_ = Told::nothing;
  bool ready_is_due_ = false;
  bool status_is_due_ = false;
  bool failure_was_logged_ = false;
  bh::Resource changes_;
  bh::Resource news_timer_;
  bh::Resource watchdog_timer_;
};

} // namespace bulkhead::cli
