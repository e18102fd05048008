#include "schema/references.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>

#include "schema/comparison.hpp"

namespace bulkhead::schema {
namespace {

constexpr std::size_t longest_id = 1024;

// The keywords that hold a schema or a list of schemas, and those that hold them by name.
constexpr std::string_view holders_of_schemas[] = {"additionalItems",
                                                   "additionalProperties",
                                                   "allOf",
                                                   "anyOf",
                                                   "contains",
                                                   "else",
                                                   "if",
                                                   "items",
                                                   "not",
                                                   "oneOf",
                                                   "prefixItems",
                                                   "propertyNames",
                                                   "then",
                                                   "unevaluatedItems",
                                                   "unevaluatedProperties"};
constexpr std::string_view holders_of_named_schemas[] = {
    "$defs", "definitions", "dependencies", "dependentSchemas", "patternProperties", "properties"};

std::string without_dot_segments(std::string_view path) {
  std::string clean;
  while (!path.empty()) {
    const std::string_view segment = path.substr(0, path.find('/', 1));
    path.remove_prefix(segment.size());
    if (segment == "/..") {
      clean.erase(std::min(clean.rfind('/'), clean.size()));
    }
    clean += segment != "/." && segment != "/.." ? segment : path.empty() ? "/" : "";
  }
  return clean;
}

// By section 5.2 of RFC 3986. Neither has a fragment, and `base` has a scheme.
std::string joined_uri(std::string_view base, std::string_view reference) {
  const std::size_t mark = reference.find_first_of(":/?");
  if (mark != std::string_view::npos && reference[mark] == ':') {
    return std::string(reference);
  }
  if (reference.empty()) {
    return std::string(base);
  }
  base = base.substr(0, base.find('?'));
  const std::size_t after_scheme = base.find(':') + 1;
  if (reference.starts_with("//") || reference.starts_with('?')) {
    return std::string(reference[0] == '?' ? base : base.substr(0, after_scheme)).append(reference);
  }
  const std::size_t path_at = base.substr(after_scheme).starts_with("//")
                                  ? std::min(base.find('/', after_scheme + 2), base.size())
                                  : after_scheme;
  std::string path;
  if (!reference.starts_with('/')) {
    const std::string_view own = base.substr(path_at);
    path = own.empty() ? "/" : own.substr(0, own.rfind('/') + 1);
  }
  return std::string(base.substr(0, path_at)) + without_dot_segments(path.append(reference));
}

std::pair<std::string_view, std::string_view> split_at_fragment(std::string_view uri) {
  const std::size_t mark = uri.find('#');
  return {uri.substr(0, mark), mark != std::string_view::npos ? uri.substr(mark + 1) : ""};
}

// One step of a JSON Pointer in a URI.
std::string unescaped_step(std::string_view step) {
  std::string text;
  for (std::size_t at = 0; at < step.size(); ++at) {
    const std::string_view rest = step.substr(at);
    unsigned char byte = 0;
    if (rest.starts_with("~0") || rest.starts_with("~1")) {
      text += step[++at] == '0' ? '~' : '/';
    } else if (rest.size() >= 3 && rest[0] == '%' &&
               std::from_chars(&rest[1], &rest[1] + 2, byte, 16).ptr == &rest[1] + 2) {
      text += static_cast<char>(byte);
      at += 2;
    } else {
      text += step[at];
    }
  }
  return text;
}

} // namespace

References::References(const bh_value& root, bool references_stand_alone)
    : references_stand_alone_(references_stand_alone) {
  scopes_.push_back({"schema:///", &root});
  by_uri_.emplace(scopes_.front().uri, 0);
  index(root, 0);
}

void References::index(const bh_value& schema, std::size_t scope) {
  scope = note_names(schema, scope);
  for (const bh_member& member : View(schema).members()) {
    const View held = member.value;
    if (std::ranges::count(holders_of_schemas, text_of(member.key)) != 0) {
      index(member.value, scope);
      for (const bh_value& item : held.items()) {
        index(item, scope);
      }
    } else if (std::ranges::count(holders_of_named_schemas, text_of(member.key)) != 0) {
      for (const bh_member& named : held.members()) {
        index(named.value, scope);
      }
    }
  }
}

// Generators repeat an `$id` where they repeat a part, so the first of a name counts.
std::size_t References::note_names(const bh_value& schema, std::size_t scope) {
  const View keywords = schema;
  if (references_stand_alone_ && keywords.find("$ref") != nullptr) {
    return scope;
  }
  const auto [address, fragment] = split_at_fragment(keywords["$id"].string());
  if (!address.empty()) {
    std::string uri = joined_uri(scopes_[scope].uri, address);
    if (uri.size() > longest_id) {
      throw bh::Exception(BH_ERROR_CORRUPT, "an `$id` has more than 1,024 bytes");
    }
    scope = scopes_.size();
    by_uri_.emplace(uri, scope);
    by_schema_.emplace(&schema, scope);
    scopes_.push_back({std::move(uri), &schema});
  }
  const std::string_view anchor = keywords["$anchor"].string();
  const std::string_view dynamic = keywords["$dynamicAnchor"].string();
  for (const std::string_view name : {fragment, anchor, dynamic}) {
    if (!name.empty()) {
      scopes_[scope].anchors.emplace(name, &schema);
    }
  }
  if (!dynamic.empty()) {
    scopes_[scope].dynamic_anchors.push_back(dynamic);
  }
  return scope;
}

std::size_t References::scope_of(const bh_value& schema, std::size_t outer) const {
  const auto found = by_schema_.find(&schema);
  return found != by_schema_.end() ? found->second : outer;
}

References::Target References::resolve(std::string_view reference, std::size_t scope) {
  auto [address, rest] = split_at_fragment(reference);
  if (!address.empty()) {
    const auto found = by_uri_.find(joined_uri(scopes_[scope].uri, address));
    if (found == by_uri_.end()) {
      return {};
    }
    scope = found->second;
  }
  if (!rest.empty() && !rest.starts_with('/')) {
    const auto found = scopes_[scope].anchors.find(rest);
    if (found == scopes_[scope].anchors.end()) {
      return {};
    }
    return {found->second, scope,
            View(found->second)["$dynamicAnchor"].string() == rest ? rest : ""};
  }
  const bh_value* target = scopes_[scope].schema;
  while (target != nullptr && !rest.empty()) {
    const std::string_view escaped = rest.substr(1, rest.find('/', 1) - 1);
    rest.remove_prefix(escaped.size() + 1);
    scope = scope_of(*target, scope);
    target = part_of(*target, unescaped_step(escaped));
  }
  return {target, scope};
}

const bh_value* References::part_of(const bh_value& holder, const std::string& step) {
  const View view = holder;
  if (view.is(BH_LIST)) {
    std::size_t index = SIZE_MAX;
    std::from_chars(step.data(), step.data() + step.size(), index);
    return index < view.size() ? &view.items()[index] : nullptr;
  }
  auto& by_key = members_[&holder];
  if (by_key.empty()) {
    for (const bh_member& member : view.members()) {
      by_key.emplace(text_of(member.key), &member.value);
    }
  }
  const auto found = by_key.find(step);
  return found != by_key.end() ? found->second : nullptr;
}

} // namespace bulkhead::schema
