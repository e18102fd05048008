#include "hosted_plugin.hpp"

#include "os/helper.hpp"
#include "send.hpp"
#include "services/subscription.hpp"

namespace bulkhead::helper {

namespace {

// The host's numbers for senders must not meet those of this process's own compartments.
SenderId lane_for(SenderId in_host) {
  return in_host == no_sender ? no_sender : in_host | SenderId{1} << 63U;
}

// Goes back to the host once all before it in its lane has been worked off.
class ReturnMark final : public Task {
public:
  static void queue(Compartment& plugin, SenderId sender) {
    auto mark = std::make_unique<ReturnMark>(sender);
    plugin.defer(*mark, lane_for(sender));
    static_cast<void>(mark.release());
  }

  explicit ReturnMark(SenderId sender) : sender_(sender) {}

  void run() override {
    const std::unique_ptr<ReturnMark> self(this);
    send(MessageType::mark, {number_field(sender_)});
  }

private:
  SenderId sender_;
};

} // namespace

HostedPlugin::HostedPlugin(const PluginParts& parts, const Catalog& catalog, ChannelLink& link,
                           CallTracker& tracker, PluginConfig config)
    : Plugin(parts, std::move(config), Side::helper), catalog_(catalog), link_(link),
      tracker_(tracker),
      relay_(
          host_, parts.services,
          [this](MessageType type, auto fields) { send_from_relay(type, fields); }, send,
          CallRelay::Peer::host),
      descriptors_before_load_(shared().system.census().count()) {
  link.send_calls_of(*this, host_);
  tracker.follow(*this, *this);
  send_other_calls_to_host();
  load(make_local_module(*this, catalog));
}

void HostedPlugin::continue_after_fork(std::uint32_t descriptors) {
  descriptors_at_fork_ = descriptors;
  measures_itself_ = false;
  sent_cpu_ns_ = 0;
  heartbeat_.stop();
}

void HostedPlugin::begin_measuring() {
  if (!std::exchange(measures_itself_, true)) {
    os::measure_own_memory();
    shared().system.count_after_fork();
  }
}

// Only the loop sends a heartbeat, and only between callbacks. A ping may be far back in the
// channel, so while the plugin is busy it is sent unasked, after a silence of one and a half pings.
void HostedPlugin::callback_begins(std::uint64_t call) {
  if (!heartbeat_.running() && stage() == Stage::running) {
    heartbeat_.start(std::max(settings().heartbeat_timeout_ms / 10 * 3, 1U));
  }
  if (call != 0 && settings().pool && relay_.begins(call)) {
    const bool starts_timeout =
        settings().pool.call_timeout_ms != 0 && settings().pool.calls_at_once() != 1;
    (starts_timeout ? send : send_quietly)(MessageType::begun, {number_field(call)});
  }
}

// A pool takes an answer to mean that the instance has room again. So that of an abandoned call
// waits for its jobs, and each comes behind the news of how much memory the call has left in use.
void HostedPlugin::send_from_relay(MessageType type, std::initializer_list<View> fields) {
  if (type == MessageType::answer && settings().pool) {
    if (tracker_.still_works_on(static_cast<std::uint64_t>(fields.begin()->integer_or(0)))) {
      return;
    }
    if (settings().pool.recycle_memory != 0) {
      begin_measuring();
      send_usage();
    }
  }
  link_.send_after_calls(type, fields);
}

// A caller still waits for this answer only if its timeout has fired here sooner than in the host.
void HostedPlugin::abandoned_call_has_ended(std::uint64_t call) {
  if (settings().pool) {
    const Error late{BH_ERROR_TIMEOUT, id() + " did not answer in time", {}, true};
    send_from_relay(MessageType::answer, {number_field(call), error_field(late), View()});
  }
}

void HostedPlugin::send_other_calls_to_host() {
  parts().services.directory.set_default(
      {.party = &host_,
       .instance = host_.instance(),
       .self = &relay_,
       .serve =
           [](void* relay, const bh_context*, const bh_request* request) {
             static_cast<CallRelay*>(relay)->pass_on(*request);
           },
       .abandoned = [](void*, const bh_context*,
                       bh_handle request) { send(MessageType::abandon, {number_field(request)}); },
       .flags = BH_SERVICE_TAKES_ITEMS | BH_SERVICE_TAKES_FILES});
}

void HostedPlugin::receive(const Frame& frame) {
  if (relay_.receive(frame, sender_) || handover_.receive(frame)) {
    return;
  }
  switch (frame.type()) {
  case MessageType::sender: sender_ = lane_for(frame.number(0)); break;
  case MessageType::mark: ReturnMark::queue(*this, frame.number(0)); break;
  case MessageType::pause:
    set_sender_paused(lane_for(frame.number(0)), frame.value(1).bool_or(false));
    break;
  case MessageType::event: receive_event(frame); break;
  case MessageType::log_level: log().set_level(frame.small(0)); break;
  case MessageType::send_code: code_.send_piece(frame); break;
  case MessageType::ping: send_heartbeat(); break;
  case MessageType::load: // after an upgrade has failed
    clear_failure();
    load(make_local_module(*this, catalog_, *manifest()));
    break;
  case MessageType::start:
    confine();
    start();
    break;
  default: ending_ = frame.type() == MessageType::end; stop();
  }
}

void HostedPlugin::receive_event(const Frame& frame) {
  const View value = frame.value(4);
  const bh_event event{sizeof event, frame.small(1), frame.text(2).data(), frame.text(3).data(),
                       value.raw()};
  // The subscription may have ended meanwhile.
  if (auto* const subscription = find<Subscription>(frame.number(0))) {
    subscription->confirms = frame.value(5).bool_or(false);
    static_cast<void>(Events::deliver(*subscription, event, sender_));
  }
}

void HostedPlugin::send_heartbeat() {
  heartbeat_.stop();
  begin_measuring();
  send_usage();
  send(MessageType::heartbeat, {});
}

// The runtime opens all that it will ever need first, so that the limit is the plugin's alone.
void HostedPlugin::confine() {
  if (own_descriptors_ != 0) {
    return; // for an earlier instance
  }
  if (descriptors_at_fork_ != 0) {
    own_descriptors_ = descriptors_at_fork_; // it has no `spawn`, and seldom needs the poller
  } else {
    shared().system.spawner().check();
    shared().system.poller().check();
    own_descriptors_ = shared().system.census().count() -
                       static_cast<std::uint32_t>(part<PluginListeners>().inherited.size());
  }
  os::limit_descriptors(own_descriptors_ + wanted_limit()).check();
  const std::uint32_t most = os::descriptor_limit();
  shared().budget.ledger.set_budget(most - std::min(own_descriptors_, most));
  const std::uint32_t limit = std::min(wanted_limit(), shared().budget.ledger.budget());
  shared().budget.ledger.set_quota(quota, std::min(wanted_reserve(), limit), limit);
}

void HostedPlugin::send_usage() {
  const std::uint32_t open =
      own_descriptors_ != 0 && measures_itself_ ? shared().system.census().count() : 0;
  const std::uint32_t in_use = std::max(quota.in_use(), open - std::min(open, own_descriptors_));
  peak_ = std::max({peak_, in_use, quota.peak()});
  const os::ProcessUsage process =
      measures_itself_ ? os::own_usage() : os::ProcessUsage{os::cpu_ns_of(0), last_memory_bytes_};
  last_memory_bytes_ = process.memory_bytes;
  const std::uint64_t loop_ns = queue.used_ns() - std::exchange(sent_loop_ns_, queue.used_ns());
  send_quietly(MessageType::usage,
               {number_field(in_use), number_field(peak_), number_field(count_operations()),
                number_field(usage.unfinished_jobs), number_field(process.memory_bytes),
                number_field(quota.denied - std::exchange(sent_denials_, quota.denied)),
                number_field(process.cpu_ns - std::exchange(sent_cpu_ns_, process.cpu_ns)),
                number_field(loop_ns), number_field(usage.job_ns.exchange(0))});
}

void HostedPlugin::changed(Stage before) {
  if (before == Stage::starting && stage() != before) {
    handover_.start_ended();
  }
  if (is_open() && stage() == before) {
    send_usage();
    send(MessageType::self_report,
         {self_report.details, self_report.degraded ? error_field(*self_report.degraded) : Value(),
          Value(self_report.loading)});
  }
  if (attempt_has_failed(stage()) && !attempt_has_failed(before)) {
    send_usage();
    send(MessageType::failed,
         {number_field(static_cast<std::uint64_t>(cause()->code)),
          number_field(static_cast<std::uint64_t>(cause()->phase)), error_field(cause()->error)});
  }
  defer(send_stage_); // ahead of any timer that the plugin has set meanwhile, which may block
}

void HostedPlugin::description_changed() {
  send(MessageType::described, {describe_manifest(*manifest())});
}

// After the plugin's callback, so that the host has heard all that it said there.
void HostedPlugin::send_stage() {
  if (std::exchange(sent_stage_, stage()) == stage()) {
    return;
  }
  if (stage() == Stage::loaded) {
    send_usage();
    Value files = bh::list();
    for (const std::string& path : std::exchange(sources, {})) {
      files.push(path);
    }
    send(MessageType::loaded, {describe_manifest(*manifest()), files});
  } else if (stage() == Stage::running) {
    if (measures_itself_) {
      send_usage();
    }
    send(MessageType::started, {});
  } else if (idle()) {
    send_usage();
    (ending_ ? send_quietly : send)(MessageType::stopped, {}); // its exit wakes the host
  }
}

} // namespace bulkhead::helper
