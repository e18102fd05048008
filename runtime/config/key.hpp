// One key of the config, with all that is said about it: how it is read, how it is written back,
// and its JSON Schema. keys.cpp has the table of them.
#pragma once

#include <functional>
#include <span>

#include "config/node.hpp"

namespace bulkhead {

// Where a layer came from.
struct Origin {
  std::string file{};      // its name alone; empty for a value
  std::string directory{}; // where its paths start; empty for the working directory
  bool first = true;
  bool optional = false;
  std::string setting{}; // the key of a layer that is one setting

  // A slip in it keeps plugins off, and refuses nothing. So it is for an optional layer at a boot.
  bool forgiving = false;

  // Its text stops in the middle of a line, or after a key.
  bool ends_abruptly = false;
};

// What it means if a key is there and has no value.
enum class IfEmpty : std::uint8_t {
  absent,
  refuse, // it restricts, and nobody can tell how much was meant
  read    // it grants, and so grants nothing
};

// `Target` is Config for a key at the top level, and PluginConfig for a key of an entry.
template <class Target> struct Key {
  std::string_view name;
  std::string_view description;
  Value schema; // without the description and the default

  // Gets a null node only with IfEmpty::read. Throws as ConfigNode does.
  std::function<void(const ConfigNode&, const Origin&, Target&)> read;

  // The value as a config would say it, or null if it is not set.
  std::function<Value(const Target&)> write;

  IfEmpty if_empty = IfEmpty::absent;
};

// The keys that one map of the config may have.
template <class Target> class KeyTable {
public:
  KeyTable(std::initializer_list<Key<Target>> keys) : keys_(keys) {
    for (const Key<Target>& key : keys_) {
      names_.push_back(key.name);
    }
  }

  [[nodiscard]] std::span<const std::string_view> names() const { return names_; }

  // Refuses an unknown key, and leaves alone what the map does not mention.
  void read(const ConfigNode& map, const Origin& origin, Target& target) const {
    map.expect_map(names_);
    read_known(map, origin, target);
  }

  // For a map that has other keys too.
  void read_known(const ConfigNode& map, const Origin& origin, Target& target) const {
    std::size_t unread = map.value().size();
    for (auto key = keys_.begin(); key != keys_.end() && unread != 0; ++key) {
      if (!map.mentions(key->name)) {
        continue;
      }
      --unread;
      const ConfigNode node = map[key->name];
      if (node || key->if_empty == IfEmpty::read) {
        key->read(node, origin, target);
      } else if (key->if_empty == IfEmpty::refuse) {
        node.refuse("has no value", "give it one, or remove the key");
      }
    }
  }

  [[nodiscard]] Value write(const Target& target) const {
    Value map = bh::map();
    for (const Key<Target>& key : keys_) {
      if (Value value = key.write(target); !value.is_null() || key.if_empty == IfEmpty::absent) {
        map.add(key.name, std::move(value));
      }
    }
    return map;
  }

  // The defaults in it are those of `Target`'s members.
  [[nodiscard]] Value schema() const {
    Value properties = bh::map();
    for (const Key<Target>& key : keys_) {
      Value property = bh::map({{"description", key.description}});
      for (const auto& [keyword, value] : key.schema.members()) {
        property.add(View(keyword).string(), View(value));
      }
      if (key.if_empty == IfEmpty::refuse) {
        property.add("not", bh::map({{"type", "null"}}));
      }
      if (const Value fallback = key.write(Target{});
          !fallback.is_null() && fallback.type() < BH_LIST) {
        property.add("default", fallback);
      }
      properties.add(key.name, std::move(property));
    }
    return bh::map({{"type", bh::list({"object", "null"})},
                    {"additionalProperties", false},
                    {"patternProperties", bh::map({{"^x-", bh::map()}})},
                    {"properties", std::move(properties)}});
  }

private:
  std::vector<Key<Target>> keys_;
  std::vector<std::string_view> names_;
};

} // namespace bulkhead
