#include "isolation/isolated_module.hpp"

#include <fmt/format.h>

#include "config/keys.hpp"
#include "config/program_files.hpp"
#include "isolation/blame.hpp"
#include "isolation/lock_relay.hpp"
#include "os/helper.hpp"
#include "os/library.hpp"
#include "text/printable.hpp"
#include "text/quantities.hpp"

namespace bulkhead {
namespace {

constexpr std::uint32_t longest_exit_wait_ms = 1000;

constexpr std::size_t most_sources = 65'536;

// Smaller ones are never what does not fit.
constexpr std::uint64_t smallest_checked_arguments = std::uint64_t{256} * 1024;

// What a helper needs in order to hold a value: the message, and its lists and maps twice. Python
// makes objects of it besides.
std::uint64_t memory_for_arguments(View arguments, bool is_python) {
  std::uint64_t values = 0;
  const auto count = [&](const auto& self, View value) -> void {
    values += value.items().size() + 2 * value.members().size();
    for (const bh_value& item : value.items()) {
      self(self, item);
    }
    for (const bh_member& member : value.members()) {
      self(self, member.value);
    }
  };
  count(count, arguments);
  const std::uint64_t bytes = encoded_size(*arguments.raw()) + values * 2 * sizeof(bh_value);
  return is_python ? 2 * bytes : bytes;
}

} // namespace

IsolatedModule::IsolatedModule(const HelperOptions& options, Plugin& plugin, HelperOrigin origin,
                               HelperObserver* observer)
    : options_(options), plugin_(plugin), origin_(std::move(origin)), observer_(observer),
      file_(origin_.code ? std::optional(origin_.code->file) : std::nullopt) {}

// ---- Loading ----

void IsolatedModule::continue_from(IsolatedModule& parent) {
  parent_ = &parent;
  file_ = parent.file_;
  has_entry_ = true;
  usage_.memory_bytes = parent.usage_.memory_bytes;
  gate_.inherit(parent.gate_);
}

void IsolatedModule::load() {
  if (plugin_.settings().program && standby_ != Standby::kept) {
    if (const Result<std::string> found = locate_program(plugin_.settings()); !found) {
      return plugin_.loaded(found.error());
    }
  }
  lifetime_ = new HelperLifetime(*this);
  plugin_.add(*lifetime_);
  if (std::exchange(standby_, Standby::no) == Standby::kept) {
    window_.reset();
  } else {
    file_ = plugin_.library_file;
    helper_.emplace(options_, plugin_, static_cast<Listener&>(*this), std::move(origin_));
    handover_.emplace(*helper_);
    code_fetch_.emplace(*helper_);
    if (plugin_.settings().sandbox) {
      return; // until it has said what its grants lead to, or has been forked
    }
  }
  send_entry();
}

void IsolatedModule::connected() {
  if (parent_ != nullptr && plugin_.stage() == Stage::loading) {
    plugin_.loaded(parent_->plugin_.shared_manifest());
  }
}

void IsolatedModule::send_entry() {
  if (has_entry_ || plugin_.settings().env.empty()) {
    return send_load({});
  }
  variables_.emplace(options_.host, plugin_, [this](const Result<Value>& variables) {
    if (plugin_.stage() == Stage::loading && !dead_) {
      variables ? send_load(*variables)
                : plugin_.fail({CauseCode::start_failed, CausePhase::load, variables.error()});
    }
  });
}

void IsolatedModule::send_load(View variables) {
  const Rare<ProgramCommand>& program = plugin_.settings().program;
  has_entry_ = true;
  helper_->send(MessageType::load,
                {text_field(plugin_.context()->home),
                 number_field(plugin_.log().level_of(plugin_.id())),
                 entry_keys().write({plugin_.id(), plugin_.settings(), plugin_.policy}),
                 plugin_.shared().host_extensions.libraries(), variables,
                 text_field(program ? std::string_view(program->directory) : "")});
}

void IsolatedModule::approve_sandbox(const Frame& description) {
  if (!plugin_.settings().sandbox) {
    Frame::refuse("it has described a sandbox that it was not given");
  }
  if (const Result<void> verdict = gate_.judge_grants(description); !verdict) {
    plugin_.fail({CauseCode::sandbox_failed, CausePhase::load, verdict.error()});
  } else if (plugin_.stage() == Stage::loading) {
    send_entry();
  }
}

Manifest IsolatedModule::as_proxy(Manifest manifest) {
  manifest.start = [](void* self, const bh_context*, bh_handle request) {
    of(self).start(request);
  };
  manifest.stop = [](void* self, const bh_context*, bh_handle request) {
    // A forked one is never kept, and so need not wait to be told to exit.
    of(self).run_hook(of(self).parent_ != nullptr ? MessageType::end : MessageType::stop, request);
  };
  for (Provided& service : manifest.provides) {
    service.serve = [](void* self, const bh_context*, const bh_request* request) {
      of(self).pass_on(*request);
    };
    service.abandoned = [](void* self, const bh_context*, bh_handle request) {
      of(self).helper_->send(MessageType::abandon, {number_field(request)});
    };
  }
  return manifest;
}

// ---- Sending ----

void IsolatedModule::sender_paused(SenderId sender, bool paused) {
  helper_->send(MessageType::pause, {number_field(sender), Value(paused)});
}

void IsolatedModule::log_level_changed(bh_log_level level) {
  if (helper_) {
    helper_->send(MessageType::log_level, {number_field(level)});
  }
}

void IsolatedModule::pass_on(const bh_request& request) {
  if (const std::uint64_t limit = plugin_.settings().memory_limit; limit != 0) {
    const std::uint64_t needed =
        memory_for_arguments(request.arguments, plugin_.settings().is_python());
    if (needed >= smallest_checked_arguments &&
        needed + std::min<std::uint64_t>(needed, ring_capacity) + usage_.memory_bytes / 2 > limit) {
      throw bh::Exception(
          BH_ERROR_TOO_LARGE,
          fmt::format("the arguments would take {} in {}, which does not fit its `memory_limit` "
                      "of {}",
                      size_text(needed), plugin_.id(), size_text(limit)),
          "lend it a file in place of the data, or raise that limit");
    }
  }
  relay_.pass_on(request);
  if (observer_ != nullptr) {
    observer_->call_sent(request.handle);
  }
}

// For a call, an answer or an event, which a task of the plugin's run queue passes on.
void IsolatedModule::send_in_lane(MessageType type, std::initializer_list<View> fields) {
  const SenderId sender = plugin_.queue.current_sender();
  if (std::exchange(last_sender_, sender) != sender) {
    helper_->send(MessageType::sender, {number_field(sender)});
  }
  const std::size_t size = helper_->send(type, fields);
  if (may_pause() && window_.sent(sender, size)) {
    helper_->send(MessageType::mark, {number_field(sender)});
  }
}

void IsolatedModule::congested(bool is) {
  if (standby_ != Standby::kept) {
    plugin_.queue.set_all_paused(is && may_pause());
  }
}

// ---- Starting and stopping ----

void IsolatedModule::start(bh_handle request) {
  const Result<void> given =
      plugin_.handover != nullptr && !dead_ ? handover_->give(*plugin_.handover) : Result<void>();
  if (!given) {
    return plugin_.fail({CauseCode::start_failed, CausePhase::start, given.error()});
  }
  run_hook(MessageType::start, request);
}

void IsolatedModule::run_hook(MessageType type, bh_handle request) {
  hook_request_ = request;
  heartbeat_.stop();
  if (dead_) {
    answer_hook();
  } else {
    helper_->send(type, {});
  }
}

void IsolatedModule::answer_hook() {
  if (auto* const request = plugin_.find<Request>(hook_request_)) {
    plugin_.remove(*request);
    request->answer(View());
  }
}

void IsolatedModule::end_or_keep() {
  if (standby_ != Standby::instance_has_ended || dead_) {
    return ask_to_exit();
  }
  standby_ = Standby::kept;
  std::exchange(lifetime_, nullptr)->finish();
}

void IsolatedModule::end_kept(std::function<void()> ended) {
  kept_process_ended_ = std::move(ended);
  ask_to_exit();
}

void IsolatedModule::ask_to_exit() {
  heartbeat_.stop();
  if (!helper_->is_running()) {
    return helper_->terminate();
  }
  exit_deadline_.start(std::min(plugin_.policy.stop_timeout_ms / 2, longest_exit_wait_ms));
  helper_->send(MessageType::end, {});
}

void IsolatedModule::kill() noexcept {
  if (helper_) {
    helper_->terminate();
  }
}

// ---- Receiving ----

void IsolatedModule::noted(const WardenNote& note) {
  if (note.kind == WardenNote::Kind::denial) {
    if (standby_ != Standby::kept) {
      gate_.note(note.denial);
    }
  } else if (observer_ != nullptr && !note.denial.item.empty()) {
    observer_->instance_exceeded(note);
  } else {
    exceeded_ = note;
  }
}

void IsolatedModule::received(const Frame& frame) {
  if (gate_.may_follow_denial(frame)) {
    (parent_ != nullptr ? parent_->helper_ : helper_)->fetch_notes();
  }
  if (standby_ == Standby::kept || gate_.receive(frame)) {
    return;
  }
  const bool is_relayed = relay_.receive(frame, plugin_.number());
  if (!(observer_ != nullptr && observer_->received(frame)) && !is_relayed &&
      !status_.receive(frame) && !handover_->receive(frame) && !code_fetch_->receive(frame) &&
      !serve_lock_frame(plugin_, relay_, frame)) {
    receive_stage(frame);
  }
}

void IsolatedModule::receive_stage(const Frame& frame) {
  switch (frame.type()) {
  case MessageType::hello:
    if (frame.text(0) != BULKHEAD_VERSION) {
      Frame::refuse(fmt::format("it is of release {}, and this host of {}",
                                frame.text(0).substr(0, 40), BULKHEAD_VERSION));
    }
    process_id_ = frame.small(1);
    break;
  case MessageType::sandboxed: approve_sandbox(frame); break;
  case MessageType::loaded: take_manifest(frame); break;
  case MessageType::described: take_description(frame); break;
  case MessageType::started:
    if (plugin_.stage() == Stage::starting) {
      answer_hook();
      heartbeat_.start(*helper_);
    }
    break;
  case MessageType::stopped:
    if (is_stopping(plugin_.stage())) {
      standby_ = standby_ == Standby::wanted ? Standby::instance_has_ended : standby_;
      answer_hook();
    }
    break;
  case MessageType::failed: take_failure(frame); break;
  case MessageType::heartbeat: heartbeat_.answered(); break;
  case MessageType::mark:
    if (may_pause() && !window_.mark_returned(frame.number(0))) {
      Frame::refuse("it sent back a mark that it was never sent");
    }
    break;
  case MessageType::usage: take_usage(frame); break;
  case MessageType::job_stuck:
    end_with_backtrace(
        frame.number(0),
        {CauseCode::abandoned_job,
         {BH_ERROR_TIMEOUT, "a job went on long after its call had been abandoned, so it was ended",
          "have the job look at `cancelled`, or raise its `stop_timeout`"},
         {frame.number(0)}});
    break;
  default: Frame::refuse("a message is of an unknown kind");
  }
}

void IsolatedModule::take_manifest(const Frame& frame) {
  if (plugin_.stage() != Stage::loading) {
    return;
  }
  if (frame.value(1).items().size() > most_sources) {
    Frame::refuse("it has named more than 65,536 files that it has loaded");
  }
  if (plugin_.is_only_read) {
    for (const View path : frame.value(1).items()) {
      plugin_.sources.emplace_back(path.string());
    }
  }
  plugin_.loaded(share(as_proxy(plugin_.settings().program ? provisional_manifest(plugin_.id())
                                                           : manifest_from(frame.value(0)))));
}

void IsolatedModule::take_description(const Frame& frame) {
  if (plugin_.is_open()) {
    Manifest told = manifest_from(frame.value(0));
    std::erase_if(told.description.services, [](const ServiceDescription& service) {
      return service.summary.empty() && service.methods.empty();
    });
    plugin_.describe(std::move(told.version), std::move(told.description)).check();
  }
}

std::string IsolatedModule::last_output() {
  if (!helper_) {
    return {};
  }
  helper_->log_waiting_output();
  return helper_->output().last_lines();
}

// Once the plugin's code runs there, the helper may report only what the plugin could say itself.
void IsolatedModule::take_failure(const Frame& frame) {
  const auto code = static_cast<CauseCode>(frame.number(0, bh::Names<CauseCode>::all.size() - 1));
  const bool is_plugins_own = code == CauseCode::load_failed || code == CauseCode::create_failed ||
                              code == CauseCode::start_failed || code == CauseCode::gave_up;
  if (!is_plugins_own && (has_entry_ || code != CauseCode::sandbox_failed)) {
    Frame::refuse("it gave a cause that only the host can find");
  }
  Cause cause{code, static_cast<CausePhase>(frame.number(1, bh::Names<CausePhase>::all.size() - 1)),
              frame.error(2).value_or(Error{})};
  helper_->log_waiting_output();
  if (plugin_.settings().program && code == CauseCode::gave_up) {
    const bh_status status = std::exchange(cause.error.status, BH_ERROR_FAILED);
    return fail_and_terminate({.code = status == BH_ERROR_CRASHED   ? CauseCode::crashed
                                       : status == BH_ERROR_CORRUPT ? CauseCode::bad_message
                                                                    : CauseCode::exited,
                               .error = std::move(cause.error),
                               .is_of_program = true});
  }
  if (!cause.error.reason.empty()) {
    // A secret that a bh_error has cut short is recognised only while nothing follows it.
    cause.error = plugin_.log().redact(cause.error, plugin_.id());
    cause.error.reason += helper_->output().last_lines();
  }
  plugin_.fail(std::move(cause));
}

// A helper may claim any number, and a value holds 63 bits.
void IsolatedModule::take_usage(const Frame& frame) {
  const auto add = [&](auto& total, std::size_t field) {
    constexpr std::uint64_t most = INT64_MAX;
    total = std::min(total + std::min(frame.number(field), most), most);
  };
  usage_ = {frame.small(0), frame.small(2), frame.small(3),
            std::min<std::uint64_t>(frame.number(4), INT64_MAX / 1024)};
  Usage& totals = plugin_.reported().usage;
  totals.helper_peak_descriptors = std::max(totals.helper_peak_descriptors, frame.small(1));
  add(totals.helper_denied_descriptors, 5);
  add(totals.helper_cpu_ns, 6);
  add(totals.helper_loop_ns, 7);
  add(totals.job_ns, 8);
  if (plugin_.settings().program && process_id_ != 0 && is_live(plugin_.stage())) {
    const os::ProcessUsage program = os::usage_below(process_id_);
    usage_.memory_bytes += program.memory_bytes;
    totals.helper_cpu_ns += program.cpu_ns - std::min(programs_cpu_ns_, program.cpu_ns);
    programs_cpu_ns_ = std::max(programs_cpu_ns_, program.cpu_ns);
  }
}

// ---- Its end ----

void IsolatedModule::heartbeat_checked() {
  window_.forget_gone_senders([this](SenderId sender) {
    return sender == no_sender || plugin_.shared().find_compartment(sender) != nullptr;
  });
}

std::uint64_t IsolatedModule::cpu_ns() const {
  return os::cpu_ns_of(process_id_) +
         (plugin_.settings().program ? os::usage_below(process_id_).cpu_ns : 0);
}

void IsolatedModule::heartbeat_missed() {
  end_with_backtrace(
      CallBoard::no_call,
      {CauseCode::heartbeat_missed,
       {BH_ERROR_TIMEOUT,
        "its loop did not answer for " + duration_text(plugin_.settings().heartbeat_timeout_ms) +
            ", so it was ended",
        "move its blocking code to a job or raise its `heartbeat_timeout`"}});
}

void IsolatedModule::end_for_timeout(bh_handle call) {
  end_with_backtrace(
      call, {CauseCode::call_timeout,
             {BH_ERROR_TIMEOUT,
              fmt::format("a call ran for its `call_timeout` of {}, so it was ended",
                          duration_text(plugin_.settings().pool.call_timeout_ms)),
              "raise its `call_timeout`, or report this to the plugin's author"},
             call != CallBoard::no_call ? std::vector{call} : std::vector<std::uint64_t>()});
}

void IsolatedModule::end_with_backtrace(std::uint64_t call, Verdict verdict) {
  if (is_doomed()) {
    return;
  }
  heartbeat_.stop();
  verdict.shows_frames = helper_->end_with_backtrace(call);
  if (!verdict.shows_frames && verdict.code == CauseCode::call_timeout) {
    verdict.error.reason +=
        plugin_.settings().program
            ? ""
            : "; it was waiting, and none of the plugin's code was running for it";
  }
  verdict.may_be_from_outside = !verdict.shows_frames; // such as SIGSTOP
  verdict_ = std::move(verdict);
}

void IsolatedModule::broke_protocol(std::string_view how) {
  fail_and_terminate(
      {.code = CauseCode::bad_message,
       .error = {BH_ERROR_CORRUPT,
                 fmt::format("its helper broke the protocol, so it was ended: {}", how),
                 "ask the plugin's author whether it writes to a descriptor that is not its own"}});
}

void IsolatedModule::ended(Result<bh_exit> ending) {
  if (std::exchange(standby_, Standby::no) == Standby::kept) {
    exit_deadline_.stop();
    dead_ = true;
    return kept_process_ended_ ? kept_process_ended_() : void();
  }
  // First, so that the teardown goes on even if there is no memory for the cause.
  std::exchange(lifetime_, nullptr)->finish();
  exit_deadline_.stop();
  process_id_ = usage_.descriptors = usage_.operations = usage_.jobs = 0;
  congested(false);
  if (!ending) {
    dead_ = true;
    plugin_.fail({CauseCode::helper_failed, CausePhase::load, ending.error()});
  } else if (is_closing(plugin_.stage())) {
    dead_ = true;
  } else {
    fail_and_terminate(verdict_ ? *verdict_ : verdict_on(*ending));
  }
}

IsolatedModule::Verdict IsolatedModule::verdict_on(const bh_exit& ending) const {
  const PluginSettings& settings = plugin_.settings();
  const bool of_memory = exceeded_ && exceeded_->kind == WardenNote::Kind::memory_limit;
  if (exceeded_ && (of_memory ? settings.memory_limit : settings.cpu_percent) != 0) {
    return {CauseCode::limit_exceeded,
            {BH_ERROR_QUOTA,
             fmt::format("it was ended for passing its {}: {}",
                         of_memory ? "`memory_limit` of " + size_text(settings.memory_limit)
                                   : fmt::format("`cpu_limit` of {}%", settings.cpu_percent),
                         printable_line(exceeded_->denial.what)),
             "raise that limit, or ask the plugin's author why it needs so much"}};
  }
  // On Windows the limit makes an allocation fail.
  const char* const fix = settings.memory_limit != 0 && os::library_suffix != ".so"
                              ? "raise its `memory_limit` or report this to the plugin's author"
                              : "report this to the plugin's author";
  const bool has_signal = ending.signal != 0;
  return {
      .code = has_signal ? CauseCode::crashed : CauseCode::exited,
      .error = {BH_ERROR_FAILED,
                (has_signal ? "it crashed with " : "it exited with ") + os::describe_exit(ending),
                fix},
      .may_be_from_outside = has_signal && helper_->output().frames().empty()};
}

void IsolatedModule::fail_and_terminate(Verdict verdict) {
  helper_->terminate();
  heartbeat_.stop();
  if (std::exchange(dead_, true) || standby_ == Standby::kept) {
    return;
  }
  plugin_.queue.resume_everything();
  if (observer_ != nullptr) {
    observer_->helper_lost(verdict.is_of_program || helper_->has_said_all());
  }
  const HelperOutput& output = helper_->output();
  Blame blame{{verdict.code, phase(), std::move(verdict.error),
               verdict.shows_frames ? options_.frame_names.describe(output.frames())
                                    : std::vector<std::string>()},
              verdict.is_of_program ? output.last_lines() : output.crash_report(),
              verdict.suspects.empty() && !verdict.is_of_program ? helper_->running_calls()
                                                                 : std::move(verdict.suspects),
              observer_ != nullptr || verdict.is_of_program,
              verdict.may_be_from_outside};
  blame.fail_calls_of(plugin_);
  blame.cause.error.reason += output.last_lines();
  plugin_.fail(std::move(blame.cause));
}

CausePhase IsolatedModule::phase() const {
  if (plugin_.stage() == Stage::loading || plugin_.stage() == Stage::loaded) {
    return CausePhase::load;
  }
  return plugin_.stage() == Stage::starting ? CausePhase::start : CausePhase::run;
}

} // namespace bulkhead
