#include "schema_text.hpp"

#include <bulkhead/cpp/host.hpp>
#include <fmt/format.h>

#include <algorithm>

#include "text/printable.hpp"

namespace bulkhead::cli {
namespace {

// A schema may refer to itself.
constexpr int deepest_shown_schema = 3;
constexpr std::size_t longest_schema_phrase = 300;
constexpr std::size_t most_key_line_bytes = 200'000;

bool is_required_key(bh::View schema, bh::View key) {
  return std::ranges::any_of(schema["required"].items(),
                             [&](bh::View name) { return name == key; });
}

std::string range_phrase(bh::View schema) {
  const auto shown = [&](const char* key) { return bh::Host::to_json(schema[key]); };
  if (schema["maximum"].is_null()) {
    return schema["minimum"].is_null() ? "" : ", from " + shown("minimum");
  }
  return schema["minimum"].is_null() ? ", up to " + shown("maximum")
                                     : ", " + shown("minimum") + " to " + shown("maximum");
}

std::string phrase_at(bh::View given, bh::View root, int depth) {
  const bh::View schema = referred_schema(given, root);
  if (const bh_value* const only = schema.find("const")) {
    return bh::Host::to_json(only);
  }
  const bh::View type = schema["type"];
  const bh::View forms = schema[schema["anyOf"].is_null() ? "oneOf" : "anyOf"];
  std::string text;
  const auto add_each = [&](std::span<const bh_value> parts, const auto& phrase_of) {
    for (std::size_t at = 0; at < parts.size() && text.size() < longest_schema_phrase; ++at) {
      text.append(at == 0 ? "" : " or ").append(phrase_of(bh::View(parts[at])));
    }
  };
  if (!schema["enum"].is_null()) {
    add_each(schema["enum"].items(), [](bh::View word) { return bh::Host::to_json(word); });
  } else if (!type.is_null()) {
    add_each(type.is(BH_LIST) ? type.items() : std::span(type.raw(), 1), [&](bh::View name) {
      const bool has_items =
          name.string() == "array" && schema["items"].is(BH_MAP) && depth < deepest_shown_schema;
      return has_items ? "array of " + phrase_at(schema["items"], root, depth + 1)
                       : std::string(name.string() == "file" ? "lent file" : name.string());
    });
  } else if (depth < deepest_shown_schema) {
    add_each(forms.items(), [&](bh::View form) { return phrase_at(form, root, depth + 1); });
  }
  const char* const otherwise = schema.bool_or(true) ? "anything" : "nothing";
  return (text.empty() ? otherwise : text) + range_phrase(schema);
}

void add_key_lines(std::string& text, bh::View given, bh::View root, std::size_t indent,
                   int depth) {
  const bh::View schema = referred_schema(given, root);
  for (const auto& [key, value] : schema["properties"].members()) {
    if (text.size() > most_key_line_bytes) {
      return;
    }
    const bh::View property = value;
    std::string line = fmt::format("{} ({}", bh::View(key).string(), schema_phrase(property, root));
    line += is_required_key(schema, key) ? "; required" : "";
    if (const bh_value* const usual = property.find("default")) {
      line += "; default " + bh::Host::to_json(usual);
    }
    const std::string_view meaning = property["description"].string();
    text += fmt::format("{:{}}{}){}{}\n", "", indent, printable_line(line),
                        meaning.empty() ? "" : ": ", printable_line(meaning));
    if (depth < deepest_shown_schema) {
      add_key_lines(text, property, root, indent + 2, depth + 1);
    }
  }
}

} // namespace

bh::View referred_schema(bh::View schema, bh::View root) {
  std::string_view pointer = schema["$ref"].string();
  if (pointer.empty()) {
    return schema;
  }
  bh::View target = root;
  for (pointer.remove_prefix(1); !pointer.empty();) {
    const std::string_view step = pointer.substr(1, pointer.find('/', 1) - 1);
    pointer.remove_prefix(step.size() + 1);
    target = target[step];
  }
  return target;
}

std::string schema_phrase(bh::View schema, bh::View root) {
  return printable_line(phrase_at(schema, root, 0));
}

std::string schema_key_lines(bh::View root, std::size_t indent) {
  std::string text;
  add_key_lines(text, root, root, indent, 0);
  return text;
}

} // namespace bulkhead::cli
