// Finds what a `$ref` leads to. That is always a part of the same document: nothing is fetched.
//
// A reference is a URI. It names the root or a part that has an `$id`, and below that an `$anchor`
// or a JSON Pointer.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.hpp"

namespace bulkhead::schema {

class References {
public:
  // A part with an `$id`, or the root.
  struct Scope {
    std::string uri;
    const bh_value* schema;
    std::map<std::string_view, const bh_value*> anchors{};
    std::vector<std::string_view> dynamic_anchors{};
  };

  struct Target {
    const bh_value* schema = nullptr; // null if the reference leads nowhere
    std::size_t scope = 0;
    std::string_view dynamic_anchor{}; // if that is how it was found
  };

  // Throws BH_ERROR_CORRUPT. With `references_stand_alone`, an `$id` beside a `$ref` is ignored.
  References(const bh_value& root, bool references_stand_alone);

  [[nodiscard]] const std::vector<Scope>& scopes() const { return scopes_; }

  // The scope that `schema` begins, or else `outer`.
  [[nodiscard]] std::size_t scope_of(const bh_value& schema, std::size_t outer) const;

  Target resolve(std::string_view reference, std::size_t scope);

private:
  void index(const bh_value& schema, std::size_t scope);
  std::size_t note_names(const bh_value& schema, std::size_t scope);
  const bh_value* part_of(const bh_value& holder, const std::string& step);

  bool references_stand_alone_;
  std::vector<Scope> scopes_;
  std::map<std::string, std::size_t> by_uri_;
  std::map<const bh_value*, std::size_t> by_schema_;
  std::map<const bh_value*, std::map<std::string_view, const bh_value*>>
      members_; // of the maps on a pointer's way
};

} // namespace bulkhead::schema
