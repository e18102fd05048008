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
  // Reloads the config from these.
  virtual Result<void> read_again(const StoredLayers& layers) = 0;

  // The boot is over, and so is any reload or restart.
  [[nodiscard]] virtual bool has_booted() const = 0;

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
  bool close();

  StoredLayers layers;

private:
  using ExchangePointer = std::shared_ptr<Exchange>;

  // A call or a subscription that was made for a client.
  struct Relay {
    Control* control;
    ExchangePointer exchange;
    bh_handle handle = BH_NO_HANDLE;
  };

  // A restart, enable, disable or reload whose result is not known yet.
  struct Change {
    ExchangePointer exchange;
    std::uint64_t began_ns;
    std::string summary{};
    std::optional<std::string> rollback{};
  };

  void attend();
  void carry_out(const ExchangePointer& exchange);
  void end_abandoned_relays();
  void fail(Exchange& exchange, const Error& error) const;
  [[nodiscard]] PluginNode& plugin_named(std::string_view id) const;

  [[nodiscard]] Value list_services() const;
  Value set_log_level(View request);
  void call(const ExchangePointer& exchange);
  static void BH_CALL pass_item(void* user, const bh_value* item);
  void resume_streams();
  void upgrade(const ExchangePointer& exchange);
  void follow_events(const ExchangePointer& exchange);
  void follow_calls(const ExchangePointer& exchange);

  void begin_change(const ExchangePointer& exchange);
  void check_changes();
  void read_reload_events(Change& change) const;
  [[nodiscard]] Value result_of_reload(const Change& change) const;
  [[nodiscard]] Value result_for_plugin(const Exchange& exchange) const;

  Owner& owner_;
  const PluginParts& parts_;
  const ReportSources& sources_;
  Supervisor& supervisor_;
  Party& host_;
  Server server_;
  Tracer tracer_;
  std::list<Relay> relays_;
  std::vector<Change> changes_;
  Timer change_check_;
  Timer stream_check_;
};

} // namespace bulkhead::control
