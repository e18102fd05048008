// What both sides of the Model Context Protocol share: its versions, errors and messages.
//
// Up to 2025-11-25 a session begins with `initialize`. From 2026-07-28 on there is no session, and
// each request names its version in `_meta`. The specification calls these legacy and modern.
#pragma once

#include <bulkhead/cpp/value.hpp>

#include <algorithm>
#include <array>
#include <string_view>

namespace bulkhead::mcp {

inline constexpr std::string_view modern_version = "2026-07-28";
inline constexpr std::array<std::string_view, 4> legacy_versions{"2025-11-25", "2025-06-18",
                                                                 "2025-03-26", "2024-11-05"};

inline bool is_legacy_version(std::string_view version) {
  return std::ranges::count(legacy_versions, version) != 0;
}

namespace meta_key {
inline constexpr std::string_view version = "io.modelcontextprotocol/protocolVersion";
inline constexpr std::string_view client = "io.modelcontextprotocol/clientInfo";
inline constexpr std::string_view capabilities = "io.modelcontextprotocol/clientCapabilities";
inline constexpr std::string_view server = "io.modelcontextprotocol/serverInfo";
inline constexpr std::string_view log_level = "io.modelcontextprotocol/logLevel";
inline constexpr std::string_view subscription = "io.modelcontextprotocol/subscriptionId";
} // namespace meta_key

enum class ErrorCode : std::int32_t {
  parse = -32700,
  invalid_request = -32600,
  unknown_method = -32601,
  invalid_params = -32602,
  unsupported_version = -32022
};

// A method whose annotations have this key is a tool: it replies with MCP's result, and its items
// are MCP's progress. The value has the parts of its definition for which a method has no field.
inline constexpr std::string_view tool_annotation = "mcp";

inline constexpr std::size_t longest_line = BH_VALUE_MAX_SIZE;

inline bh::Value own_identity() {
  return bh::map({{"name", "bulkhead"}, {"version", BULKHEAD_VERSION}});
}

inline bh::Value notification(std::string_view method, bh::Value params = bh::map()) {
  bh::Value message = bh::map({{"jsonrpc", "2.0"}, {"method", method}});
  message.add("params", std::move(params));
  return message;
}

inline bh::Value result_for(bh::View id, bh::Value result) {
  bh::Value message = bh::map({{"jsonrpc", "2.0"}, {"id", id}});
  message.add("result", std::move(result));
  return message;
}

inline bh::Value error_for(bh::View id, ErrorCode code, std::string_view text, bh::View data = {}) {
  bh::Value error = bh::map({{"code", static_cast<std::int32_t>(code)}, {"message", text}});
  if (!data.is_null()) {
    error.add("data", data);
  }
  return bh::map({{"jsonrpc", "2.0"}, {"id", id}, {"error", error}});
}

} // namespace bulkhead::mcp
