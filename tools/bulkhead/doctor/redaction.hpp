// Makes findings and reports fit to be sent to a stranger.
#pragma once

#include <bulkhead/cpp/value.hpp>

#include <functional>

namespace bulkhead::cli {

struct Redaction {
  std::string home;

  // Gives a text without the known secrets.
  std::function<std::string(const std::string&)> hide_secrets;

  // For when the secrets are not known, so that no text of a plugin's can be cleaned.
  bool withhold_messages = false;

  // Every string without secrets, and without the home's path, which often has the user's name.
  // Of a plugin's `details` only the numbers and truths stay, since the rest may be anything.
  // The names of lent files are withheld: they are the user's documents.
  [[nodiscard]] bh::Value clean(bh::View value) const;
};

} // namespace bulkhead::cli
