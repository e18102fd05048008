#include "control/protocol.hpp"

#include "value/json.hpp"

namespace bulkhead::control {

std::string answer_line(std::string_view word, View value) {
  return std::string(word) + ' ' + write_json(value) + '\n';
}

std::string error_line(const Error& error) {
  return answer_line(error_word, bh::map({{"status", error.status},
                                          {"reason", error.reason},
                                          {"fix", error.fix},
                                          {"retryable", error.retryable}}));
}

std::string full_lines() {
  return answer_line(full_word, {}) +
         error_line({BH_ERROR_OVERFLOW, "the host has no room for another client", {}, true});
}

Error error_from(View value) {
  const auto status = static_cast<bh_status>(value["status"].integer_or(BH_ERROR_FAILED));
  return {status > BH_OK ? status : bh_status{BH_ERROR_FAILED},
          std::string(value["reason"].string()), std::string(value["fix"].string()),
          value["retryable"].bool_or(false)};
}

Error request_too_large() {
  return {BH_ERROR_TOO_LARGE, "a request to a running host has at most 1 MiB of JSON"};
}

Error another_user() {
  return {BH_ERROR_DENIED, "only the user who runs a host can control it, and root",
          "run this command as one of them"};
}

} // namespace bulkhead::control
