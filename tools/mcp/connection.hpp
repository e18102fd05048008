// JSON-RPC with a child process, over its stdin and stdout.
#pragma once

#include <bulkhead/cpp/spawn.hpp>
#include <bulkhead/cpp/turns.hpp>

#include <functional>
#include <map>

#include "mcp/line_splitter.hpp"

namespace bulkhead::mcp {

class Connection {
public:
  using Notified = std::function<void(std::string_view method, bh::View params)>;
  using Answered = std::function<void(const bh::Result<bh::View>&)>;

  // If the child ends or breaks the protocol, the plugin gives up: with BH_ERROR_CRASHED after a
  // signal, BH_ERROR_CORRUPT for what it has printed, and otherwise BH_ERROR_FAILED.
  Connection(bh::Context context, bh::Child child, Notified notified);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  [[nodiscard]] std::int64_t next_id() const { return last_id_ + 1; }
  std::int64_t request(std::string_view method, bh::Value params, Answered answered);
  void notify(std::string_view method, bh::Value params = bh::map());

  // Its `answered` is not called after this.
  void cancel(std::int64_t id);

  // Closes the child's stdin. If it has not ended after `wait_ms` it is asked to, and gets as long
  // again. Destroying the connection kills it.
  bh::Task<> close(std::uint32_t wait_ms);

private:
  void send(bh::View message);
  void read_more();
  void take_bytes(std::string_view bytes);
  void take_line(std::string_view line);
  bool take_message(bh::View message, const bh::Result<void>& exactness);
  void take_stray_line(std::string_view line);
  void has_ended(const bh_exit& ending);
  void expect_end(const char* stream);
  void break_off(bh_status status, const std::string& reason, const std::string& fix = {});

  bh::Context context_;
  const bh_stream_ext& streams_;
  bh::Child child_;
  bh::Stream input_;
  bh::Stream output_;
  Notified notified_;
  LineSplitter lines_;
  std::map<std::int64_t, Answered> unanswered_;
  std::int64_t last_id_ = 0;
  std::size_t banner_lines_ = 0;
  bh_handle showing_unfinished_ = BH_NO_HANDLE;
  bool has_spoken_ = false;
  bool is_over_ = false; // it is being closed, or the plugin has given up
  bool has_ended_ = false;
  bh::WaitList closers_;
};

} // namespace bulkhead::mcp
