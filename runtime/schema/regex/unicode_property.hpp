// What \p{...} matches. PCRE2 has Unicode's tables, and is asked about one character at a time.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

namespace bulkhead::schema::regex {

// The memory in which PCRE2 answers. It is made at the first question.
using PropertyWorkspace = std::shared_ptr<void>;

class UnicodeProperty {
public:
  // `name` is what stands between the braces, such as "Lu" or "Script=Greek".
  static std::optional<UnicodeProperty> find(std::string_view name, bool is_negated);

  [[nodiscard]] bool contains(char32_t character, PropertyWorkspace& workspace) const;

private:
  std::shared_ptr<void> code_;
  bool has_surrogates_ = false; // PCRE2 cannot be asked about those
  bool is_negated_ = false;
};

} // namespace bulkhead::schema::regex
