// Carries out the requests of the control channel, on the loop. docs/guides/control.md lists them.
// Calls and subscriptions are made in the host's name.
#pragma once

#include "control/server.hpp"
#include "control/stored_layers.hpp"
#include "control/tracer.hpp"
#include "report/building/sources.hpp"

namespace bulkhead::control {

// What Control needs of the runtime that owns it.
class Owner {
public:
  virtual Result<void> begin_change(ChangeKind kind, std::string_view id,
                                    std::span<const bh_config_layer> layers, Change::Done done) = 0;

protected:
  ~Owner() = default;
};

class Control : Pinned {
public:
  Control(Owner& owner, const PluginParts& parts, const ReportSources& sources,
          Supervisor& supervisor, Party& host);

  // Says whether it listens. If not, the journal says why.
  bool open();

  // As Server::close.
  bool close() { return server_.close(); }

  StoredLayers layers;

private:
  using ExchangePointer = std::shared_ptr<Exchange>;

  // A call or a subscription that was made for a client.
  struct Relay {
    Control* control;
    ExchangePointer exchange;
    bh_handle handle = BH_NO_HANDLE;
  };

  void handle_requests();
  void carry_out(const ExchangePointer& exchange);
  void end_abandoned_relays();
  void fail(Exchange& exchange, const Error& error) const;
  [[nodiscard]] PluginNode& plugin_named(std::string_view id) const;

  [[nodiscard]] std::string party_named_in(View request) const;

  [[nodiscard]] Value report(View request) const;
  [[nodiscard]] Value list_services() const;
  Value set_log_level(View request);
  void call(const ExchangePointer& exchange);
  void require_taker_of_files(std::string_view service) const;
  void begin_call(Relay& relay, const Result<View>& arguments);
  void end_call(const Relay& relay, const Result<View>& outcome);
  static void BH_CALL pass_item(void* user, const bh_value* item);
  void resume_streams();
  void follow_events(const ExchangePointer& exchange);
  void follow_calls(const ExchangePointer& exchange);

  void begin_change(const ExchangePointer& exchange, ChangeKind kind);

  Owner& owner_;
  const PluginParts& parts_;
  const ReportSources& sources_;
  Supervisor& supervisor_;
  Party& host_;
  Server server_;
  Tracer tracer_;
  std::list<Relay> relays_;
  Timer stream_check_;
};

} // namespace bulkhead::control
