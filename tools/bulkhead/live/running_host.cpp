#include "running_host.hpp"

#include <charconv>

namespace bulkhead::cli {

std::vector<Parameter> with_running_host(std::vector<Parameter> others) {
  others.push_back(home_option());
  others.push_back({"--pid", Parameter::optional, "The host with this process id, not the newest"});
  others.push_back(json_option());
  return others;
}

std::uint32_t chosen_pid(const Arguments& arguments) {
  if (!arguments.has("--pid")) {
    return 0;
  }
  const std::string text = arguments.get("--pid");
  const char* const end = text.data() + text.size();
  std::uint32_t pid = 0;
  if (std::from_chars(text.data(), end, pid).ptr != end || pid == 0) {
    throw bh::Exception(BH_ERROR_ARGUMENT, "--pid takes the id of a process",
                        "see `bulkhead report --list`");
  }
  return pid;
}

bh::RunningHost running_host(const Arguments& arguments) {
  return bh::RunningHost(arguments.get("--home"), chosen_pid(arguments));
}

bh::Result<bh::Value> ask_for_report(const Arguments& arguments) {
  return running_host(arguments).send(bh::map({{"command", "report"}}));
}

std::optional<StuckLoop> stuck_loop_in(bh::View answer) {
  if (answer["outcome"].string() != "stuck") {
    return std::nullopt;
  }
  return StuckLoop{answer["message"].string(), answer["fix"].string(), answer["pid"].integer_or(0),
                   answer["plugin"].string()};
}

void require_turning_loop(bh::View answer) {
  if (const std::optional<StuckLoop> stuck = stuck_loop_in(answer)) {
    throw bh::Exception(BH_ERROR_BUSY, std::string(stuck->message), std::string(stuck->fix));
  }
}

} // namespace bulkhead::cli
