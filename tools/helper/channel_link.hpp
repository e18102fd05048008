// The HostLink of a helper: each function becomes a message on the channel.
#pragma once

#include "base/host_link.hpp"
#include "compartment/compartment.hpp"
#include "send.hpp"

namespace bulkhead::helper {

class ChannelLink final : public HostLink {
public:
  // A call waits in the queue of the host's proxy until the present callback has returned, so
  // that it can still be cancelled. An event or an answer leaves at once, and must not overtake it.
  void send_calls_of(const Compartment& plugin, Compartment& host) {
    plugin_ = plugin.number();
    outgoing_ = &host.queue;
  }
  void send_after_calls(MessageType type, std::initializer_list<View> fields) {
    outgoing_->flush(plugin_);
    send(type, fields);
  }

  void publish(std::string_view topic, View value) override {
    send_after_calls(MessageType::publish, {text_field(topic), value});
  }
  void subscribe(bh_handle subscription, std::string_view topic) override {
    send(MessageType::subscribe, {number_field(subscription), text_field(topic)});
  }
  void unsubscribe(bh_handle subscription) override { subscribe(subscription, ""); }
  void confirm_events(bh_handle subscription, std::uint64_t count) override {
    send(MessageType::events_taken, {number_field(subscription), number_field(count)});
  }

  void conceal(std::string_view secret) override {
    send(MessageType::conceal, {text_field(secret)});
  }
  void add_to_journal(bh_log_level level, std::string_view code,
                      std::string_view message) override {
    send(MessageType::journal, {number_field(level), text_field(code), text_field(message)});
  }

private:
  SenderId plugin_ = no_sender;
  RunQueue* outgoing_ = nullptr;
};

} // namespace bulkhead::helper
