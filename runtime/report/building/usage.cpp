#include "report/building/usage.hpp"

#include <algorithm>

#include "base/status.hpp"
#include "supervisor/life/instance_pool.hpp"

namespace bulkhead {
namespace {

double as_milliseconds(std::uint64_t nanoseconds) {
  const std::uint64_t microseconds = nanoseconds / 1000;
  return static_cast<double>(microseconds) / 1e3;
}

std::uint64_t loop_ns_of(const Compartment& compartment) {
  return compartment.queue.used_ns() + compartment.usage.helper_loop_ns;
}

} // namespace

std::optional<HelperUsage> helper_usage_of(const Plugin& plugin) {
  return plugin.remote() != nullptr ? std::optional(plugin.remote()->usage()) : std::nullopt;
}

Value describe_call(const ReportSources& sources, const CallRecord& call) {
  const Log& log = sources.shared.log;
  // A secret that has been cut short would not be recognised.
  const auto shown = [&](const ShortName& name) {
    return name.is_cut() ? "(a long name)" : log.redact(name.text());
  };
  Value files = bh::list();
  for (const std::string& name : call.files) {
    files.push(log.redact(name));
  }
  return bh::map(
      {{"at_ms", as_milliseconds(call.began_ns - std::min(call.began_ns, sources.status.began_ns))},
       {"caller", call.caller.text()},
       {"service", shown(call.service)},
       {"method", shown(call.method)},
       {"waited_ms", as_milliseconds(call.waited_ns)},
       {"ran_ms", as_milliseconds(call.ran_ns)},
       {"files", std::move(files)}});
}

namespace {

Value describe_ended_calls(const ReportSources& sources, const std::vector<CallRecord>& calls) {
  Value list = bh::list();
  for (const CallRecord& call : calls) {
    list.push(describe_call(sources, call)
                  .add("status", status_name(call.status))
                  .add("message", call.reason.empty()
                                      ? Value()
                                      : Value(sources.shared.log.redact(call.reason))));
  }
  return list;
}

} // namespace

Value describe_pool(const Plugin& plugin) {
  const PoolSettings& settings = plugin.settings().pool;
  if (!settings) {
    return {};
  }
  const InstancePool* const pool = plugin.remote() != nullptr ? plugin.remote()->pool() : nullptr;
  Value instances = bh::list();
  std::uint32_t running = 0;
  for (const auto& each :
       pool != nullptr ? pool->instances() : std::vector<InstancePool::Instance>()) {
    running += each.calls;
    instances.push(bh::map({{"pid", each.process_id != 0 ? Value(each.process_id) : Value()},
                            {"state", each.state},
                            {"calls", each.calls},
                            {"memory_bytes", each.memory_bytes}}));
  }
  const std::uint32_t unanswered = plugin.usage.unanswered_calls;
  const PoolCounts counts = plugin.pool_counts.copy().value_or(PoolCounts());
  return bh::map({{"size", settings.size()},
                  {"concurrency", settings.calls_at_once()},
                  {"forked", pool != nullptr && pool->forks()},
                  {"waiting_calls", unanswered - std::min(unanswered, running)},
                  {"started", counts.started},
                  {"recycled", counts.recycled},
                  {"ended_in_calls", counts.ended_in_calls},
                  {"failed", counts.failed},
                  {"instances", std::move(instances)}});
}

Value describe_usage(const ReportSources& sources, const Compartment& compartment,
                     const std::optional<HelperUsage>& helper) {
  const Usage& usage = compartment.usage;
  std::uint64_t calls = 0;
  std::uint64_t errors = 0;
  Value methods = bh::list();
  usage.for_each_method([&](const MethodUsage& row) {
    calls += row.calls;
    errors += row.errors;
    Value latency = bh::list();
    for (const std::uint64_t count : row.latency) {
      latency.push(count);
    }
    methods.push(bh::map({{"service", row.service},
                          {"method", compartment.log().redact(row.method)},
                          {"calls", row.calls},
                          {"errors", row.errors},
                          {"total_ms", as_milliseconds(row.total_ns)},
                          {"latency", std::move(latency)}}));
  });
  return bh::map({{"calls", calls},
                  {"errors", errors},
                  {"loop_ms", as_milliseconds(loop_ns_of(compartment))},
                  {"job_ms", as_milliseconds(usage.job_ns)},
                  {"queued", bh::map({{"calls", usage.unanswered_calls},
                                      {"operations", helper ? helper->operations
                                                            : compartment.count_operations()},
                                      {"jobs", helper ? helper->jobs : usage.unfinished_jobs}})},
                  {"helper", helper ? bh::map({{"cpu_ms", as_milliseconds(usage.helper_cpu_ns)},
                                               {"memory_bytes", helper->memory_bytes}})
                                    : Value()},
                  {"methods", std::move(methods)},
                  {"slowest_calls", describe_ended_calls(sources, usage.notable_calls.slowest())},
                  {"failed_calls", describe_ended_calls(sources, usage.notable_calls.failed())}});
}

std::uint64_t usage_fingerprint(const Compartment& compartment,
                                const std::optional<HelperUsage>& helper) {
  const Usage& usage = compartment.usage;
  const HelperUsage remote = helper.value_or(HelperUsage{});
  std::uint64_t mixed = 0;
  const auto mix = [&](std::uint64_t number) { mixed = mixed * 1'000'003 + number; };
  usage.for_each_method([&](const MethodUsage& row) { mix(row.calls); });
  mix((loop_ns_of(compartment) + usage.job_ns + usage.helper_cpu_ns) / (100 * ns_per_ms));
  mix(usage.unanswered_calls);
  mix(usage.unfinished_jobs + remote.jobs);
  mix(compartment.quota.in_use() + remote.descriptors);
  mix(compartment.quota.denied + usage.helper_denied_descriptors);
  mix(remote.memory_bytes >> 20U);
  return mixed;
}

} // namespace bulkhead
