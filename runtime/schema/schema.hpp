// A JSON Schema, compiled once so that a value can be checked without allocating.
//
// It takes the keywords of draft 7 and of 2020-12 side by side, since generators mix them and often
// name no draft. Any other keyword is a remark, and is never looked at.
#pragma once

#include <memory>
#include <string_view>

#include "base/result.hpp"

namespace bulkhead::schema {

struct Rules;

// Copies share what was compiled.
class Schema {
public:
  // Each fails with BH_ERROR_CORRUPT, and a reason that names the keyword by its JSON Pointer.
  static Result<Schema> compile(Value document);
  static Result<Schema> parse(std::string_view json);

  [[nodiscard]] const Rules& root() const { return *root_; }

private:
  std::shared_ptr<const Rules> root_;
};

} // namespace bulkhead::schema
