// The difference between a runtime in a helper process and one in a host.
//
// A helper runs one plugin. The other plugins, the log and the report are in the host. So the parts
// that would keep or deliver something hand it to this interface, which tools/helper implements. In
// a host they have a null pointer. Calls go through a RelayedParty instead.
#pragma once

#include <bulkhead/context.h>

#include <cstdint>
#include <string_view>

#include "base/result.hpp"

namespace bulkhead {

class HostLink {
public:
  virtual void publish(std::string_view topic, View value) = 0;
  virtual void subscribe(bh_handle subscription, std::string_view topic) = 0;
  virtual void unsubscribe(bh_handle subscription) = 0;

  // How many of the subscription's events its plugin has got in all, or was told that it missed.
  virtual void confirm_events(bh_handle subscription, std::uint64_t count) = 0;

  virtual void conceal(std::string_view secret) = 0;
  virtual void add_to_journal(bh_log_level level, std::string_view code,
                              std::string_view message) = 0;

protected:
  ~HostLink() = default;
};

} // namespace bulkhead
