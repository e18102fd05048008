// MCP servers as plugins, and the start of a plugin in Python.
#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include "bench/bench.hpp"
#include "os/posix/warden/process_tree.hpp"
#include "plugins/paths.hpp"
#include "support/host.hpp"
#include "support/program.hpp"

namespace bulkhead::bench {
namespace {

struct ProgramsHost : test::TestHost {
  ProgramsHost(const std::string& home, int count, const std::string& keys)
      : TestHost({.home = home, .flags = BH_HOST_NO_STORED_REPORT, .log_level = BH_LOG_ERROR}) {
    std::string entries;
    for (int index = 0; index < count; ++index) {
      entries += fmt::format("{{id: p{}, {}}},", index, keys);
    }
    if (boot_yaml("plugins: [" + entries + "]") != BH_OUTCOME_READY) {
      throw std::runtime_error(report_text());
    }
  }
};

std::string fake_server(const char* keys) {
  return fmt::format("run: [{}], {}", test::quoted_binary("mcp-server"), keys);
}

// ./dev installs the package beside that script.
void compare_tool_calls() {
  const bh::Value took = test::run({"node", test::built("peers/bench/mcp_calls.mjs")}).json();
  const double ours = took["bulkhead"].double_or(0);
  const double direct = took["sdk"].double_or(0);
  figure("a call of a sandboxed server's tool, from Node",
         fmt::format("{}  (from the SDK's client: {})", duration(ours), duration(direct)));
  at_most("  as a multiple of that", ours / direct, 1);
}

// The proportional set size of the host and of all below it but the programs.
double megabytes_beside_programs() {
  double kibibytes = static_cast<double>(process_fact("self", "smaps_rollup", "Pss:"));
  for (const os::TreeMember& member : os::processes_below(::getpid())) {
    if (os::read_proc_file(member.proc() + "comm") != "mcp-server\n") {
      kibibytes +=
          static_cast<double>(process_fact(std::to_string(member.process), "smaps_rollup", "Pss:"));
    }
  }
  return kibibytes * 1024 / 1e6;
}

void measure_memory_of_programs(const std::string& home) {
  for (const int count : {1, 8}) {
    const double before = megabytes_beside_programs();
    const ProgramsHost host(home, count, fake_server("sandbox: true"));
    for (int index = 0; index < count; ++index) {
      host.call(fmt::format("p{}", index), "facts").check();
    }
    const double each = (megabytes_beside_programs() - before) / count;
    count == 1 ? figure("memory beside one sandboxed program, with all the shared code",
                        fmt::format("{:.1f} MB", each))
               : at_most("memory beside each of eight", each, 3, "MB");
  }
}

void measure_boot_on_demand(const std::string& home) {
  const auto boot = [&] {
    std::optional<ProgramsHost> host;
    return seconds([&] { host.emplace(home, 50, fake_server("start: on-demand")); });
  };
  figure("the first boot of 50 programs on demand, which lists their tools", duration(boot()));
  rusage before{};
  rusage after{};
  ::getrusage(RUSAGE_CHILDREN, &before);
  figure("a later boot", duration(boot()));
  ::getrusage(RUSAGE_CHILDREN, &after);
  at_most("  page faults of processes that it started",
          static_cast<double>(after.ru_minflt - before.ru_minflt), 0, "");
}

void compare_python_starts(const test::TemporaryDirectory& root) {
  test::write_file(root / "tool.py", "import bulkhead\n"
                                     "class Tool(bulkhead.Plugin):\n"
                                     "    @bulkhead.method\n"
                                     "    def greet(self, name: str) -> str:\n"
                                     "        return name\n");
  const auto start = [&](const char* keys) {
    return [&root, keys] {
      std::optional<ProgramsHost> host;
      const std::string entry =
          fmt::format("use: '{}', python: /usr/bin/python3, {}", root / "tool.py", keys);
      return seconds([&] { host.emplace(root / "home", 1, entry); });
    };
  };
  const auto bare = [] {
    return seconds([] { test::run({"/usr/bin/python3", "-c", "import asyncio"}); });
  };
  const auto took = take_turns(41, {bare, start(""), start("sandbox: {provides: tool}")});
  figure("the start of a plugin in Python",
         fmt::format("{}  (`import asyncio`: {})", duration(took[1]), duration(took[0])));
  at_most("  as a multiple of that", took[1] / took[0], 1.5);
  figure("the same in a sandbox",
         fmt::format("{}, or {:.2f} x", duration(took[2]), took[2] / took[0]));
}

} // namespace

void programs() {
  const test::TemporaryDirectory root;
  measure_memory_of_programs(root / "home");
  measure_boot_on_demand(root / "home");
  compare_tool_calls();
  compare_python_starts(root);
}

} // namespace bulkhead::bench
