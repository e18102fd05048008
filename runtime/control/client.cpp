#include "control/client.hpp"

#include <fmt/format.h>

#include <chrono>
#include <thread>

#include "control/endpoints.hpp"
#include "control/protocol.hpp"
#include "os/local_socket.hpp"
#include "value/json.hpp"

namespace bulkhead::control {
namespace {

// A host that runs at all sends a line every second.
constexpr std::chrono::seconds longest_silence(5);

// Before another try with a host that had no room.
constexpr std::chrono::milliseconds pause_when_full(20);

Error host_is_silent(std::uint32_t pid) {
  return {BH_ERROR_TIMEOUT, fmt::format("the host, process {}, has been silent for 5 s", pid),
          "see whether that process is suspended, or held by a debugger"};
}

// JSON can take six bytes for one.
constexpr std::size_t longest_answer_line = std::size_t{7} * BH_VALUE_MAX_SIZE;

class Conversation {
public:
  Conversation(os::LocalConnection& connection, std::uint32_t pid,
               const std::function<bool(View)>& receive_item)
      : connection_(connection), pid_(pid), receive_item_(receive_item) {}

  Result<Value> hold(std::string_view unsent) {
    std::vector<char> buffer(std::size_t{64} * 1024);
    auto heard_at = std::chrono::steady_clock::now();
    for (;;) {
      connection_.wait(!unsent.empty(), 1000);
      if (!unsent.empty()) {
        // A host that takes no more may still have said why.
        unsent.remove_prefix(connection_.write(unsent).value_or(unsent.size()));
      }
      const std::optional<std::size_t> count = connection_.read(buffer);
      if (!count) {
        return Error{BH_ERROR_UNAVAILABLE,
                     fmt::format("the host, process {}, ended before it answered", pid_),
                     "see `bulkhead status`"};
      }
      if (std::optional<Result<Value>> outcome = take_bytes({buffer.data(), *count})) {
        return std::move(*outcome);
      }
      if (*count != 0) {
        heard_at = std::chrono::steady_clock::now();
      } else if (std::chrono::steady_clock::now() - heard_at > longest_silence) {
        return host_is_silent(pid_);
      }
    }
  }

  // Whether the host has said that it had no room, and so has not read the request.
  [[nodiscard]] bool was_turned_away() const { return was_turned_away_; }

private:
  std::optional<Result<Value>> take_bytes(std::string_view bytes) {
    for (std::size_t end = bytes.find('\n'); end != bytes.npos; end = bytes.find('\n')) {
      line_ += bytes.substr(0, end);
      bytes.remove_prefix(end + 1);
      if (std::optional<Result<Value>> outcome = take_line(std::exchange(line_, {}))) {
        return outcome;
      }
    }
    line_ += bytes;
    if (line_.size() > longest_answer_line) {
      return Error{BH_ERROR_TOO_LARGE, "the host's answer is too large"};
    }
    return std::nullopt;
  }

  // Words that a later release may add are passed over.
  std::optional<Result<Value>> take_line(std::string_view line) {
    const std::string_view word = line.substr(0, line.find(' '));
    Result<Value> value = parse_json(line.substr(word.size()));
    if (!value) {
      return Error{value.status(), "the host's answer cannot be read: " + value.error().reason};
    }
    was_turned_away_ = was_turned_away_ || word == full_word;
    if (word == reply_word) {
      return value;
    }
    if (word == error_word) {
      return error_from(*value);
    }
    if (word == item_word && !receive_item_(*value)) {
      return Error{BH_ERROR_CANCELLED, "the request was cancelled"};
    }
    return std::nullopt;
  }

  os::LocalConnection& connection_;
  std::uint32_t pid_;
  const std::function<bool(View)>& receive_item_;
  std::string line_;
  bool was_turned_away_ = false;
};

Error explain_denial(Error error) {
  if (error.status == BH_ERROR_DENIED) {
    error.fix = "run this command as the user who runs the host, or as root";
  }
  return error;
}

// Nothing if nobody listens there. It tries for as long as the host says that it is full: every
// client ahead is answered or dropped in bounded time.
std::optional<Result<Value>> ask_endpoint(const Endpoint& endpoint, std::string_view line,
                                          const std::function<bool(View)>& receive_item) {
  for (auto heard_at = std::chrono::steady_clock::now();;
       std::this_thread::sleep_for(pause_when_full)) {
    const auto connection = os::LocalConnection::connect(endpoint.path);
    if (connection.status() == BH_ERROR_NOT_FOUND) {
      return std::nullopt;
    }
    // The system's queue is full too, which is also how a suspended host ends up.
    if (connection.status() == BH_ERROR_BUSY) {
      if (std::chrono::steady_clock::now() - heard_at > longest_silence) {
        return host_is_silent(endpoint.pid);
      }
      continue;
    }
    if (!connection) {
      return explain_denial(connection.error());
    }
    // The request may hold a secret, which a stranger's process must not get.
    if (!(*connection)->client_is_entitled()) {
      return another_user();
    }
    Conversation conversation(**connection, endpoint.pid, receive_item);
    Result<Value> outcome = conversation.hold(line);
    if (!conversation.was_turned_away()) {
      return outcome;
    }
    heard_at = std::chrono::steady_clock::now();
  }
}

} // namespace

Result<Value> send_request(const std::string& home, std::uint32_t pid, View request,
                           const std::function<bool(View item)>& receive_item) {
  const std::string line = write_json(request) + '\n';
  if (line.size() > largest_request) {
    return request_too_large();
  }
  const Result<std::vector<Endpoint>> endpoints = list_endpoints(home);
  if (!endpoints) {
    return explain_denial(endpoints.error());
  }
  for (const Endpoint& endpoint : *endpoints) {
    if (pid != 0 && endpoint.pid != pid) {
      continue;
    }
    if (std::optional<Result<Value>> outcome = ask_endpoint(endpoint, line, receive_item)) {
      return std::move(*outcome);
    }
  }
  return Error{BH_ERROR_NOT_FOUND,
               fmt::format("no host with a control channel runs in {}{}", home,
                           pid != 0 ? fmt::format(" as process {}", pid) : ""),
               "see `bulkhead status`, or check --home"};
}

} // namespace bulkhead::control
