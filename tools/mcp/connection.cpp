#include "mcp/connection.hpp"

#include <fmt/format.h>

#include <cstdio>

namespace bulkhead::mcp {
namespace {

constexpr std::uint32_t bytes_in_a_read = 256 * 1024;

// The protocol forbids them, but libraries such as dotenv greet on stdout before a server speaks.
constexpr std::size_t most_banner_lines = 16;
constexpr std::size_t longest_shown_line = 2000;

// For the end of a child that has closed a stream, or the rest of a line.
constexpr std::uint32_t straggler_wait_ms = 500;

// The host logs what comes on stderr, hides the secrets in it, and quotes it in a failure's cause.
void show(std::string_view line) {
  const std::string text = fmt::format("{}\n", line.substr(0, longest_shown_line));
  std::fwrite(text.data(), 1, text.size(), stderr);
}

// With ".0" behind each long integer, so that it is read as a double.
std::string with_long_integers_rounded(std::string_view json) {
  constexpr std::size_t most_safe_digits = 18;
  std::string rounded;
  for (std::size_t at = 0, end = 0; at < json.size(); at = end) {
    end = at + 1;
    if (json[at] == '"') {
      while (end < json.size() && json[end] != '"') {
        end += json[end] == '\\' ? 2 : 1;
      }
      ++end;
    } else if (json[at] >= '0' && json[at] <= '9') {
      end = std::min(json.find_first_not_of("0123456789.eE+-", at), json.size());
    }
    const std::string_view token = json.substr(at, end - at);
    rounded += token;
    if (token.size() > most_safe_digits && token.find_first_not_of("0123456789") == token.npos) {
      rounded += ".0";
    }
  }
  return rounded;
}

bh::Error error_in(bh::View error) {
  const auto code = static_cast<ErrorCode>(error["code"].integer_or(0));
  return {code == ErrorCode::invalid_params   ? BH_ERROR_ARGUMENT
          : code == ErrorCode::unknown_method ? BH_ERROR_UNSUPPORTED
                                              : BH_ERROR_FAILED,
          fmt::format("{} (MCP error {})", error["message"].string(), error["code"].integer_or(0))};
}

} // namespace

Connection::Connection(bh::Context context, bh::Child child, Notified notified)
    : context_(context), streams_(context.extension<bh_stream_ext>(BH_EXT_STREAM)),
      child_(std::move(child)), input_(child_.take_stream(0)), output_(child_.take_stream(1)),
      notified_(std::move(notified)) {
  child_.wait().then([this](const bh::Result<bh_exit>& ending) {
    if (ending) {
      has_ended(*ending);
    }
  });
  read_more();
}

// ---- Sending ----

void Connection::send(bh::View message) {
  std::string line = context_.to_json(message);
  line += '\n';
  const auto written = [this](const bh::Result<void>& outcome) {
    if (!outcome && outcome.status() != BH_ERROR_CANCELLED) {
      expect_end("stdin");
    }
  };
  context_.begin(streams_.write, written, input_.handle(), line.data(),
                 static_cast<std::uint32_t>(line.size()));
}

std::int64_t Connection::request(std::string_view method, bh::Value params, Answered answered) {
  send(notification(method, std::move(params)).add("id", ++last_id_));
  unanswered_.emplace(last_id_, std::move(answered));
  return last_id_;
}

void Connection::notify(std::string_view method, bh::Value params) {
  send(notification(method, std::move(params)));
}

void Connection::cancel(std::int64_t id) {
  if (unanswered_.erase(id) != 0 && !is_over_) {
    notify("notifications/cancelled",
           bh::map({{"requestId", id}, {"reason", "its caller has stopped waiting"}}));
  }
}

// ---- Receiving ----

void Connection::read_more() {
  const auto read = [this](const bh::Result<bh::View>& bytes) {
    if (bytes && bytes->size() != 0) {
      return take_bytes(bytes->bytes());
    }
    if (bytes.status() != BH_ERROR_CANCELLED) {
      lines_.finish([this](std::string_view line) { take_line(line); });
      expect_end("stdout");
    }
  };
  context_.begin(streams_.read, read, output_.handle(), bytes_in_a_read);
}

void Connection::take_bytes(std::string_view bytes) {
  if (!lines_.add(bytes, [this](std::string_view line) { take_line(line); })) {
    show(lines_.unfinished());
    return break_off(BH_ERROR_CORRUPT, "it printed a line of more than 64 MiB on its stdout",
                     "have it return less, or write the data to a file");
  }
  // So that a start which times out can show a prompt, or a message that was never finished.
  context_.cancel(std::exchange(showing_unfinished_, BH_NO_HANDLE));
  if (!has_spoken_ && !lines_.unfinished().empty()) {
    showing_unfinished_ = context_.after(straggler_wait_ms, [this] { show(lines_.unfinished()); });
  }
  read_more();
}

// An integer that does not fit fails the call that it answers, and leaves the others alone.
void Connection::take_line(std::string_view line) {
  bh::Result<bh::Value> parsed = context_.from_json(line);
  bh::Result<void> exactness;
  if (parsed.status() == BH_ERROR_TOO_LARGE) {
    exactness = parsed.error();
    parsed = context_.from_json(with_long_integers_rounded(line));
  }
  const auto take = [&](bh::View message) { return take_message(message, exactness); };
  const bool is_batch = parsed && parsed->is(BH_LIST) && parsed->size() != 0;
  if (!parsed || !(is_batch ? std::ranges::all_of(parsed->items(), take) : take(*parsed))) {
    take_stray_line(line);
  }
}

// False if it is no message.
bool Connection::take_message(bh::View message, const bh::Result<void>& exactness) {
  if (message["jsonrpc"].string() != "2.0") {
    return false;
  }
  has_spoken_ = true;
  const bh::View id = message["id"];
  const std::string_view method = message["method"].string();
  if (!method.empty() && id.is_null()) {
    notified_(method, message["params"]);
  } else if (!method.empty() && !is_over_) {
    send(method == "ping"
             ? result_for(id, bh::map())
             : error_for(id, ErrorCode::unknown_method, "this client does not serve that method"));
  } else if (method.empty() && message.find("result") == nullptr && message["error"].is_null()) {
    return false;
  } else if (const auto waiting = unanswered_.extract(method.empty() ? id.integer_or(0) : 0)) {
    const bh::View result = message["result"];
    const bool may_be_rounded = result.find("tools") != nullptr; // as the bounds in a schema
    waiting.mapped()(!message["error"].is_null()   ? error_in(message["error"])
                     : exactness || may_be_rounded ? bh::Result<bh::View>(result)
                                                   : exactness.error());
  } else if (id.is_null()) {
    context_.log(BH_LOG_WARNING,
                 "it could not read a message: " + error_in(message["error"]).reason);
  }
  return true;
}

void Connection::take_stray_line(std::string_view line) {
  if (is_over_) {
    return;
  }
  show(line);
  if (has_spoken_ || ++banner_lines_ > most_banner_lines || line.size() > longest_shown_line) {
    break_off(BH_ERROR_CORRUPT, "it printed a line on its stdout that is no message of MCP",
              "have it log to stderr, and check that its command starts an MCP server on stdio");
  }
}

// ---- Its end ----

void Connection::break_off(bh_status status, const std::string& reason, const std::string& fix) {
  if (!std::exchange(is_over_, true)) {
    context_.give_up({status, reason, fix});
  }
}

// Its exit status tells more.
void Connection::expect_end(const char* stream) {
  if (!is_over_) {
    context_.after(straggler_wait_ms, [this, stream] {
      break_off(BH_ERROR_CORRUPT, fmt::format("it closed its {}, and did not exit", stream));
    });
  }
}

void Connection::has_ended(const bh_exit& ending) {
  has_ended_ = true;
  if (ending.signal != 0) {
    break_off(BH_ERROR_CRASHED, fmt::format("its program was ended by signal {}", ending.signal));
  } else {
    break_off(BH_ERROR_FAILED, fmt::format("its program exited with status {}", ending.status));
  }
  closers_.wake_all();
}

bh::Task<> Connection::close(std::uint32_t wait_ms) {
  is_over_ = true;
  input_ = {};
  for (const bool is_last_wait : {false, true}) {
    if (has_ended_) {
      break;
    }
    const bh_handle deadline = context_.after(wait_ms, [this] { closers_.wake_all(); });
    co_await closers_.wait();
    context_.cancel(deadline);
    if (!has_ended_ && !is_last_wait) {
      child_.signal(BH_SIGNAL_TERMINATE);
    }
  }
}

} // namespace bulkhead::mcp
