// Which caller may read or write which names.
#pragma once

#include <string_view>

#include "document.hpp"

namespace bulkhead::credentials {

enum class Right { read, write };

struct Caller {
  std::string_view id;
  bool is_sandboxed = false;
};

class Access {
public:
  // A caller in a sandbox may do nothing, and any other everything.
  Access() = default;

  // `rules` is the value of the config's `access`. Whatever is empty in it grants nothing.
  static Result<Access> from_config(View rules);

  [[nodiscard]] bool allows(Caller caller, Right right, std::string_view name) const;

  // The same, as BH_ERROR_DENIED.
  Result<> check(Caller caller, Right right, std::string_view name) const;

private:
  explicit Access(View rules) : rules_(rules.is_null() ? bh::map() : Value(rules)) {}
  Value rules_;
};

} // namespace bulkhead::credentials
