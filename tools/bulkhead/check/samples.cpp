#include "samples.hpp"

#include <bulkhead/cpp/host.hpp>

#include <algorithm>
#include <cmath>

#include "inspect/schema_text.hpp"

namespace bulkhead::cli {
namespace {

// A schema may refer to itself, or ask for a million items.
constexpr int deepest_sample = 8;
constexpr int most_sample_parts = 2000;
constexpr std::int64_t longest_sample_text = 4096;

class SampleMaker {
public:
  SampleMaker(bh::View root, bool with_optional_parts)
      : root_(root), with_optional_parts_(with_optional_parts) {}

  bh::Value make(bh::View given, int depth) {
    if (depth > deepest_sample || --parts_left_ < 0) {
      return {};
    }
    const bh::View schema = referred_schema(given, root_);
    for (const bh::View each : {given, schema}) {
      if (const bh_value* const stated = stated_value(each)) {
        return bh::View(stated);
      }
    }
    const bh::View types = schema["type"];
    const std::string_view type = types.is(BH_LIST) ? types.at(0).string() : types.string();
    if (type == "object" || !schema["properties"].is_null() || !schema["required"].is_null()) {
      return make_map(schema, depth);
    }
    if (type == "array") {
      return make_list(schema, depth);
    }
    if (type == "integer" || type == "number") {
      return make_number(schema);
    }
    if (type == "file") {
      return bh::lend(-1);
    }
    if (type == "string") {
      return make_text(schema);
    }
    for (const char* const keyword : {"anyOf", "oneOf", "allOf"}) {
      if (!schema[keyword].is_null()) {
        return make(schema[keyword].at(0), depth + 1);
      }
    }
    return type == "boolean" ? bh::Value(false) : bh::Value();
  }

private:
  static const bh_value* stated_value(bh::View schema) {
    for (const char* const keyword : {"examples", "enum"}) {
      if (const auto values = schema[keyword].items(); !values.empty()) {
        return values.data();
      }
    }
    return schema.find("const") != nullptr ? schema.find("const") : schema.find("default");
  }

  bh::Value make_map(bh::View schema, int depth) {
    bh::Value map = bh::map();
    for (const bh::View key : schema["required"].items()) {
      map.set(key.string(), make(schema["properties"][key.string()], depth + 1));
    }
    for (const auto& [key, property] : schema["properties"].members()) {
      if (with_optional_parts_ && depth < 2 && map.find(bh::View(key).string()) == nullptr) {
        map.add(bh::View(key).string(), make(property, depth + 1));
      }
    }
    return map;
  }

  bh::Value make_list(bh::View schema, int depth) {
    const bh::View first = schema[schema["items"].is(BH_LIST) ? "items" : "prefixItems"];
    const auto count = static_cast<std::size_t>(
        std::max<std::int64_t>(schema["minItems"].integer_or(0), with_optional_parts_ ? 1 : 0));
    bh::Value list = bh::list();
    for (std::size_t index = 0; index < count && parts_left_ > 0 && depth < deepest_sample;
         ++index) {
      list.push(make(index < first.size() ? first.at(index) : schema["items"], depth + 1));
    }
    return list;
  }

  // The allowed number that is nearest to 1, since a number is often a count or a delay.
  static bh::Value make_number(bh::View schema) {
    constexpr double largest = 1e15;
    const double least = std::max(schema["minimum"].double_or(-largest),
                                  schema["exclusiveMinimum"].double_or(-largest) + 1);
    const double most = std::min(schema["maximum"].double_or(largest),
                                 schema["exclusiveMaximum"].double_or(largest) - 1);
    const double step = schema["multipleOf"].double_or(1);
    const double number = std::ceil(std::min(std::max(1.0, least), most) / step) * step;
    const bool is_whole = std::abs(number) <= largest && std::trunc(number) == number;
    return is_whole ? bh::Value(static_cast<std::int64_t>(number)) : bh::Value(number);
  }

  static bh::Value make_text(bh::View schema) {
    std::string text = "sample";
    const std::int64_t size = std::max<std::int64_t>(schema["minLength"].integer_or(0), 6);
    text.resize(std::min({size, schema["maxLength"].integer_or(size), longest_sample_text}), 'e');
    return text;
  }

  bh::View root_;
  bool with_optional_parts_;
  int parts_left_ = most_sample_parts;
};

// Two files never compare equal.
bool is_same_sample(bh::View one, bh::View other) {
  if (one.file() != nullptr && other.file() != nullptr) {
    return true;
  }
  if (!one.is(BH_MAP) || !other.is(BH_MAP)) {
    return one == other;
  }
  return one.size() == other.size() &&
         std::ranges::all_of(one.members(), [&](const bh_member& member) {
           return is_same_sample(member.value, other[bh::View(member.key).string()]);
         });
}

} // namespace

std::vector<bh::Value> samples_of(bh::View schema) {
  std::vector<bh::Value> samples;
  for (const bh::View example : schema["examples"].items()) {
    samples.emplace_back(example);
  }
  if (samples.empty()) {
    samples.push_back(SampleMaker(schema, false).make(schema, 0));
    if (bh::Value full = SampleMaker(schema, true).make(schema, 0);
        !is_same_sample(full, samples.front())) {
      samples.push_back(std::move(full));
    }
  }
  std::erase_if(samples,
                [&](const bh::Value& sample) { return !bh::Host::check_schema(schema, sample); });
  return samples;
}

} // namespace bulkhead::cli
