#include "config/node.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "config/keys.hpp"
#include "os/location.hpp"
#include "text/paths.hpp"
#include "text/printable.hpp"
#include "text/quantities.hpp"
#include "text/words.hpp"

namespace bulkhead {
namespace {

// For a key that is not misspelt, but misplaced. Empty for any other.
std::string hint_of_other_level(std::string_view key, std::span<const std::string_view> here) {
  if (key.find(':') != std::string_view::npos) {
    return "; a colon needs a space behind it";
  }
  if (std::ranges::count(here, "run") != 0 && (key == "command" || key == "args")) {
    return "; write a command and its arguments as one list, `run: [node, server.js]`";
  }
  if (std::ranges::count(here, "call_timeout") != 0 && key == "timeout") {
    return "; say which: `call_timeout`, `start_timeout` or `stop_timeout`";
  }
  if (std::ranges::count(entry_keys().names(), key) != 0) {
    return "; it belongs in a plugin's entry, beside `id`";
  }
  if (std::ranges::count(top_level_keys().names(), key) != 0) {
    return "; it belongs at the top level, beside `plugins`";
  }
  const Value entry = entry_keys().schema();
  for (const auto& [name, schema] : entry["properties"].members()) {
    const View own = View(schema)["anyOf"].is_null() ? View(schema) : View(schema)["anyOf"].at(0);
    if (own["properties"].find(key) != nullptr &&
        std::ranges::count(here, View(name).string()) != 0) {
      return fmt::format("; indent it under `{}`", View(name).string());
    }
  }
  return {};
}

} // namespace

ConfigNode ConfigNode::child(View value, std::size_t place_index) const {
  const bool placed = place_ != nullptr && place_index < place_->children.size();
  ConfigNode node(value, placed ? &place_->children[place_index] : place_, file_);
  node.parent_ = this;
  return node;
}

ConfigNode ConfigNode::operator[](std::string_view key) const& {
  const auto members = value_.members();
  const auto found = std::ranges::find_if(
      members, [&](const bh_member& member) { return View(member.key).string() == key; });
  ConfigNode node = found == members.end() ? child({}, SIZE_MAX)
                                           : child(found->value, (found - members.begin()) * 2 + 1);
  node.key_ = key;
  return node;
}

ConfigNode ConfigNode::required(std::string_view key) const& {
  ConfigNode node = (*this)[key];
  if (!node && mentions(key)) {
    node.refuse("has no value",
                key == "plugins" ? "list some, or write `plugins: []`" : "give it one");
  }
  if (!node) {
    refuse(fmt::format("has no `{}`", key), fmt::format("add the key `{}`", key));
  }
  return node;
}

ConfigNode ConfigNode::item(std::size_t index) const& {
  ConfigNode node = child(value_.at(index), index);
  node.index_ = index;
  return node;
}

void ConfigNode::expect_any_map() const {
  if (*this && !value_.is(BH_MAP)) {
    refuse_type("a map", "write its keys as `key: value`");
  }
}

void ConfigNode::expect_map(std::span<const std::string_view> keys) const {
  if (*this && !value_.is(BH_MAP)) {
    refuse_type("a map", "write it as `key: value`, with the keys " +
                             join_names({keys.begin(), keys.end()}, 3));
  }
  for (std::size_t index = 0; index < value_.members().size(); ++index) {
    const std::string_view key = View(value_.members()[index].key).string();
    if (std::ranges::find(keys, key) == keys.end() && !key.starts_with("x-")) {
      const std::string elsewhere = hint_of_other_level(key, keys);
      refuse_at(child({}, index * 2).place_,
                fmt::format("unknown key `{}` in {}{}", printable_line(key.substr(0, 80)), name(),
                            elsewhere.empty() ? nearest_hint(key, keys, "the nearest valid key is")
                                              : elsewhere),
                "use one of " + join_names({keys.begin(), keys.end()}, keys.size()));
    }
  }
}

std::size_t ConfigNode::list_size() const {
  if (*this && !value_.is(BH_LIST)) {
    refuse_type("a list", "begin each item with `- `");
  }
  return value_.size();
}

std::string_view ConfigNode::text() const {
  if (!value_.is(BH_STRING)) {
    refuse_type("a string", *this && value_.type() < BH_STRING ? "put it in quotes" : "");
  }
  if (value_.size() == 0 || value_.string().find('\0') != std::string_view::npos) {
    refuse("must not be empty, or hold a NUL");
  }
  return value_.string();
}

std::vector<ConfigNode> ConfigNode::texts() const& {
  if (value_.is(BH_STRING)) {
    return {*this};
  }
  std::vector<ConfigNode> items;
  for (std::size_t index = 0; index < list_size(); ++index) {
    items.push_back(item(index));
  }
  return items;
}

std::string ConfigNode::path(std::string_view directory) const {
  const Result<std::string> expanded = expand_tilde(text());
  if (!expanded) {
    refuse("is no usable path: " + expanded.error().reason, expanded.error().fix);
  }
  return *os::absolute_path(*expanded, directory);
}

std::size_t ConfigNode::choice(std::span<const std::string_view> words) const {
  const auto found = std::ranges::find(words, value_.string());
  if (found == words.end()) {

    refuse(fmt::format("must be `{}` or `{}`{}", fmt::join(words.first(words.size() - 1), "`, `"),
                       words.back(), nearest_hint(value_.string(), words)));
  }
  return found - words.begin();
}

bool ConfigNode::flag() const {
  if (!value_.is(BH_BOOL)) {
    refuse_type("`true` or `false`", "write one of these two words, without quotes");
  }
  return value_.bool_or(false);
}

std::uint32_t ConfigNode::count(std::uint32_t least, std::uint32_t most) const {
  const std::int64_t number = value_.integer_or(-1);
  if (number < least || number > most) {
    refuse(fmt::format("must be a whole number from {} to {}", least, most),
           value_.is(BH_STRING) ? "write its digits alone, without quotes" : "");
  }
  return static_cast<std::uint32_t>(number);
}

std::uint32_t ConfigNode::duration_ms() const {
  const std::optional<std::uint32_t> parsed = parse_duration(value_.string());
  if (!parsed || *parsed == 0) {
    refuse("must be a duration of at least 1ms, with its unit",
           "write it like 250ms, 5s, 1m30s or 1h");
  }
  return *parsed;
}

std::uint64_t ConfigNode::size_in_bytes() const {
  const std::optional<std::uint64_t> parsed = parse_size(value_.string());
  if (!parsed || *parsed < std::uint64_t{1} << 20U) {
    refuse("must be a size of at least 1MiB, with its unit", "write it like 512MiB or 1.5GiB");
  }
  return *parsed;
}

std::string ConfigNode::name() const {
  if (parent_ == nullptr) {
    return "the config";
  }
  if (parent_->parent_ == nullptr) {
    return std::string(key_);
  }
  return key_.empty() ? fmt::format("{}[{}]", parent_->name(), index_)
                      : fmt::format("{}.{}", parent_->name(), key_);
}

void ConfigNode::refuse(std::string_view complaint, std::string fix) const {
  refuse_at(place_, fmt::format("{} {}", name(), complaint), std::move(fix));
}

void ConfigNode::refuse_type(std::string_view wanted, std::string fix) const {
  static constexpr std::array names{"null",     "a boolean", "a number", "a number",
                                    "a string", "bytes",     "a list",   "a map"};
  refuse(fmt::format("must be {}, and is {}", wanted, names.at(value_.type())), std::move(fix));
}

void ConfigNode::refuse_at(const YamlPlace* place, std::string_view message,
                           std::string fix) const {
  throw bh::Exception(BH_ERROR_CONFIG,
                      place == nullptr
                          ? std::string(message)
                          : fmt::format("{}:{}:{}: {}", file_, std::max(place->line, 1U),
                                        std::max(place->column, 1U), message),
                      std::move(fix));
}

} // namespace bulkhead
