// Where a call goes: its address and method, and what has been looked up for them.
//
// A pooled Call is mostly used for the same names again. So the provider, the method's schemas and
// its row of usage are remembered for as long as the names and the Directory stay the same.
#pragma once

#include <optional>
#include <string>

#include "services/directory.hpp"

namespace bulkhead {

class DeclaredMethod;

class CallTarget {
public:
  // Comparing is cheaper than copying.
  void aim(std::string_view address, std::string_view method) {
    if (address_ != address) {
      edition_ = 0;
      address_ = address;
    }
    if (method_ != method) {
      forget_method();
      method_ = method;
    }
  }

  // Finds the provider. Null if there is none.
  Party* resolve(const Directory& directory, const Party& caller) {
    if (edition_ != directory.edition()) {
      look_up(directory, caller);
    }
    return provider_.party;
  }

  [[nodiscard]] const std::string& address() const { return address_; }
  [[nodiscard]] const std::string& method() const { return method_; }

  // ---- Once it has a provider ----

  [[nodiscard]] const std::string& service() const { return service_; } // without the `@id`
  [[nodiscard]] const Provider& provider() const { return provider_; }

  // Whether the instance that made the offer still takes calls.
  [[nodiscard]] bool is_served() const {
    return provider_.party->is_serving() && provider_.party->instance() == provider_.instance;
  }

  // Null if the method declares no schema.
  DeclaredMethod* declared() {
    if (!declared_) {
      find_declared();
    }
    return *declared_;
  }

  // Adds a call that has ended to the provider's usage.
  void record(std::uint64_t elapsed_ns, bh_status status) {
    if (usage_row_ == nullptr || provider_.party->usage.is_shared(*usage_row_)) {
      find_usage_row(status);
    }
    usage_row_->add(elapsed_ns, status != BH_OK);
  }

private:
  void look_up(const Directory& directory, const Party& caller);
  void find_declared();
  void find_usage_row(bh_status status);
  void forget_method() {
    usage_row_ = nullptr;
    declared_.reset();
  }

  std::string address_;
  std::string method_;
  std::string service_;
  Provider provider_;
  std::uint64_t edition_ = 0; // of the Directory, when `provider_` was looked up
  MethodUsage* usage_row_ = nullptr;
  std::optional<DeclaredMethod*> declared_;
};

} // namespace bulkhead
