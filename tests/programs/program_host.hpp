// A host whose entry `tools` runs mcp_server.c.
#pragma once

#include <fmt/format.h>

#include "boot/scripts.hpp"
#include "plugins/paths.hpp"
#include "support/platform.hpp"

namespace bulkhead::test {

struct ProgramFiles {
  explicit ProgramFiles(const std::string& manner = "plain") { install(manner); }

  // The server reads this file when it starts, as an interpreter reads a script.
  void install(const std::string& manner) const { write_file(root / "server.txt", manner); }

  // It is stored, since a program runs in the directory of its config.
  [[nodiscard]] std::string config(const std::string& keys, const std::string& others = "") const {
    write_file(root / "bulkhead.yaml",
               fmt::format("plugins:\n- {{id: tools, run: [{}, server.txt], {}}}\n{}",
                           quoted_binary("mcp-server"), keys, others));
    return root / "bulkhead.yaml";
  }

  TemporaryDirectory root;
};

struct ProgramHost : TestHost {
  ProgramHost(const ProgramFiles& files, const std::string& keys, const std::string& others = "")
      : TestHost({.home = files.root / "home", .flags = BH_HOST_NO_STORED_REPORT}) {
    configure_file(files.config(keys, others));
    boot();
  }

  bh::Result<bh::Value> ask(const std::string& tool, const std::string& arguments = "null",
                            std::uint32_t timeout_ms = 60'000) const {
    return call("tools", tool, yaml(arguments), timeout_ms);
  }
  [[nodiscard]] bh::Value answer(const std::string& tool,
                                 const std::string& arguments = "null") const {
    return (*ask(tool, arguments))["structuredContent"];
  }
  [[nodiscard]] std::int64_t pid() const { return answer("facts")["pid"].integer_or(0); }
  [[nodiscard]] std::string variable(const std::string& name) const {
    return std::string(answer("facts", "variable: " + name)["value"].string());
  }

  [[nodiscard]] bh::Value methods() const { return describe("tools")["provides"].at(0)["methods"]; }
  [[nodiscard]] std::string cause(const char* key) const {
    return std::string(plugin("tools")["cause"][key].string());
  }

  [[nodiscard]] std::size_t times_logged(std::string_view text) const {
    const std::string all = logged();
    std::size_t count = 0;
    for (std::size_t at = all.find(text); at != all.npos; at = all.find(text, at + 1)) {
      ++count;
    }
    return count;
  }
  void await_log(std::string_view text) const {
    wait_for([&] { return times_logged(text) != 0; });
  }
};

inline std::string failure_of(const bh::Result<bh::Value>& outcome) {
  return outcome ? "(it succeeded)"
                 : fmt::format("{}: {}", bh_status_name(outcome.status()), outcome.error().reason);
}

} // namespace bulkhead::test
