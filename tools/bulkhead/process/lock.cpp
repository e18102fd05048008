// `lock`
#include <fmt/format.h>

#include "child.hpp"
#include "frame/command.hpp"
#include "frame/duration.hpp"
#include "frame/output.hpp"
#include "frame/signals.hpp"
#include "system/command_keeper.hpp"

namespace bulkhead::cli {
namespace {

bh::Lock wait_for_lock(const bh::Host& host, const std::string& file, std::uint32_t wait_ms) {
  const Signals signals(host);
  bh::Result<bh::Lock> lock =
      host.wait(bh::Locks(host.context()).acquire(file, {BH_LOCK_DURABLE, wait_ms}));
  if (signals.stopped()) {
    throw bh::Exception(BH_ERROR_CANCELLED, "stopped while waiting for the lock of " + file);
  }
  return *std::move(lock);
}

int run_to_its_end(const std::vector<std::string>& command) try {
  const bh::Host host(host_options(""));
  host.boot();
  return run_child(host, command);
} catch (...) {
  const bh::Error error = bh::current_error();
  print_error(error);
  return error.status == BH_ERROR_ARGUMENT ? exit_usage : exit_failed;
}

std::vector<std::string> claims_on(const bh::Host& host, const std::string& file) {
  const bh::Value state = *host.wait(bh::Locks(host.context()).inspect(file));
  std::vector<std::string> claims;
  for (const bh::View claim : state["claims"].items()) {
    claims.emplace_back(claim.string());
  }
  return claims;
}

int run_locked(const Arguments& arguments) {
  const std::uint32_t wait_ms = duration_option(arguments, "--timeout", "2s");
  if (!arguments.has("COMMAND")) {
    throw bh::Exception(BH_ERROR_ARGUMENT, "no command was given", "put it after `--`");
  }
  os::CommandKeeper keeper([&] { return run_to_its_end(arguments.all("COMMAND")); });
  const bh::Host host(host_options(""));
  host.boot();
  const bh::Lock lock = wait_for_lock(host, arguments.get("FILE"), wait_ms);
  const auto [status, killed] = keeper.run(claims_on(host, arguments.get("FILE")));
  if (killed != 0) {
    print_error({BH_ERROR_CANCELLED,
                 fmt::format("warning: killed {} process{} that the command left running", killed,
                             killed == 1 ? "" : "es"),
                 "have the command wait for them, or start them outside the lock"});
  }
  return status;
}

} // namespace

Commands lock_commands() {
  return {{"lock",
           "Run a command under a file's lock: lock FILE -- COMMAND...",
           {{"FILE", Parameter::required, "The file, which need not exist", true},
            {"--timeout", Parameter::optional, "How long to wait for the lock (2s)"},
            {"COMMAND", Parameter::many, "The program and its arguments"}},
           run_locked}};
}

} // namespace bulkhead::cli
