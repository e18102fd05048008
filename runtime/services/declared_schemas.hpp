// The schemas that a provider has declared for what its methods get, and their enforcement.
//
// They are kept with the provider in the process where its code runs. So each call is checked once,
// whoever makes it, and the host spends no time on the schemas of an isolated plugin's methods.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/pinned.hpp"
#include "schema/checker.hpp"

namespace bulkhead {

// Each function fails with BH_ERROR_ARGUMENT for a misfit, and with BH_ERROR_TOO_LARGE if the check
// would take too long.
class DeclaredMethod : Pinned {
public:
  // Each schema is a valid one.
  DeclaredMethod(schema::Checker& checker, std::optional<std::string> arguments,
                 std::optional<std::string> item)
      : checker_(checker), arguments_{std::move(arguments)}, item_{std::move(item)} {}

  void declare(std::optional<std::string> arguments, std::optional<std::string> item) {
    arguments_ = {std::move(arguments)};
    item_ = {std::move(item)};
  }

  Result<void> admit_arguments(PackedValue& arguments);
  Result<void> admit_item(PackedValue& item);

private:
  // Most methods are never called, so a schema is compiled at its first use.
  struct LazySchema {
    std::optional<std::string> text;
    std::optional<schema::Schema> compiled{};

    const schema::Schema* get(); // null if none is declared
  };

  schema::Checker& checker_;
  LazySchema arguments_;
  LazySchema item_;
};

// Those of one Party.
class DeclaredSchemas : Pinned {
public:
  void add(const std::string& service, const std::string& method,
           const std::optional<std::string>& arguments, const std::optional<std::string>& item);
  void clear() { services_.clear(); }

  // The methods stay, since calls refer to them, and declare nothing until they are added again.
  void forget_schemas();

  // Null if the method has declared nothing. It lasts until `clear`.
  [[nodiscard]] DeclaredMethod* find(std::string_view service, std::string_view method);

private:
  template <class Mapped> using ByName = std::map<std::string, Mapped, std::less<>>;

  schema::Checker checker_;
  ByName<ByName<DeclaredMethod>> services_;
};

} // namespace bulkhead
