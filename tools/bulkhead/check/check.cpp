// `check`: runs each trial in a child, which is this command again, and prints the faults.
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <mutex>
#include <random>
#include <set>

#include "base/pinned.hpp"
#include "faults.hpp"
#include "frame/duration.hpp"
#include "frame/output.hpp"
#include "sandbox.hpp"
#include "system/inspection.hpp"
#include "trial_host.hpp"

namespace bulkhead::cli {
namespace {

constexpr std::size_t most_kept_output = 1 << 20;

std::string path_text(const std::filesystem::path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

class ScratchHome : Pinned {
public:
  ScratchHome() {
    while (!std::filesystem::create_directory(
        path_ = std::filesystem::temp_directory_path() /
                fmt::format("bulkhead-check-{:x}", std::random_device()()))) {
    }
    std::filesystem::permissions(path_, std::filesystem::perms::owner_all);
    std::filesystem::create_directory(path_ / "1");
    std::filesystem::create_directory(path_ / "2");
  }
  ~ScratchHome() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] std::string path() const { return path_text(path_); }

private:
  std::filesystem::path path_;
};

bh::Value json_argument(bh::Context context, const std::string& option, const std::string& text) {
  const bh::Result<bh::Value> value = context.from_json(text);
  return value ? *value
               : throw bh::Exception(BH_ERROR_ARGUMENT,
                                     option + " is not JSON: " + value.error().reason);
}

// As in a config, where an empty key grants nothing.
bh::Value grants_argument(bh::Context context, const std::string& text) {
  const bh::Result<bh::Value> value = bh::Yaml(context).parse(text, "--sandbox");
  if (!value) {
    throw bh::Exception(BH_ERROR_ARGUMENT, value.error().reason,
                        "write it like '{read: [/srv], connect: [443]}'");
  }
  return value->is_null() ? bh::Value(true) : *value;
}

CheckedPlugin checked_plugin_of(const Arguments& arguments, bh::Context context) {
  const std::string library = arguments.get("LIBRARY");
  CheckedPlugin checked{
      .library = library.find_first_of("/\\") == std::string::npos ? "./" + library : library,
      .home = arguments.get("--home"),
      .providers_config = arguments.get("--with"),
      .config = json_argument(context, "--config", arguments.get("--config", "null")),
      .calls = bh::list(),
      .skipped_methods = arguments.all("--skip"),
      .sandbox = grants_argument(context, arguments.get("--sandbox", "true")),
      .calls_all = arguments.has("--call-all"),
      .is_isolated = arguments.has("--isolate"),
      .timeout_ms = std::max(duration_option(arguments, "--timeout", "4s"), 2U),
      .fault = {}};
  for (const std::string& call : arguments.all("--call")) {
    const std::size_t equals = call.find('=');
    checked.calls.push(
        bh::map({{"method", call.substr(0, equals)},
                 {"arguments", equals == std::string::npos
                                   ? bh::Value()
                                   : json_argument(context, "--call", call.substr(equals + 1))}}));
  }
  return checked;
}

// It leaves by _Exit: a plugin that is at fault may hang a proper exit.
[[noreturn]] void run_trial_and_exit(CheckedPlugin checked, const Trial& trial) {
  std::mutex mutex;
  checked.fault = [&](std::string_view code, const std::string& message) {
    const std::lock_guard lock(mutex);
    print(finding_line(code, message));
    // After these, going on would only mean waiting for the same again.
    if (code == "blocked_loop" || code == "unanswered" || code == "stuck_job") {
      std::_Exit(exit_failed);
    }
  };
  if (const CheckPlan& plan = plan_of(checked); !plan.runs_in_helper) {
    confine_trial(checked, bh::ReportView(plan.report));
  }
  trial.run(checked);
  print(finding_line("done", ""));
  std::_Exit(exit_done);
}

bh::Task<TrialOutput> run_trial_process(bh::Context context, const bh::SpawnOptions& options) {
  const bh::Child child = *co_await bh::Spawner(context).start(options);
  const bh::Stream pipe = child.take_stream(1);
  TrialOutput output;
  std::string& text = output.text;
  for (;;) {
    const bh::Result<std::string> bytes = co_await pipe.read();
    if (!bytes || bytes->empty()) {
      break;
    }
    // Past the limit, the plugin's own output after the last finding is dropped.
    if (text.size() > most_kept_output) {
      const std::size_t finding = text.rfind(finding_mark);
      const std::size_t keep =
          finding == std::string::npos ? 0 : std::min(finding + 4096, text.size() - 4096);
      text.erase(keep, text.size() - 4096 - keep);
    }
    text += *bytes;
  }
  output.ending = *co_await child.wait();
  co_return std::move(output);
}

std::vector<CheckFault> run_trial(const bh::Host& host, const Arguments& arguments,
                                  const CheckedPlugin& checked, const Trial& trial,
                                  std::set<std::string>& denials) {
  const ScratchHome home;
  std::vector<std::string> command{os::command_path(), "check", checked.library, "--trial",
                                   trial.name};
  for (const char* const option :
       {"--config", "--with", "--call", "--skip", "--sandbox", "--timeout"}) {
    for (const std::string& value : arguments.all(option)) {
      command.insert(command.end(), {option, value});
    }
  }
  if (checked.calls_all) {
    command.emplace_back("--call-all");
  }
  if (checked.is_isolated) {
    command.emplace_back("--isolate");
  }
  command.insert(command.end(), {"--home", checked.home.empty() ? home.path() : checked.home});
  const std::uint64_t deadline_ms = 60'000 + std::uint64_t{100} * checked.timeout_ms;
  const bh::SpawnOptions options{
      .arguments = command,
      .environment = trial_environment(checked),
      .descriptors = {{1, BH_CHILD_OUTPUT_PIPE}, {2, BH_CHILD_SAME_AS, 1}},
      .wait_ms = 0,
      .timeout_ms = static_cast<std::uint32_t>(std::min<std::uint64_t>(deadline_ms, INT32_MAX))};
  return faults_in(*host.wait(run_trial_process(host.context(), options)), denials);
}

// A process that dies cannot say where, but a host can say it of its helper. So such a trial is
// repeated with the plugin in one. If it crashes there too, the fault is what a report would have.
void gather_evidence(std::vector<CheckFault>& faults, const bh::Host& host,
                     const Arguments& arguments, CheckedPlugin checked, const Trial& trial) {
  const auto death = std::ranges::find_if(faults, &CheckFault::lacks_evidence);
  if (death == faults.end() || trial.needs != Trial::Needs::nothing ||
      plan_of(checked).runs_in_helper) {
    return;
  }
  checked.is_isolated = true;
  std::set<std::string> denials;
  for (CheckFault& again : run_trial(host, arguments, checked, trial, denials)) {
    if (again.code == death->code && !again.backtrace.empty()) {
      *death = std::move(again);
      return;
    }
  }
}

// Null if the trial can be run.
const char* reason_to_skip(const CheckedPlugin& checked, const Trial& trial) {
  if (trial.needs != Trial::Needs::nothing && checked.is_python()) {
    return "not for a plugin in Python";
  }
  if (trial.needs != Trial::Needs::own_process || !plan_of(checked).runs_in_helper) {
    return nullptr;
  }
  return plan_of(checked).must_be_isolated
             ? "not for a plugin in a helper"
             : "not beside an isolated provider, unless with --sandbox false";
}

int check(const Arguments& arguments) {
  const CheckedPlugin checked = checked_plugin_of(arguments, bh::Host().context());
  if (arguments.has("--trial")) {
    const auto trial = std::ranges::find(trials(), arguments.get("--trial"), &Trial::name);
    if (trial == trials().end() || checked.home.empty()) {
      throw bh::Exception(
          BH_ERROR_ARGUMENT,
          "--trial takes the name of a trial, as `check` prints it, and needs --home");
    }
    run_trial_and_exit(checked, *trial);
  }
  const CheckPlan& plan = plan_of(checked);
  const bh::View manifest = plan.description;
  const bool json = arguments.has("--json");
  const bh::Host host(host_options(""));
  bh::Value results = bh::list();
  std::size_t fault_count = 0;
  std::set<std::string> denials;
  for (const Trial& trial : trials()) {
    if (const char* const skipped = reason_to_skip(checked, trial)) {
      print(json ? "" : fmt::format("{:6} {} ({})\n", "-", trial.name, skipped));
      continue;
    }
    std::vector<CheckFault> found = run_trial(host, arguments, checked, trial, denials);
    gather_evidence(found, host, arguments, checked, trial);
    std::string text = fmt::format("{:6} {}\n", found.empty() ? "ok" : "FAULT", trial.name);
    bh::Value faults = bh::list();
    for (const CheckFault& fault : found) {
      text += fault.as_text();
      faults.push(fault.as_value());
    }
    print(json ? "" : text);
    fault_count += faults.size();
    results.push(bh::map({{"name", trial.name}, {"faults", faults}}));
  }
  bh::Value not_called = bh::list();
  for (const std::string& method : plan.calls.left_out) {
    not_called.push(method);
    print(json ? "" : fmt::format("not called: {}\n", printable_line(method)));
  }
  bh::Value denied = bh::list();
  for (const std::string& denial : denials) {
    denied.push(denial);
    print(json ? "" : fmt::format("denied: {}\n", printable_line(denial)));
  }
  if (json) {
    print_json(bh::map({{"manifest", manifest},
                        {"confined", plan.is_confined},
                        {"faults", fault_count},
                        {"trials", results},
                        {"not_called", not_called},
                        {"denied", denied}}));
  } else {
    if (plan.is_confined && fault_count != 0) {
      print(
          "note: it ran in a sandbox; if it was denied what it needs, grant that with --sandbox\n");
    }
    print(fmt::format("{}: {} fault{}\n", printable_line(manifest["id"].string()), fault_count,
                      fault_count == 1 ? "" : "s"));
  }
  return fault_count == 0 ? exit_done : exit_failed;
}

} // namespace

Commands check_commands() {
  return {
      {"check",
       "Put a plugin through trials, each in a confined child, and exit 1 on a fault",
       {{"LIBRARY", Parameter::required, "The plugin's shared library, or its file in Python",
         true},
        {"--config", Parameter::optional,
         "Its config, as JSON (default: the least that fits its schema)"},
        {"--call", Parameter::many,
         "METHOD or METHOD=JSON to call on its services; may be repeated"},
        {"--skip", Parameter::many, "A described method that must not be called; may be repeated"},
        {"--sandbox", Parameter::optional,
         "The grants to try, as in a config, such as '{read: [/srv]}' (default: none); or `false`"},
        {"--call-all", Parameter::flag, "Call its described methods even where it is not confined"},
        {"--isolate", Parameter::flag, "Run it in a helper, as with `isolation: process`"},
        {"--with", Parameter::optional, "A config file with real providers of what it needs", true},
        {"--timeout", Parameter::optional,
         "For a start, a stop or a call (default: 4s); a callback gets half"},
        {"--trial", Parameter::optional, "Run one trial in this process, for a debugger"},
        {"--home", Parameter::optional,
         "Where its instances get their homes (default: a temporary one)", true},
        json_option()},
       check}};
}

} // namespace bulkhead::cli
