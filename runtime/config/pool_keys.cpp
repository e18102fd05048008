#include "config/pool_keys.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/key_kinds.hpp"
#include "os/helper.hpp"

namespace bulkhead {
namespace {

bool says_off(const ConfigNode& node) {
  return node.value().string() == "off";
}

Value count_or_words_schema(std::uint32_t most, std::initializer_list<Value> words) {
  return bh::map(
      {{"examples", bh::list({2})},
       {"anyOf", bh::list({key_kinds::schema_of("integer").set("minimum", 1).set("maximum", most),
                           bh::map({{"enum", bh::list(words)}})})}});
}

// `words` are those that the caller has looked for.
std::uint32_t read_count(const ConfigNode& node, std::uint32_t most, std::string_view words) {
  const std::int64_t given = node.value().integer_or(0);
  if (given < 1 || given > most) {
    node.refuse(fmt::format("must be a whole number from 1 to {}, {}", most, words),
                node.value().string().find_first_of("0123456789") == 0 ? "write it without quotes"
                                                                       : "");
  }
  return static_cast<std::uint32_t>(given);
}

Key<PluginConfig> count_or_off(std::string_view name, std::uint32_t PoolSettings::*member,
                               std::string_view description, std::uint32_t most) {
  return key_kinds::field(
      name, member, description, count_or_words_schema(most, {"off"}),
      [most](const ConfigNode& node, std::uint32_t& count) {
        count = says_off(node) ? 0 : read_count(node, most, "or `off`");
      },
      [](std::uint32_t count) { return count == 0 ? Value("off") : Value(count); });
}

} // namespace

// The first answer holds, so that the descriptors that were set aside for a pool stay right.
std::uint32_t PoolSettings::size() const {
  static const std::uint32_t cores = std::min(os::usable_cores(), most_instances);
  return instances == one_for_each_core ? cores : std::max(instances, 1U);
}

Key<PluginConfig> instances_key() {
  return key_kinds::restricting(key_kinds::field(
      "instances", &PoolSettings::instances,
      "How many processes share its calls: a number, `cores`, or `off`.",
      count_or_words_schema(PoolSettings::most_instances, {"cores", "off"}),
      [](const ConfigNode& node, std::uint32_t& count) {
        count = says_off(node) ? 0
                : node.value().string() == "cores"
                    ? PoolSettings::one_for_each_core
                    : read_count(node, PoolSettings::most_instances, "`cores`, or `off`");
      },
      [](std::uint32_t count) {
        return count == PoolSettings::one_for_each_core ? Value("cores")
               : count == 0                             ? Value("off")
                                                        : Value(count);
      }));
}

Key<PluginConfig> concurrency_key() {
  return key_kinds::restricting(
      count_or_off("concurrency", &PoolSettings::concurrency,
                   "How many calls one instance has at once. With `instances`, 1 by default.",
                   PoolSettings::most_concurrency));
}

Key<PluginConfig> recycle_key() {
  using namespace key_kinds;
  const KeyTable<PluginConfig> limits{
      restricting(count_or_off("calls", &PoolSettings::recycle_calls,
                               "How many calls an instance gets in its life.", INT32_MAX)),
      restricting(size_or_off("memory", &PoolSettings::recycle_memory,
                              "The memory past which an instance gets no more calls."))};
  return restricting<PluginConfig>(
      {"recycle", "When an instance is replaced by a fresh one, or `off`.",
       bh::map({{"examples", bh::list({bh::map({{"calls", 200}, {"memory", "419430400B"}})})},
                {"anyOf", bh::list({limits.schema().set("minProperties", 1),
                                    bh::map({{"enum", bh::list({"off"})}})})}}),
       [limits](const ConfigNode& node, const Origin& origin, PluginConfig& plugin) {
         if (says_off(node)) {
           plugin.settings.pool.recycle_calls = 0;
           plugin.settings.pool.recycle_memory = 0;
         } else if (!node.value().is(BH_MAP) || node.value().size() == 0) {
           node.refuse("must be a map with `calls` or `memory`, or `off`",
                       "write it like {calls: 200, memory: 400MiB}");
         } else {
           limits.read(node, origin, plugin);
         }
       },
       [limits](const PluginConfig& plugin) {
         return plugin.settings.pool.recycles() ? limits.write(plugin) : Value("off");
       }});
}

Key<PluginConfig> call_timeout_key() {
  using namespace key_kinds;
  return restricting(field(
      "call_timeout", &PoolSettings::call_timeout_ms,
      "How long a call may run before its instance is ended, or `off`.",
      schema_of("string").set("pattern", "^(off|" + duration_pattern + ")$"),
      [](const ConfigNode& node, std::uint32_t& ms) {
        if (node.value().is(BH_BOOL)) {
          node.refuse("must be a duration, or `off`", "write it like 30s, or `off`");
        }
        ms = says_off(node) ? 0 : node.duration_ms();
        if (ms == 0 && !says_off(node)) {
          node.refuse("must be at least 1ms", "write `off` for no limit");
        }
      },
      [](std::uint32_t ms) { return ms == 0 ? "off" : written_duration(ms); }));
}

} // namespace bulkhead
