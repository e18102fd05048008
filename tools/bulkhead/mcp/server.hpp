// The server's side of MCP, for one client in either kind of version.
#pragma once

#include <bulkhead/cpp/items.hpp>

#include "exposed_tools.hpp"
#include "mcp/line_splitter.hpp"
#include "stdio_link.hpp"

namespace bulkhead::cli {

class McpServer {
public:
  // It stops the host when its client has gone.
  McpServer(const bh::Host& host, ExposedTools& tools, os::OwnStreams streams);

private:
  // The answers to the requests of one line, which go out together.
  class Answers;

  struct Request {
    bh::Value id;
    bool is_modern;
    std::shared_ptr<Answers> answers;

    void reply(bh::Value result) const;
    void refuse(mcp::ErrorCode code, std::string_view text, bh::View data = {}) const;
  };

  void received(std::string_view bytes);
  void take_line(std::string_view line);
  void take_message(bh::View message, const std::shared_ptr<Answers>& answers);
  void serve(const Request& request, std::string_view method, bh::View params);
  void begin_listening(const Request& request, bh::View params);
  void begin_call(const Request& request, bh::View params);
  bh::Task<> answer_call(Request request, ExposedTool tool, bh::Value params);
  bh::Task<bh::Value> call(const ExposedTool& tool, bh::View params);
  void cancel(bh::View id);
  void plugin_changed(const bh_event* event);
  void end();
  void send(bh::View message) { link_.send(bh::Host::to_json(message)); }

  const bh::Host& host_;
  ExposedTools& tools_;
  mcp::LineSplitter lines_;
  std::map<std::string, std::uint64_t> calls_; // from the JSON of a request's id to its task's key
  std::uint64_t last_key_ = 0;
  std::map<std::string, bh::Value> listeners_; // the same, to the id of a `subscriptions/listen`
  bool has_session_ = false;                   // the client has sent `initialize`
  bool is_ending_ = false;
  std::vector<bh::Resource> subscriptions_;
  StdioLink link_;
  bh::Tasks tasks_;
};

} // namespace bulkhead::cli
