// A host with a copy of the plugin risky.c, and calls to it that are begun and collected later.
#pragma once

#include <bulkhead/cpp/lending.hpp>
#include <fmt/format.h>

#include <deque>
#include <set>

#include "boot/scripts.hpp"
#include "plugins/paths.hpp"
#include "support/platform.hpp"

namespace bulkhead::test {

struct RiskyFiles {
  RiskyFiles() { install("risky"); }

  // As a package manager does it. Windows lets a loaded library be renamed, and nothing else.
  void install(const std::string& build) {
    write_file(home / "new.so", read_file(test_binary(build)));
    if (exists(library)) {
      rename_file(library, home / fmt::format("old-{}", ++installed));
    }
    rename_file(home / "new.so", library);
  }

  TemporaryDirectory home;
  std::string library = home / "risky.so";
  int installed = 0;
  std::deque<std::optional<bh::Result<bh::Value>>> outcomes; // of `begin`
};

struct RiskyHost : RiskyFiles, TestHost {
  RiskyHost() : TestHost({.home = home / "home", .flags = BH_HOST_NO_STORED_REPORT}) {}
  explicit RiskyHost(const std::string& keys) : RiskyHost() {
    const bh_outcome booted = boot_yaml(config(keys));
    BOOST_REQUIRE_MESSAGE(booted == BH_OUTCOME_READY, report_text());
  }

  [[nodiscard]] std::string config(const std::string& keys, const std::string& others = "") const {
    return fmt::format("plugins: [{{id: risky, use: '{}', start_timeout: 1m, {}}}, {}]", library,
                       keys, others);
  }

  bh::Result<bh::Value> ask(const std::string& act, const std::string& arguments = "null",
                            std::uint32_t timeout_ms = 60'000) const {
    return call("risky", act, yaml(arguments), timeout_ms);
  }
  [[nodiscard]] std::int64_t asked(const char* key, const std::string& act = "pid") const {
    return (*ask(act))[key].integer_or(-1);
  }

  // Its outcome will be the next of `outcomes`.
  bh_handle begin(const std::string& act, bh::View arguments = {},
                  std::uint32_t timeout_ms = 60'000) {
    return context()
        .call("risky", act, arguments, timeout_ms)
        .then([&outcome = outcomes.emplace_back()](bh::Result<bh::Value> result) {
          outcome = std::move(result);
        });
  }

  std::vector<bh::Result<bh::Value>> collect() {
    wait_for(
        [&] { return std::ranges::all_of(outcomes, [](auto& each) { return each.has_value(); }); });
    std::vector<bh::Result<bh::Value>> all;
    for (auto& outcome : std::exchange(outcomes, {})) {
      all.push_back(std::move(outcome.value()));
    }
    return all;
  }

  // The names of their statuses, with spaces between.
  std::string statuses() {
    std::string names;
    for (const auto& outcome : collect()) {
      names.append(names.empty() ? "" : " ").append(bh_status_name(outcome.status()));
    }
    return names;
  }

  [[nodiscard]] bh::Value pool() const { return plugin("risky")["pool"]; }
  [[nodiscard]] std::int64_t counted(const char* key) const { return pool()[key].integer_or(-1); }

  [[nodiscard]] std::set<std::int64_t> instances(std::string_view state = "idle") const {
    std::set<std::int64_t> processes;
    for (const bh::View instance : pool()["instances"].items()) {
      if (instance["state"].string() == state) {
        processes.insert(instance["pid"].integer_or(0));
      }
    }
    return processes;
  }
  void await_idle(std::size_t count) const {
    wait_for([&] { return instances().size() == count; });
  }

  // A file of the host's with this content.
  [[nodiscard]] bh::File open(const std::string& name, std::string_view content,
                              std::uint32_t flags = BH_OPEN_READ) const {
    write_file(home / name, content);
    return *wait(bh::Files(context()).open(home / name, flags));
  }
  [[nodiscard]] bh::Value lending(const bh::File& file, std::uint32_t access = BH_LEND_READ) const {
    return bh::map({{"file", bh::Lending(context()).lend(file, access)}});
  }
};

inline std::string reason_of(const bh::Result<bh::Value>& outcome) {
  return outcome ? "(it succeeded)" : outcome.error().reason;
}

// The two ways in which instances are made, where the system has both.
inline std::vector<std::string> kinds_of_pool() {
  if (on_windows || emulated) {
    return {"isolation: process"};
  }
  return {"isolation: process", "sandbox: {best_effort: true}"};
}

} // namespace bulkhead::test
