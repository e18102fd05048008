#include "yaml/yaml.hpp"

#include <fmt/format.h>

#include <unordered_map>

#include "yaml/nodes.hpp"
#include "yaml/scalar.hpp"
#include "yaml/source.hpp"

namespace bulkhead {
namespace {

using yaml::Node;

constexpr std::string_view unknown_tag =
    "a tag that is unknown or does not fit; quote text that begins with `!`";

// Builds the value and its places from the nodes. Throws as Source::refuse does.
class YamlBuilder {
public:
  YamlBuilder(const std::vector<Node>& nodes, const yaml::Source& source)
      : nodes_(nodes), source_(source) {}

  Value build(std::size_t index, YamlPlace& place) const {
    place = place_of(nodes_[index]);
    index = resolve(index);
    const Node& node = nodes_[index];
    if (node.kind == Node::Kind::scalar) {
      std::optional<Value> value = yaml::scalar_value(node.text, node.tag);
      if ((!value || value->is(BH_DOUBLE)) && yaml::is_rounded_integer(node.text, node.tag)) {
        source_.refuse(node.offset, "this integer does not fit 64 bits with a sign, and would be "
                                    "rounded; put it in quotes");
      }
      if (!value) {
        source_.refuse(node.offset, unknown_tag);
      }
      if (!value->is(BH_STRING) && !value->is_null()) {
        place.spelling = node.text;
      }
      return *std::move(value);
    }
    const bool is_map = node.kind == Node::Kind::map;
    if (node.tag != "?" && node.tag != "!" &&
        node.tag != (is_map ? "tag:yaml.org,2002:map" : "tag:yaml.org,2002:seq")) {
      source_.refuse(node.offset, unknown_tag);
    }
    return is_map ? build_map(index, place) : build_list(index, place);
  }

private:
  // The line of each key that a map has so far.
  using Keys = std::unordered_map<std::string_view, std::uint32_t>;

  [[nodiscard]] std::size_t resolve(std::size_t index) const {
    return nodes_[index].kind == Node::Kind::alias ? nodes_[index].target : index;
  }

  [[nodiscard]] YamlPlace place_of(const Node& node) const {
    return {source_.line_of(node.offset), source_.column_of(node.offset), {}};
  }

  Value build_list(std::size_t index, YamlPlace& place) const {
    Value list = bh::list();
    for (std::size_t item = index + 1; item < nodes_[index].end; item = nodes_[item].end) {
      list.push(build(item, place.children.emplace_back()));
    }
    return list;
  }

  Value build_map(std::size_t index, YamlPlace& place) const {
    Value map = bh::map();
    for (const std::size_t key : keys_of(index)) {
      const std::size_t value = nodes_[key].end;
      place.children.push_back(place_of(nodes_[key]));
      YamlPlace& value_place = place.children.emplace_back();
      map.add(key_text(key), build(value, value_place));
      // yaml-cpp places a value that is left out at whatever comes next.
      if (const Node& node = nodes_[value];
          node.kind == Node::Kind::scalar && node.tag == "?" && node.text.empty()) {
        value_place = place_of(nodes_[key]);
      }
    }
    return map;
  }

  // The keys that `<<` brings in come first, and then the map's own.
  [[nodiscard]] std::vector<std::size_t> keys_of(std::size_t map) const {
    std::vector<std::size_t> own;
    std::optional<std::size_t> merge_key;
    Keys known;
    for (std::size_t key = map + 1; key < nodes_[map].end; key = nodes_[nodes_[key].end].end) {
      const std::size_t offset = nodes_[key].offset;
      if (const auto [first, fresh] = known.emplace(key_text(key), source_.line_of(offset));
          !fresh) {
        source_.refuse(offset,
                       fmt::format("a duplicate key: it is already set on line {}", first->second));
      }
      if (nodes_[key].text == "<<" && nodes_[key].tag == "?") {
        merge_key = key;
      } else {
        own.push_back(key);
      }
    }
    if (merge_key) {
      known.erase("<<");
      const std::vector<std::size_t> merged = merged_keys(*merge_key, known);
      own.insert(own.begin(), merged.begin(), merged.end());
    }
    return own;
  }

  // The keys that are not yet `known`, of the map or maps after `<<`. An earlier map wins.
  std::vector<std::size_t> merged_keys(std::size_t merge_key, Keys& known) const {
    const std::size_t value = resolve(nodes_[merge_key].end);
    std::vector<std::size_t> keys;
    for (std::size_t map = nodes_[value].kind == Node::Kind::list ? value + 1 : value;
         map < nodes_[value].end; map = nodes_[map].end) {
      if (nodes_[resolve(map)].kind != Node::Kind::map) {
        source_.refuse(nodes_[merge_key].offset,
                       "`<<` merges maps; write `<<: *name` or `<<: [*one, *other]`");
      }
      for (const std::size_t key : keys_of(resolve(map))) {
        if (known.emplace(key_text(key), 0).second) {
          keys.push_back(key);
        }
      }
    }
    return keys;
  }

  [[nodiscard]] std::string_view key_text(std::size_t index) const {
    const Node& key = nodes_[resolve(index)];
    if (key.kind != Node::Kind::scalar || (key.tag == "?" && key.text.empty())) {
      source_.refuse(nodes_[index].offset, "a key must be text");
    }
    if (key.tag == "?" && key.text.starts_with("\xC2\xA0")) {
      source_.refuse(key.offset,
                     "this line is indented with a no-break space; use ordinary spaces");
    }
    return key.text;
  }

  const std::vector<Node>& nodes_;
  const yaml::Source& source_;
};

} // namespace

Result<YamlDocument> parse_yaml(std::string_view bytes, std::string_view name) try {
  const yaml::Source source(bytes, name);
  const std::vector<Node> nodes = yaml::read_nodes(source);
  YamlDocument document;
  if (!nodes.empty()) {
    document.value = YamlBuilder(nodes, source).build(0, document.place);
  }
  if (document.value.is_null()) {
    document.place = {1, 1, {}};
  }
  return document;
} catch (const bh::Exception& refusal) {
  return refusal.error();
}

Value place_as_value(const YamlPlace& place) {
  Value value = bh::list({place.line, place.column});
  for (const YamlPlace& child : place.children) {
    value.push(place_as_value(child));
  }
  return value;
}

} // namespace bulkhead
