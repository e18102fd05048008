// The one plugin of a helper. The host's supervisor says when each step is due.
#pragma once

#include "call_tracker.hpp"
#include "channel_link.hpp"
#include "handover.hpp"
#include "isolation/call_relay.hpp"
#include "loaded_code.hpp"
#include "services/relayed_party.hpp"
#include "supervisor/life/plugin.hpp"

namespace bulkhead::helper {

class HostedPlugin final : public Plugin, CallTracker::Owner {
public:
  HostedPlugin(const PluginParts& parts, const Catalog& catalog, ChannelLink& link,
               CallTracker& tracker, PluginConfig config);

  // Once it has loaded.
  [[nodiscard]] bool has_library_opened_descriptors() const {
    return shared().system.census().count() != descriptors_before_load_;
  }

  // In a process that was forked when it had loaded, and that has so many descriptors.
  void continue_after_fork(std::uint32_t descriptors);

  void receive(const Frame& frame);

  // It holds the requests that the host is to answer.
  [[nodiscard]] Party& host() { return host_; }

  // It has been told to end, and has.
  [[nodiscard]] bool finished() const { return ending_ && idle() && sent_stage_ == stage(); }

private:
  [[nodiscard]] bool idle() const { return is_unloaded(stage()) || stage() == Stage::backing_off; }
  void changed(Stage before) override;
  void description_changed() override;
  void callback_begins(std::uint64_t call) override;
  void abandoned_call_has_ended(std::uint64_t call) override;
  void send_from_relay(MessageType type, std::initializer_list<View> fields);
  void begin_measuring();
  void send_other_calls_to_host();
  void send_stage();
  void confine();
  void send_usage();
  void send_heartbeat();
  void receive_event(const Frame& frame);

  const Catalog& catalog_;
  ChannelLink& link_;
  CallTracker& tracker_;
  RelayedParty host_{shared()};
  SenderId sender_ = no_sender; // the lane of what the host sends next
  CallRelay relay_;
  LoadedCode code_{settings()};
  HandoverSide handover_{*this};
  Timer heartbeat_{loop().timers(), [this] { send_heartbeat(); }};
  FunctionTask send_stage_{[this] { send_stage(); }};
  Stage sent_stage_ = Stage::unloaded;

  bool ending_ = false;
  std::uint32_t descriptors_before_load_ = 0;
  std::uint32_t descriptors_at_fork_ = 0; // 0 unless it was forked

  // A forked process has to ask the broker for its own counters, which a short life is not worth.
  bool measures_itself_ = true;

  std::uint32_t own_descriptors_ = 0;
  std::uint32_t peak_ = 0;
  std::uint64_t sent_loop_ns_ = 0;
  std::uint64_t sent_cpu_ns_ = 0;
  std::uint64_t sent_denials_ = 0;
  std::uint64_t last_memory_bytes_ = 0;
};

} // namespace bulkhead::helper
