#include "spawn/starting.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fs/blocking.hpp"
#include "spawn/child.hpp"
#include "spawn/command.hpp"
#include "stream/listener.hpp"
#include "text/words.hpp"
#include "work/job.hpp"

namespace bulkhead {
namespace {

constexpr std::uint32_t spawn_retry_ms = 20;
constexpr int spawn_retries = 50;

// `start` of ext/spawn.h. It runs as a job only if it has to search for unflagged descriptors.
class StartOperation final : public Job, public Link<StartOperation> {
public:
  StartOperation(Compartment& owner, os::Command command, const bh_spawn_options& options,
                 bh_resource_fn done, void* user)
      : Job(owner), command_(std::move(command)), flags_(options.flags), wait_ms_(options.wait_ms),
        timeout_ms_(options.timeout_ms), done_(done), user_(user) {}

  void start() {
    children_.waiting.push_back(*this);
    children_.advance();
  }

  void cancel() override {
    if (spawning_) {
      cancelled_ = true;
      return;
    }
    Link<StartOperation>::unlink();
    slot_request_.withdraw();
    retry_.stop();
    Job::cancel();
  }

private:
  // Keeps one plugin to `max_children`. A start holds a place until it fails or its child ends.
  struct ChildQueue {
    explicit ChildQueue(Compartment& compartment) : owner(compartment) {}

    void advance() {
      while (running < owner.max_children && !waiting.empty() && owner.is_open()) {
        ++running;
        waiting.pop_front().take_place();
      }
    }
    void free_place() {
      --running;
      advance();
    }

    Compartment& owner;
    List<StartOperation> waiting;
    std::uint32_t running = 0;
  };

  void take_place() {
    has_place_ = true;
    const bool audited = (flags_ & (BH_SPAWN_AUDIT_WARN | BH_SPAWN_AUDIT_REFUSE)) != 0;
    audited ? submit(SlotKind::job, 0, 0) : ask_for_slots();
  }

  Result<void> work() override {
    for (const os::OpenDescriptor& open : owner().shared().system.census().list()) {
      const auto lists_it = [&](const os::ChildDescriptor& each) {
        return each.kind == BH_CHILD_NATIVE &&
               static_cast<std::int64_t>(each.source) == open.number;
      };
      if (open.inheritable && open.number > 2 &&
          std::ranges::none_of(command_.descriptors, lists_it)) {
        unflagged_.push_back(fmt::format("{} ({})", open.number, open.target));
      }
    }
    return {};
  }

  void worked(Result<void> result) override {
    if (!result || interrupted()) {
      return finish(result ? cancelled() : std::move(result));
    }
    if (!unflagged_.empty()) {
      const std::string found = "these descriptors lack close-on-exec: " + join_names(unflagged_);
      const std::string& program = command_.arguments.front();
      if ((flags_ & BH_SPAWN_AUDIT_REFUSE) != 0) {
        return finish(Error{BH_ERROR_DENIED,
                            fmt::format("{} was not run, since {}", program, found),
                            "open them with O_CLOEXEC"});
      }
      owner().journal().add(BH_LOG_WARNING, "unflagged_descriptors", owner().id(),
                            fmt::format("{} does not get them, but {}", program, found));
    }
    ask_for_slots();
  }

  void ask_for_slots() {
    const auto streams =
        std::ranges::count_if(command_.descriptors, &os::ChildDescriptor::is_stream);
    slot_request_.ask(SlotKind::process, static_cast<std::uint32_t>(streams) + 1, wait_ms_,
                      [this](Result<Slots> granted) {
                        if (!granted) {
                          return finish(granted.error());
                        }
                        slots = std::move(*granted);
                        spawn();
                      });
  }

  void spawn() {
    const Result<os::Spawner*> spawner = owner().shared().system.spawner();
    if (!spawner) {
      return spawned(spawner.error());
    }
    command_.home = home_of(*this);
    command_.dies_with_host = true;
    for (os::ChildDescriptor& descriptor : command_.descriptors) {
      if (descriptor.kind == BH_CHILD_RESOURCE) {
        Resource* const resource = owner().find<Resource>(descriptor.source);
        if (resource == nullptr || resource->native() == -1) {
          return finish(Compartment::stale());
        }
        if (auto* const listener = dynamic_cast<Listener*>(resource)) {
          listener->close_other_addresses();
          listener->keep_file();
        }
        descriptor = {descriptor.number, BH_CHILD_NATIVE,
                      static_cast<std::uint64_t>(resource->native())};
      }
    }
    spawning_ = true;
    (*spawner)->spawn(std::move(command_),
                      [this](Result<os::Spawned> made) { spawned(std::move(made)); });
  }

  void spawned(Result<os::Spawned> made) {
    spawning_ = false;
    if (made) {
      has_place_ = false;
      child_ = owner().adopt(
          std::make_unique<Child>(owner(), std::move(*made), descriptors_, std::move(slots),
                                  timeout_ms_, [&children = children_] { children.free_place(); }));
      return finish();
    }
    // Without a spawner, no child can have run yet, so trying again is safe.
    if (made.status() == BH_ERROR_DESCRIPTORS && !owner().shared().system.has_spawner() &&
        !cancelled_ && retries_++ < spawn_retries) {
      return retry_.start(spawn_retry_ms);
    }
    finish(made.error());
  }

  void deliver(const bh_error* error) override { done_(user_, error, child_); }

  void run() override {
    slots = {};
    if (has_place_) {
      children_.free_place();
    }
    Job::run();
  }

  ChildQueue& children_ = owner().part<ChildQueue>();
  os::Command command_; // until the spawner takes it
  std::vector<os::ChildDescriptor> descriptors_ = command_.descriptors;
  std::uint32_t flags_;
  std::uint32_t wait_ms_;
  std::uint32_t timeout_ms_;
  bh_resource_fn done_;
  void* user_;
  SlotRequest slot_request_{owner().quota};
  Timer retry_{owner().loop().timers(), [this] { spawn(); }};
  int retries_ = 0;
  std::vector<std::string> unflagged_;
  bool has_place_ = false;
  bool spawning_ = false;
  bool cancelled_ = false;
  bh_handle child_ = BH_NO_HANDLE;
};

} // namespace

Result<void> start_child(Compartment& owner, const bh_spawn_options& options, bh_resource_fn done,
                         void* user, bh_handle* operation) {
  Result<os::Command> command = read_command(options);
  if (!command) {
    return command.error();
  }
  return owner.begin<StartOperation>(operation, std::move(*command), options, done, user);
}

} // namespace bulkhead
