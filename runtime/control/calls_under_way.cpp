#include "control/calls_under_way.hpp"

#include <map>
#include <unordered_set>

#include "report/building/usage.hpp"
#include "services/call.hpp"
#include "supervisor/life/instance_pool.hpp"

namespace bulkhead::control {
namespace {

constexpr std::size_t most_listed_calls = 200;

struct ListedCall {
  CallRecord record;
  const Compartment* provider; // null while it has none
  const char* state;
};

} // namespace

Value list_calls_under_way(const ReportSources& sources, std::string_view id) {
  // A stream's last items may wait for their caller after a reload has removed their provider.
  std::unordered_set<const Compartment*> existing;
  for (const auto& [number, compartment] : sources.shared.compartments) {
    existing.insert(compartment);
  }
  const std::uint64_t now_ns = sources.shared.loop.now_ns();
  // By when they began, and then by their serial numbers.
  std::multimap<std::pair<std::uint64_t, std::uint64_t>, ListedCall> oldest;
  std::size_t count = 0;
  const auto add = [&](ListedCall listed, std::uint64_t serial) {
    const std::uint64_t began_ns = listed.record.began_ns;
    oldest.emplace(std::pair(began_ns, serial), std::move(listed));
    if (++count > most_listed_calls) {
      oldest.erase(std::prev(oldest.end()));
    }
  };
  const auto consider = [&](const HandleObject& operation) {
    const auto* const call = dynamic_cast<const Call*>(&operation);
    if (call == nullptr || call->finished()) {
      return;
    }
    const Party* const provider = existing.contains(call->provider()) ? call->provider() : nullptr;
    if (!id.empty() && id != call->caller().id() && (provider == nullptr || id != provider->id())) {
      return;
    }
    ListedCall listed{{}, provider, call->is_being_served() ? "running" : "waiting"};
    call->describe(listed.record, now_ns);
    add(std::move(listed), call->serial());
  };
  for (const PluginNode* const plugin : sources.supervisor.plugins()) {
    const InstancePool* const pool =
        plugin->remote() != nullptr ? plugin->remote()->pool() : nullptr;
    for (CallRecord& record :
         pool != nullptr ? pool->abandoned_calls() : std::vector<CallRecord>()) {
      if (id.empty() || id == plugin->id() || id == record.caller.text()) {
        add({std::move(record), plugin, "abandoned"}, 0);
      }
    }
  }
  for (const auto& [number, caller] : sources.shared.compartments) {
    caller->for_each(HandleObject::Kind::operation, consider);
  }
  Value calls = bh::list();
  for (const auto& [order, call] : oldest) {
    calls.push(describe_call(sources, call.record)
                   .add("provider", call.provider != nullptr ? Value(call.provider->id()) : Value())
                   .add("state", call.state));
  }
  return bh::map({{"calls", calls}, {"left_out", count - oldest.size()}});
}

} // namespace bulkhead::control
