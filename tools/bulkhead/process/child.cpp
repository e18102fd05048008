#include "child.hpp"

#include "frame/command.hpp"
#include "system/console.hpp"

namespace bulkhead::cli {
namespace {

// The child, and whether a signal asked to stop it before it had started.
struct Foreground {
  bh::Child child;
  bool stop_wanted = false;

  void pass_on_stop() {
    if (child && std::exchange(stop_wanted, false)) {
      child.signal(BH_SIGNAL_TERMINATE);
    }
  }
};

bh::Task<bh_exit> run_to_exit(bh::Context context, const bh::SpawnOptions& options,
                              Foreground& run) {
  run.child = *co_await bh::Spawner(context).start(options);
  run.pass_on_stop();
  co_return co_await run.child.wait();
}

} // namespace

int run_child(const bh::Host& host, const std::vector<std::string>& command,
              const ChildOptions& options) {
  if (command.empty()) {
    throw bh::Exception(BH_ERROR_ARGUMENT, "no command was given", "put it after `--`");
  }
  bh::SpawnOptions spawn{
      .arguments = command, .flags = options.flags | BH_SPAWN_FOREGROUND, .wait_ms = 0};
  for (std::uint32_t number = 0; number <= 2; ++number) {
    spawn.descriptors.push_back({number, BH_CHILD_STANDARD, number});
  }
  for (const std::uint32_t number : options.kept) {
    spawn.descriptors.push_back({number, BH_CHILD_NATIVE, os::native_descriptor(number).value()});
  }
  const auto run = std::make_shared<Foreground>();
  const bh::Poster poster(host.context());
  const os::SignalListener listener([&](os::Signal signal) {
    // A terminal sends its interrupt to the child too, and one is enough.
    if (signal != os::Signal::interrupt || !os::is_terminal(stdin)) {
      static_cast<void>(poster.post([run] {
        run->stop_wanted = true;
        run->pass_on_stop();
      }));
    }
  });
  const bh_exit ending = *host.wait(run_to_exit(host.context(), spawn, *run));
  if (ending.status >= 0) {
    return static_cast<int>(ending.status);
  }
  return ending.signal != 0 ? 128 + static_cast<int>(ending.signal) : exit_failed;
}

} // namespace bulkhead::cli
