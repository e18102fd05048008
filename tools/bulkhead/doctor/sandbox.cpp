#include "sandbox.hpp"

#include <fmt/format.h>

#include <array>

namespace bulkhead::cli {
namespace {

struct TriedGrant {
  const char* name;
  const char* key;
  const char* item; // null for a flag
};

constexpr std::array<TriedGrant, 5> tried_grants{{{"a TCP port", "connect", "443"},
                                                  {"a host", "connect", "localhost:443"},
                                                  {"a UDP port", "listen", "0/udp"},
                                                  {"a Unix socket", "connect", "/dev/null"},
                                                  {"`spawn`", "spawn", nullptr}}};

bh::Value sandbox_with(std::span<const TriedGrant> grants) {
  bh::Value sandbox = bh::map();
  for (const auto& [name, key, item] : grants) {
    bh::Value items = sandbox[key].is(BH_LIST) ? bh::Value(sandbox[key]) : bh::list();
    sandbox.set(key, item != nullptr ? std::move(items.push(item)) : bh::Value(true));
  }
  return sandbox;
}

// Why a plugin does not start with these grants. Empty if it does.
std::string obstacle_to(std::span<const TriedGrant> grants) {
  const bh::Host host({.log = [](bh_log_level, const char*, const char*) {}});
  const bh::Value entry =
      bh::map({{"id", "trial"}, {"use", "drill"}, {"sandbox", sandbox_with(grants)}});
  bh::Value plugins = bh::list();
  host.configure(bh::map({{"plugins", plugins.push(entry)}}));
  host.boot();
  const bh::Value report = host.report();
  return std::string(bh::ReportView(report).plugin("trial").cause().message());
}

} // namespace

std::vector<Finding> examine_sandbox() {
  if (obstacle_to(tried_grants).empty()) {
    return {{"sandbox", Finding::ok, "this machine has a broker, and enforces every grant"}};
  }
  if (const std::string why = obstacle_to({}); !why.empty()) {
    return {{"sandbox", Finding::note, "no sandboxed plugin can start here: " + why}};
  }
  std::vector<Finding> findings{{"sandbox", Finding::ok,
                                 "this machine enforces grants of files, variables, services and "
                                 "topics"}};
  for (const TriedGrant& grant : tried_grants) {
    const std::string why = obstacle_to(std::span(&grant, 1));
    findings.push_back({"sandbox", why.empty() ? Finding::ok : Finding::note,
                        why.empty() ? fmt::format("it enforces a grant of {}", grant.name)
                                    : fmt::format("with a grant of {}, a plugin does not start: {}",
                                                  grant.name, why)});
  }
  return findings;
}

} // namespace bulkhead::cli
