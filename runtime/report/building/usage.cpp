#include "report/building/usage.hpp"

#include <algorithm>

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
  std::optional<HelperUsage> usage =
      plugin.remote() != nullptr ? std::optional(plugin.remote()->usage()) : std::nullopt;
  if (usage) { // a helper may claim any number, and a value holds 63 bits
    for (std::uint64_t* const claimed : {&usage->descriptors.denied, &usage->memory_bytes}) {
      *claimed = std::min<std::uint64_t>(*claimed, INT64_MAX);
    }
  }
  return usage;
}

Value describe_usage(const Compartment& compartment, const std::optional<HelperUsage>& helper) {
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
                  {"helper", helper ? bh::map({{"cpu_ms", as_milliseconds(helper->cpu_ns)},
                                               {"memory_bytes", helper->memory_bytes}})
                                    : Value()},
                  {"methods", std::move(methods)}});
}

std::uint64_t usage_fingerprint(const Compartment& compartment,
                                const std::optional<HelperUsage>& helper) {
  const Usage& usage = compartment.usage;
  const HelperUsage remote = helper.value_or(HelperUsage{});
  std::uint64_t mixed = 0;
  const auto mix = [&](std::uint64_t number) { mixed = mixed * 1'000'003 + number; };
  usage.for_each_method([&](const MethodUsage& row) { mix(row.calls); });
  mix((loop_ns_of(compartment) + usage.job_ns + remote.cpu_ns) / (100 * ns_per_ms));
  mix(usage.unanswered_calls);
  mix(usage.unfinished_jobs + remote.jobs);
  mix(compartment.quota.in_use() + remote.descriptors.in_use);
  mix(compartment.quota.denied + remote.descriptors.denied);
  mix(remote.memory_bytes >> 20U);
  return mixed;
}

} // namespace bulkhead
