#include "isolation/pool/template.hpp"

#include <fmt/format.h>

#include "os/forking.hpp"
#include "supervisor/manifest/library_identity.hpp"
#include "text/printable.hpp"

namespace bulkhead {

// Only the template can signal or reap it. One that does not is ended, and its warden ends them
// all.
class PoolTemplate::ForkedProcess final : public os::Process, Task {
public:
  ForkedProcess(PoolTemplate& parent, Plugin& instance)
      : parent_(&parent), instance_(instance), number_(++parent.last_fork_) {
    parent.forked_.emplace(number_, this);
  }
  ~ForkedProcess() override {
    if (parent_ != nullptr) {
      parent_->forked_.erase(number_);
    }
  }

  [[nodiscard]] std::uint64_t number() const { return number_; }
  [[nodiscard]] Plugin& instance() const { return instance_; }
  [[nodiscard]] IsolatedModule& module() const {
    return static_cast<IsolatedModule&>(*instance_.module());
  }

  void has_ended(const bh_exit& ending) {
    std::exchange(parent_, nullptr)->forked_.erase(number_);
    ending_ = ending;
    instance_.loop().defer(*this);
  }

  void forget_parent() { parent_ = nullptr; }

private:
  [[nodiscard]] std::uint32_t id() const override { return 0; }
  void await_end(std::function<void(const bh_exit&)> ended) override { ended_ = std::move(ended); }
  void run() override { std::exchange(ended_, nullptr)(bh_exit(ending_)); }
  void interrupt_for_backtrace() override { ask_to_end(true); }

  void signal(bh_signal signal) override {
    if (signal == BH_SIGNAL_KILL && parent_ != nullptr) {
      return parent_->remote()->kill();
    }
    ask_to_end(false);
  }

  void ask_to_end(bool with_backtrace) const {
    if (parent_ != nullptr) {
      parent_->isolated()->helper().send(MessageType::end_instance,
                                         {number_field(number_), Value(with_backtrace)});
    }
  }

  PoolTemplate* parent_; // null once it has ended
  Plugin& instance_;
  std::uint64_t number_;
  bh_exit ending_{};
  std::function<void(const bh_exit&)> ended_;
};

PoolTemplate::PoolTemplate(const HelperOptions& options, Plugin& pool, PluginConfig entry,
                           std::shared_ptr<const KeptCode> code, RunQueue& pools_queue,
                           Task& review)
    : PoolMember(pool, std::move(entry), pools_queue, review), options_(options),
      code_(std::move(code)) {}

PoolTemplate::~PoolTemplate() {
  for (const auto& [number, process] : forked_) {
    process->forget_parent();
  }
}

// The warden shares out neither the CPU nor a tree of children, and the broker no network.
bool PoolTemplate::may_fork() const {
  const Rare<SandboxGrants>& grants = settings().sandbox;
  return os::can_fork_instances && grants && !grants->spawn && !grants->explain &&
         grants->connect.empty() && grants->listen.empty() && settings().cpu_percent == 0 &&
         !settings().is_python() && !settings().program;
}

std::unique_ptr<IsolatedModule> PoolTemplate::make_module() {
  has_asked_ = false;
  return std::make_unique<IsolatedModule>(
      options_, *this, HelperOrigin{code_, may_fork() ? settings().pool.size() + 1 : 0},
      static_cast<HelperObserver*>(this));
}

void PoolTemplate::attend_to_instances() {
  if (stage() == Stage::loaded && !std::exchange(has_asked_, true)) {
    if (may_fork()) {
      isolated()->helper().send(MessageType::become_template, {});
    } else {
      forks_ = false;
    }
  }
  // Its warden has exited, and so has ended all that it had forked.
  while (!forked_.empty() && !isolated()->helper().is_running()) {
    forked_.begin()->second->has_ended({sizeof(bh_exit), BH_EXIT_UNKNOWN, -1, 0, 0});
  }
}

bool PoolTemplate::received(const Frame& frame) {
  if (frame.type() == MessageType::instance_ended) {
    instance_ended(frame);
    return true;
  }
  if (frame.type() != MessageType::is_template || !may_fork() || forks_) {
    return false;
  }
  const std::optional<Error> obstacle = frame.error(0);
  forks_ = !obstacle;
  if (obstacle) {
    journal().add(BH_LOG_INFO, "instances_not_forked", id(),
                  "each instance is started as a helper of its own, since " +
                      printable_line(log().redact(obstacle->reason, id()).substr(0, 200)));
  }
  review_soon();
  return true;
}

// ---- Forked instances ----

Result<os::Spawned> PoolTemplate::fork(Plugin& instance) try {
  if (!is_ready() || isolated()->is_doomed()) {
    return Error{BH_ERROR_UNAVAILABLE, "the pool's template has ended"};
  }
  os::InstanceStreams streams = *os::InstanceStreams::make(loop());
  auto process = std::make_unique<ForkedProcess>(*this, instance);
  const bh_lent_file output = bh_file_to_lend(streams.instances_ends[0].native(), BH_LEND_WRITE);
  const bh_lent_file doorbell = bh_file_to_lend(streams.instances_ends[1].native(), BH_LEND_WRITE);
  isolated()->helper().send(
      MessageType::fork, {number_field(process->number()), bh_lend(&output), bh_lend(&doorbell)});
  return os::Spawned{std::move(process), std::move(streams.hosts_ends)};
} catch (const bh::Exception& failure) {
  return failure.error();
}

void PoolTemplate::instance_exceeded(const WardenNote& note) {
  if (exceeded_.size() > PoolSettings::most_instances) {
    exceeded_.clear(); // a plugin can print such notes too
  }
  exceeded_[note.denial.item] = note;
}

void PoolTemplate::instance_ended(const Frame& frame) {
  const auto found = forked_.find(frame.number(0));
  if (found == forked_.end()) {
    return;
  }
  ForkedProcess& process = *found->second;
  const bh_exit ending{sizeof ending, 0, static_cast<std::int32_t>(frame.value(3).integer_or(-1)),
                       frame.small(4), 0};
  if (ending.signal != 0) {
    isolated()->helper().fetch_notes();
  }
  if (const auto note = exceeded_.extract(std::to_string(frame.number(2)))) {
    process.module().note_exceeded(note.mapped());
  }
  if (const std::optional<Error> error = frame.error(1)) {
    process.instance().fail({CauseCode::helper_failed, CausePhase::load, *error});
  }
  process.has_ended(ending);
}

// ---- Instances that load the code themselves ----

bool PoolTemplate::file_has_changed() const {
  return !forks() && !code_ && library_file &&
         library_identity(settings().path) != library_identity(*library_file);
}

bool PoolTemplate::differs_from(const Plugin& instance) const {
  const auto identity = [](const Plugin& plugin) {
    return plugin.library_file ? library_identity(*plugin.library_file) : "";
  };
  return !forks() && (identity(instance) != identity(*this) || file_has_changed() ||
                      !are_same_for_plan(instance.manifest(), manifest()));
}

Result<bool> PoolTemplate::prepare_instance() {
  if (!file_has_changed()) {
    return true;
  }
  if (const std::optional<Error> why = std::exchange(cannot_fetch_, std::nullopt)) {
    return Error{why->status,
                 fmt::format("{} has changed, and the code that the pool runs cannot be copied: {}",
                             settings().path, why->reason),
                 "upgrade or restart the plugin"};
  }
  if (fetch_ != Fetch::none) {
    return false;
  }
  Result<Slots> slot = options_.quota.take(SlotKind::process, 1);
  if (!slot) {
    return slot.error();
  }
  const auto kept = std::make_shared<KeptCode>(
      KeptCode{settings().path, library_file.value(), std::move(*slot), nullptr});
  fetch_ = Fetch::own;
  remote()->fetch_code(kept->file.bytes, [this, kept](Result<std::unique_ptr<os::CodeCopy>> copy) {
    fetch_ = Fetch::none;
    if (copy) {
      kept->copy = *std::move(copy);
      code_ = kept;
    } else {
      cannot_fetch_ = copy.error();
    }
    review_soon();
  });
  return false;
}

void PoolTemplate::fetch_code(std::uint64_t size, RemoteProcess::Fetched fetched) {
  fetch_ = Fetch::for_upgrade;
  remote()->fetch_code(size, [this, fetched = std::move(fetched)](auto copy) {
    fetch_ = Fetch::none;
    review_soon();
    fetched(std::move(copy));
  });
}

void PoolTemplate::cancel_fetch() {
  if (fetch_ == Fetch::for_upgrade) {
    fetch_ = Fetch::none;
    remote()->cancel_fetch();
    review_soon();
  }
}

std::unique_ptr<IsolatedModule> PoolTemplate::make_instance_module(Plugin& instance,
                                                                   HelperObserver& observer) {
  if (!forks()) {
    return std::make_unique<IsolatedModule>(options_, instance, HelperOrigin{code_}, &observer);
  }
  auto made = std::make_unique<IsolatedModule>(
      options_, instance, HelperOrigin{.fork = [this, &instance] { return fork(instance); }},
      &observer);
  made->continue_from(*isolated());
  return made;
}

} // namespace bulkhead
