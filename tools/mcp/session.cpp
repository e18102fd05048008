#include "mcp/session.hpp"

#include <fmt/format.h>

#include <optional>

namespace bulkhead::mcp {
namespace {

constexpr std::size_t most_tools = 1024; // as for described methods

[[noreturn]] void refuse_version(std::string_view version) {
  throw bh::Exception(BH_ERROR_UNSUPPORTED,
                      fmt::format("it speaks version `{:.80}` of MCP, and Bulkhead {} to {}",
                                  version, legacy_versions.back(), modern_version),
                      "update Bulkhead, or install another release of the server");
}

void ignore_answer(const bh::Result<bh::View>&) {}

} // namespace

bh::Value Session::with_meta(bh::Value params, bh::Value meta) const {
  if (version_ == modern_version) {
    meta.add(meta_key::version, version_)
        .add(meta_key::client, own_identity())
        .add(meta_key::capabilities, bh::map());
    if (!capabilities_["logging"].is_null()) {
      meta.add(meta_key::log_level, "debug");
    }
  }
  if (meta.size() != 0) {
    params.add("_meta", std::move(meta));
  }
  return params;
}

bh::Task<bh::Value> Session::ask(std::string method, bh::Value params) {
  const auto answer = std::make_shared<std::optional<bh::Result<bh::Value>>>();
  connection_.request(method, with_meta(std::move(params)),
                      [this, answer](const bh::Result<bh::View>& result) {
                        answer->emplace(result ? bh::Result<bh::Value>(*result) : result.error());
                        askers_.wake_all();
                      });
  while (!answer->has_value()) {
    co_await askers_.wait();
  }
  const bh::Result<bh::Value>& result = answer->value();
  if (!result) {
    throw bh::Exception(result.status(),
                        fmt::format("it refused `{}`: {}", method, result.error().reason));
  }
  co_return *result;
}

// The specification would have `server/discover` first. But older servers ignore that, or end on
// it, while a server that is only modern must answer `initialize` with an error.
bh::Task<> Session::begin() {
  const bh::Value offer = bh::map({{"protocolVersion", legacy_versions.front()},
                                   {"capabilities", bh::map()},
                                   {"clientInfo", own_identity()}});
  const bh::Result<bh::Value> answer = co_await ask("initialize", offer);
  if (!answer) {
    co_return *co_await begin_modern(answer.error());
  }
  version_ = (*answer)["protocolVersion"].string();
  if (!is_legacy_version(version_)) {
    refuse_version(version_);
  }
  capabilities_ = (*answer)["capabilities"];
  server_ = (*answer)["serverInfo"];
  connection_.notify("notifications/initialized");
  if (!capabilities_["logging"].is_null()) { // the entry's `log_level` then decides
    connection_.request("logging/setLevel", bh::map({{"level", "debug"}}), ignore_answer);
  }
}

bh::Task<> Session::begin_modern(bh::Error refusal) {
  version_ = modern_version;
  const bh::Value nothing = bh::map();
  const bh::Result<bh::Value> answer = co_await ask("server/discover", nothing);
  if (!answer) {
    throw bh::Exception(refusal.status, refusal.reason + "; and " + answer.error().reason);
  }
  const bh::View versions = (*answer)["supportedVersions"];
  if (std::ranges::none_of(versions.items(),
                           [](bh::View each) { return each.string() == modern_version; })) {
    refuse_version(versions.at(0).string());
  }
  capabilities_ = (*answer)["capabilities"];
  server_ = (*answer)["_meta"][meta_key::server];
  if (capabilities_["tools"]["listChanged"].bool_or(false)) {
    const bh::Value wanted = bh::map({{"notifications", bh::map({{"toolsListChanged", true}})}});
    connection_.request("subscriptions/listen", with_meta(wanted), ignore_answer);
  }
}

bh::Task<bh::Value> Session::list_tools() {
  bh::Value tools = bh::list();
  bh::Value params = bh::map();
  for (std::size_t pages = 0; pages < most_tools && tools.size() <= most_tools; ++pages) {
    const bh::Result<bh::Value> page = co_await ask("tools/list", params);
    if (!page && capabilities_["tools"].is_null()) {
      co_return tools; // it has only prompts or resources
    }
    for (const bh::View tool : (*page)["tools"].items()) {
      tools.push(tool);
    }
    if ((*page)["nextCursor"].string().empty()) {
      co_return tools;
    }
    params.set("cursor", (*page)["nextCursor"]);
  }
  throw bh::Exception(BH_ERROR_TOO_LARGE, "it lists more than 1,024 tools, or pages of them");
}

std::int64_t Session::call_tool(std::string_view name, bh::View arguments, bool wants_progress,
                                Connection::Answered answered) {
  bh::Value params = bh::map({{"name", name}});
  params.add("arguments", arguments.is_null() ? bh::map() : bh::Value(arguments));
  bh::Value meta = wants_progress ? bh::map({{"progressToken", connection_.next_id()}}) : bh::map();
  return connection_.request("tools/call", with_meta(std::move(params), std::move(meta)),
                             std::move(answered));
}

} // namespace bulkhead::mcp
