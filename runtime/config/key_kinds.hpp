// Makes the Key for each usual kind of value, from the member of config.hpp that holds it.
#pragma once

#include <type_traits>

#include "config/config.hpp"
#include "config/key.hpp"

namespace bulkhead::key_kinds {

// The struct that a Key with a member of `Part` is read into.
template <class Part>
using TargetOf = std::conditional_t<std::is_same_v<Part, Config>, Config, PluginConfig>;

template <class Part, class Target> auto& part_of(Target& target) {
  if constexpr (std::is_same_v<Part, PluginSettings>) {
    return target.settings;
  } else if constexpr (std::is_same_v<Part, PoolSettings>) {
    return target.settings.pool;
  } else if constexpr (std::is_same_v<Part, PluginPolicy>) {
    return target.policy;
  } else {
    return target;
  }
}

// `read` takes the node and the member, and `write` the member.
template <class Part, class Field, class Read, class Write>
Key<TargetOf<Part>> field(std::string_view name, Field Part::*member, std::string_view description,
                          Value schema, Read read, Write write) {
  return {
      name, description, std::move(schema),
      [=](const ConfigNode& node, const Origin&, TargetOf<Part>& target) {
        read(node, part_of<Part>(target).*member);
      },
      [=](const TargetOf<Part>& target) { return Value(write(part_of<Part>(target).*member)); }};
}

// A key that is null counts as absent, so each schema allows null.
inline Value schema_of(const char* type) {
  return bh::map({{"type", bh::list({type, "null"})}});
}

inline Value schema_of_texts() {
  return bh::map({{"type", bh::list({"array", "string", "null"})},
                  {"minLength", 1},
                  {"items", bh::map({{"type", "string"}, {"minLength", 1}})}});
}

template <class Part>
auto flag(std::string_view name, bool Part::*member, std::string_view description) {
  return field(
      name, member, description, schema_of("boolean"),
      [](const ConfigNode& node, bool& out) { out = node.flag(); },
      [](bool value) { return value; });
}

// The member is a std::uint32_t, or an optional one.
template <class Part, class Field>
auto count(std::string_view name, Field Part::*member, std::string_view description,
           std::uint32_t least, std::uint32_t most = INT32_MAX) {
  return field(
      name, member, description, schema_of("integer").set("minimum", least).set("maximum", most),
      [=](const ConfigNode& node, Field& out) { out = node.count(least, most); },
      [](const Field& value) { return value; });
}

// The member is an enum or a bool, whose values are those of the words in their order.
template <class Part, class Field>
auto choice(std::string_view name, Field Part::*member, std::string_view description,
            const std::vector<std::string_view>& words) {
  Value allowed = bh::list();
  for (const std::string_view word : words) {
    allowed.push(word);
  }
  allowed.push(Value());
  return field(
      name, member, description, bh::map({{"enum", std::move(allowed)}}),
      [=](const ConfigNode& node, Field& out) { out = static_cast<Field>(node.choice(words)); },
      [=](Field value) { return words.at(static_cast<std::size_t>(value)); });
}

inline const std::string duration_pattern =
    R"((([0-9]+\.?[0-9]*|\.[0-9]+) *[mMsShHdD][a-zA-Z]* *)+)";

// Exact, which duration_text is not.
inline std::string written_duration(std::uint32_t ms) {
  return ms % 1000 == 0 ? std::to_string(ms / 1000) + "s" : std::to_string(ms) + "ms";
}

// The member has milliseconds.
template <class Part>
auto duration(std::string_view name, std::uint32_t Part::*member, std::string_view description) {
  return field(
      name, member, description, schema_of("string").set("pattern", "^" + duration_pattern + "$"),
      [](const ConfigNode& node, std::uint32_t& out) { out = node.duration_ms(); },
      written_duration);
}

// `off` is BH_FOREVER.
template <class Part>
auto duration_or_off(std::string_view name, std::uint32_t Part::*member,
                     std::string_view description) {
  return field(
      name, member, description,
      schema_of("string").set("pattern", "^(off|" + duration_pattern + ")$"),
      [](const ConfigNode& node, std::uint32_t& out) {
        if (node.value().is(BH_BOOL)) {
          node.refuse("must be a duration, or `off`", "write it like 2s, or `off`");
        }
        out = node.value().string() == "off" ? BH_FOREVER : node.duration_ms();
      },
      [](std::uint32_t ms) { return ms == BH_FOREVER ? "off" : written_duration(ms); });
}

// The member has bytes, and `off` is 0.
template <class Part>
auto size_or_off(std::string_view name, std::uint64_t Part::*member, std::string_view description) {
  const char* const pattern =
      R"(^(off|([0-9]+\.?[0-9]*|\.[0-9]+) *([kKmMgGtT][iI]?[bB]?|[bB](ytes)?) *)$)";
  return field(
      name, member, description, schema_of("string").set("pattern", pattern),
      [](const ConfigNode& node, std::uint64_t& out) {
        out = node.value().string() == "off" ? 0 : node.size_in_bytes();
      },
      [](std::uint64_t bytes) { return bytes == 0 ? "off" : std::to_string(bytes) + "B"; });
}

template <class Part>
auto texts(std::string_view name, std::vector<std::string> Part::*member,
           std::string_view description) {
  return field(
      name, member, description, schema_of_texts(),
      [](const ConfigNode& node, std::vector<std::string>& out) {
        out.clear();
        for (const ConfigNode& item : node.texts()) {
          out.emplace_back(item.text());
        }
      },
      [](const std::vector<std::string>& items) {
        Value list = bh::list();
        for (const std::string& item : items) {
          list.push(item);
        }
        return list;
      });
}

// A key that restricts must not be left without a value.
template <class Target> Key<Target> restricting(Key<Target> key) {
  key.if_empty = IfEmpty::refuse;
  return key;
}

// A map with keys of its own, such as `fds`.
template <class Target>
Key<Target> group(std::string_view name, std::string_view description,
                  const KeyTable<Target>& keys) {
  return {name, description, keys.schema(),
          [keys](const ConfigNode& node, const Origin& origin, Target& target) {
            keys.read(node, origin, target);
          },
          [keys](const Target& target) { return keys.write(target); }};
}

} // namespace bulkhead::key_kinds
