#include "control/control.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "control/calls_under_way.hpp"
#include "control/files_to_lend.hpp"
#include "control/process_cpu.hpp"
#include "control/shown_value.hpp"
#include "report/building/change_result.hpp"
#include "report/building/report.hpp"
#include "services/call_stream.hpp"
#include "text/words.hpp"
#include "value/packed.hpp"
#include "value/stray_bytes.hpp"

namespace bulkhead::control {
namespace {

constexpr std::uint32_t stream_check_ms = 5;
constexpr std::int64_t default_call_timeout_ms = 30'000;

using ChangeCommand = std::pair<std::string_view, ChangeKind>;
constexpr std::array change_commands{
    ChangeCommand{"reload", ChangeKind::reload}, ChangeCommand{"restart", ChangeKind::restart},
    ChangeCommand{"enable", ChangeKind::enable}, ChangeCommand{"disable", ChangeKind::disable},
    ChangeCommand{"upgrade", ChangeKind::upgrade}};

std::string_view text_member(View request, std::string_view key) {
  if (!request[key].is(BH_STRING)) {
    throw bh::Exception(BH_ERROR_ARGUMENT, fmt::format("the request needs a string `{}`", key));
  }
  return request[key].string();
}

} // namespace

Control::Control(Owner& owner, const PluginParts& parts, const ReportSources& sources,
                 Supervisor& supervisor, Party& host)
    : owner_(owner), parts_(parts), sources_(sources), supervisor_(supervisor), host_(host),
      server_(parts.shared, [this] { handle_requests(); }), tracer_(parts.shared, parts.services),
      stream_check_(parts.shared.loop.timers(), [this] { resume_streams(); }) {}

bool Control::open() {
  const Result<void> opened = server_.open();
  if (opened) {
    parts_.shared.audit.expect(server_.shared_descriptors());
    return true;
  }
  // A read-only home is a choice, not a fault.
  const bh_log_level level = opened.status() == BH_ERROR_DENIED ? BH_LOG_INFO : BH_LOG_WARNING;
  parts_.shared.journal.add(level, "control_unavailable", "",
                            "there is no control channel: " + opened.error().reason);
  return false;
}

void Control::handle_requests() {
  const std::vector<ExchangePointer> requests = server_.take_requests();
  tracer_.remove_departed_followers();
  end_abandoned_relays();
  for (const ExchangePointer& exchange : requests) {
    try {
      carry_out(exchange);
    } catch (...) {
      fail(*exchange, bh::current_error());
    }
  }
}

void Control::carry_out(const ExchangePointer& exchange) {
  const std::string_view command = exchange->command();
  if (command == "report") {
    exchange->finish(View(report(exchange->request())));
  } else if (command == "calls") {
    exchange->finish(View(
        with_all_as_text(list_calls_under_way(sources_, party_named_in(exchange->request())))));
  } else if (command == "services") {
    exchange->finish(View(list_services()));
  } else if (command == "log-level") {
    exchange->finish(View(set_log_level(exchange->request())));
  } else if (command == "call") {
    call(exchange);
  } else if (command == "events") {
    follow_events(exchange);
  } else if (command == "trace") {
    follow_calls(exchange);
  } else if (const auto* const change =
                 std::ranges::find(change_commands, command, &ChangeCommand::first);
             change != change_commands.end()) {
    begin_change(exchange, change->second);
  } else {
    fail(*exchange, {BH_ERROR_UNSUPPORTED, fmt::format("Bulkhead {} has no command `{}`",
                                                       BULKHEAD_VERSION, command.substr(0, 64))});
  }
}

void Control::fail(Exchange& exchange, const Error& error) const {
  exchange.finish(parts_.shared.log.redact(error));
}

PluginNode& Control::plugin_named(std::string_view id) const {
  if (const Result<PluginNode*> found = supervisor_.find(id)) {
    return **found;
  }
  std::vector<std::string_view> ids;
  for (const PluginNode* plugin : supervisor_.plugins()) {
    ids.emplace_back(plugin->id());
  }
  id = id.substr(0, 256);
  throw bh::Exception(BH_ERROR_NOT_FOUND,
                      fmt::format("the config has no plugin `{}`{}", id, nearest_hint(id, ids)));
}

// Its `id`, which may be the host's, or missing.
std::string Control::party_named_in(View request) const {
  const std::string_view id = request["id"].string();
  return id.empty() || id == BH_HOST_ID ? std::string(id) : plugin_named(id).id();
}

Value Control::report(View request) const {
  Value whole = build_report(sources_);
  if (request["process_cpu"].bool_or(false)) {
    whole.add("process_cpu_ms", measure_process_cpu(supervisor_));
  }
  return whole;
}

Value Control::list_services() const {
  Value services = bh::list();
  const auto add = [&](const Provided& service, std::string_view provider, const char* state) {
    services.push(bh::map({{"service", service.name},
                           {"version", service.version},
                           {"provider", provider},
                           {"state", state}}));
  };
  for (const Provided& service : supervisor_.host_services()) {
    add(service, BH_HOST_ID, name_of(ReportedState::active));
  }
  for (const PluginNode* plugin : supervisor_.plugins()) {
    if (plugin->manifest() != nullptr) {
      for (const Provided& service : plugin->manifest()->provides) {
        add(service, plugin->id(), name_of(plugin->state()));
      }
    }
  }
  return services;
}

Value Control::set_log_level(View request) {
  static constexpr std::array<std::string_view, 4> names{"debug", "info", "warning", "error"};
  const auto* const name = std::ranges::find(names, text_member(request, "level"));
  if (name == names.end()) {
    throw bh::Exception(BH_ERROR_ARGUMENT, "the level must be debug, info, warning or error");
  }
  const auto level = static_cast<bh_log_level>(BH_LOG_DEBUG + (name - names.begin()));
  if (!request["id"].is_null()) {
    plugin_named(text_member(request, "id")).set_log_level(level);
  } else {
    parts_.shared.log.set_level(level);
    for (PluginNode* plugin : supervisor_.plugins()) {
      plugin->set_log_level(0);
    }
  }
  return bh::map({{"level", *name}, {"id", request["id"]}});
}

void Control::call(const ExchangePointer& exchange) {
  const View request = exchange->request();
  const std::string_view service = text_member(request, "service");
  check_call_names(service, text_member(request, "method")).check();
  Relay& relay = relays_.emplace_back(Relay{this, exchange});
  if (request["lend"].is_null() || request["lend"] == bh::list()) {
    return begin_call(relay, request["arguments"]);
  }
  require_taker_of_files(service);
  const auto opened = [this, &relay](const Result<View>& arguments) {
    begin_call(relay, arguments);
  };
  host_.begin<FilesToLend>(&relay.handle, request, opened).check();
}

// The call would fail by itself, but only after its files for writing had been emptied.
void Control::require_taker_of_files(std::string_view service) const {
  const Services& services = parts_.services;
  const Provider* const provider = services.directory.find(service, host_).provider;
  if (provider == nullptr || provider->party == nullptr) {
    const std::string why = services.explain_absence ? services.explain_absence(service) : "";
    throw bh::Exception(BH_ERROR_UNAVAILABLE,
                        fmt::format("no running plugin provides the service `{}`{}{}", service,
                                    why.empty() ? "" : ": ", why),
                        "see `bulkhead ctl services`");
  }
  if ((provider->flags & BH_SERVICE_TAKES_FILES) == 0) {
    throw bh::Exception(BH_ERROR_UNSUPPORTED,
                        fmt::format("the service `{}` takes no lent files", service));
  }
}

void Control::begin_call(Relay& relay, const Result<View>& arguments) try {
  if (relay.exchange->is_over()) {
    return end_call(relay, Operation::cancelled());
  }
  const View request = relay.exchange->request();
  const std::int64_t timeout_ms = request["timeout_ms"].integer_or(default_call_timeout_ms);
  const bh_item_callbacks callbacks{sizeof callbacks, 0, &relay, pass_item, nullptr, nullptr};
  const Services::Message message{
      request["service"].string(),
      request["method"].string(),
      *arguments,
      static_cast<std::uint32_t>(std::clamp<std::int64_t>(timeout_ms, 0, BH_FOREVER)),
      {},
      &callbacks};
  const bh_value_fn done = [](void* user, const bh_error* error, const bh_value* reply) {
    const Relay& ended = *static_cast<Relay*>(user);
    ended.control->end_call(ended,
                            error != nullptr ? Result<View>(Error::from(*error)) : View(reply));
  };
  parts_.services.call(host_, message, done, &relay, &relay.handle).check();
} catch (const bh::Exception& failure) {
  end_call(relay, failure.error());
}

void Control::end_call(const Relay& relay, const Result<View>& outcome) {
  const ExchangePointer exchange = relay.exchange;
  relays_.remove_if([&](const Relay& each) { return &each == &relay; });
  if (const Result<void> text = outcome ? check_all_is_text(*outcome, "reply") : outcome.error();
      !text) {
    fail(*exchange, text.error());
  } else if (const Result<std::size_t> files = count_lent_files(*outcome); files && *files != 0) {
    exchange->finish(View(with_files_as_text(*outcome)));
  } else {
    exchange->finish(outcome);
  }
}

// A client that is behind pauses the stream, so none of its items is missed.
void BH_CALL Control::pass_item(void* user, const bh_value* item) {
  const Relay& relay = *static_cast<Relay*>(user);
  if (const Result<void> text = check_all_is_text(item, "item"); !text) {
    relay.control->fail(*relay.exchange, text.error());
    return relay.control->host_.find<Operation>(relay.handle)->cancel();
  }
  relay.exchange->add_item(item);
  if (!relay.exchange->has_room()) {
    find_stream(relay.control->host_, relay.handle)->set_paused(true);
    relay.control->stream_check_.start(stream_check_ms);
  }
}

void Control::resume_streams() {
  for (const Relay& relay : relays_) {
    if (StreamSide* const stream = find_stream(host_, relay.handle)) {
      const bool is_behind = !relay.exchange->has_room();
      stream->set_paused(is_behind);
      if (is_behind) {
        stream_check_.start(stream_check_ms);
      }
    }
  }
}

void Control::follow_events(const ExchangePointer& exchange) {
  const bh_event_fn receive = [](void* user, const bh_event* event) {
    const Relay& relay = *static_cast<Relay*>(user);
    const Log& log = relay.control->parts_.shared.log;
    relay.exchange->count_missed(event->missed);
    relay.exchange->send_item([&] {
      return bh::map({{"topic", log.redact(event->topic)},
                      {"publisher", event->publisher},
                      {"value", shown_value(log, event->value, event->publisher)}});
    });
  };
  Relay& relay = relays_.emplace_back(Relay{this, exchange});
  relay.handle =
      *parts_.events.subscribe(host_, exchange->request()["topic"].string_or("*"), receive, &relay);
  exchange->send_item([] { return Value(); });
}

void Control::follow_calls(const ExchangePointer& exchange) {
  const View request = exchange->request();
  const auto slower_ms = static_cast<std::uint64_t>(
      std::clamp<std::int64_t>(request["slower_ms"].integer_or(0), 0, BH_FOREVER));
  tracer_.add_follower(
      {exchange, party_named_in(request), request["values"].bool_or(false), slower_ms * ns_per_ms});
  exchange->send_item([] { return Value(); });
}

// A call's relay stays until its `done` has run.
void Control::end_abandoned_relays() {
  relays_.remove_if([this](const Relay& relay) {
    if (!relay.exchange->is_over()) {
      return false;
    }
    if (auto* const operation = host_.find<Operation>(relay.handle)) {
      if (!operation->finished()) {
        operation->cancel();
      }
      return false;
    }
    if (auto* const subscription = host_.find<Resource>(relay.handle)) {
      host_.release(*subscription);
    }
    return true;
  });
}

// A reload and an upgrade read the config again.
void Control::begin_change(const ExchangePointer& exchange, ChangeKind kind) {
  if (sources_.status.phase >= BH_PHASE_STOPPING) {
    throw bh::Exception(BH_ERROR_STOPPED, "the host is stopping");
  }
  const auto done = [this, exchange](const Change& change) {
    const Result<Value> result = describe_change(sources_, change);
    result ? exchange->finish(View(*result)) : fail(*exchange, result.error());
  };
  if (kind == ChangeKind::reload) {
    if (layers.empty()) {
      throw bh::Exception(BH_ERROR_STATE, "the host has no config to read again");
    }
    if (const Result<void> accepted = owner_.begin_change(kind, {}, layers.view(), done);
        !accepted) {
      throw bh::Exception(accepted.status(), "the running config stays: " + accepted.error().reason,
                          accepted.error().fix);
    }
    return;
  }
  const PluginNode& plugin = plugin_named(text_member(exchange->request(), "id"));
  if (kind == ChangeKind::restart && plugin.policy.disabled) {
    throw bh::Exception(BH_ERROR_STATE, plugin.id() + " is disabled",
                        "run `bulkhead ctl enable " + plugin.id() + "`");
  }
  owner_.begin_change(kind, plugin.id(), layers.view(), done).check();
  parts_.shared.journal.add(BH_LOG_INFO, "operator_request", plugin.id(),
                            fmt::format("an operator asked to {} it", exchange->command()));
}

} // namespace bulkhead::control
