// The texts that must not be shown, and where each is hidden.
//
// A secret of the host's, or of the provider of `credentials`, is hidden everywhere. What any other
// plugin conceals is hidden only in that plugin's own words. Otherwise it could conceal "sandbox",
// or another plugin's id, and so blank out what the runtime says of it. [any thread]
#pragma once

#include <map>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "log/secret_set.hpp"

namespace bulkhead {

class Secrets : Pinned {
public:
  // In place of an author: for the runtime's words, and for a secret that is hidden in everyone's.
  static constexpr std::string_view no_author{};

  // Fails with BH_ERROR_OVERFLOW if that author's secrets would take too much memory.
  Result<void> add(std::string_view author, std::string_view secret);

  [[nodiscard]] std::string hide(std::string_view author, std::string_view text) const;

  // For a fault handler: it does not allocate, and fills `to` with as much as fits before a NUL.
  // With `of_all`, for words whose author is not known, it hides the secrets of every plugin.
  void hide_in_fault(std::string_view author, bool of_all, std::string_view text,
                     std::span<char> to) const noexcept;

  // How many bytes at the end of the text could be the beginning of anyone's secret that goes on.
  [[nodiscard]] std::size_t unfinished(std::string_view text) const;

private:
  [[nodiscard]] const SecretSet* set_of(std::string_view author) const;

  mutable std::mutex mutex_; // guards both
  SecretSet everywhere_;
  std::map<std::string, SecretSet, std::less<>> by_author_;
};

} // namespace bulkhead
