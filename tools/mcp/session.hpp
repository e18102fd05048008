// The client's side of MCP, in whichever version the server speaks.
#pragma once

#include "mcp/connection.hpp"

namespace bulkhead::mcp {

class Session {
public:
  explicit Session(Connection& connection) : connection_(connection) {}

  bh::Task<> begin();

  // The definitions of all tools.
  bh::Task<bh::Value> list_tools();

  // Gives the request's id, which is also the token of its progress.
  std::int64_t call_tool(std::string_view name, bh::View arguments, bool wants_progress,
                         Connection::Answered answered);

  // Its name and version, if it has given them.
  [[nodiscard]] bh::View server() const { return server_; }
  [[nodiscard]] std::string_view version() const { return version_; }

private:
  bh::Task<bh::Value> ask(std::string method, bh::Value params);
  bh::Task<> begin_modern(bh::Error refusal);
  [[nodiscard]] bh::Value with_meta(bh::Value params, bh::Value meta = bh::map()) const;

  Connection& connection_;
  std::string version_;
  bh::Value capabilities_;
  bh::Value server_;
  bh::WaitList askers_;
};

} // namespace bulkhead::mcp
