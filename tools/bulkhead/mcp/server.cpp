#include "server.hpp"

#include <bulkhead/ext/description.h>
#include <fmt/format.h>

namespace bulkhead::cli {
namespace {

using mcp::ErrorCode;

// So that a client which pipes in its requests still gets the answers.
constexpr std::uint32_t wait_for_last_calls_ms = 5000;

constexpr std::size_t most_collected_bytes = std::size_t{16} << 20U;
constexpr std::size_t most_listeners = 64;

bh::Value server_capabilities() {
  return bh::map({{"tools", bh::map({{"listChanged", true}})}});
}

bh::Value supported_versions() {
  bh::Value versions = bh::list({mcp::modern_version});
  for (const std::string_view version : mcp::legacy_versions) {
    versions.push(version);
  }
  return versions;
}

// The tools can change at any time, and are those of one user.
bh::Value not_to_be_cached(bh::Value result) {
  result.add("ttlMs", 0).add("cacheScope", "private");
  return result;
}

// A model can act on an error in a result, while one of the protocol stays with the client.
bh::Value result_of_failure(const bh::Error& error) {
  const std::string text = error.reason + (error.fix.empty() ? "" : "\nfix: " + error.fix);
  const bh::Value shown =
      *bh::Host::from_json(bh::Host::to_json(bh::Value(text), BH_JSON_ESCAPE_STRAY_BYTES));
  return bh::map(
      {{"content", bh::list({bh::map({{"type", "text"}, {"text", shown}})})}, {"isError", true}});
}

bh::Value of_subscription(bh::View id) {
  return bh::map().add("_meta", bh::map().add(mcp::meta_key::subscription, id));
}

} // namespace

class McpServer::Answers {
public:
  Answers(StdioLink& link, bool is_batch) : link_(link), is_batch_(is_batch) {}
  Answers(const Answers&) = delete;
  Answers& operator=(const Answers&) = delete;

  ~Answers() {
    if (!text_.empty()) {
      link_.send(is_batch_ ? "[" + text_ + "]" : std::move(text_));
    }
  }

  void add(bh::View answer) {
    const std::string json = bh::Host::to_json(answer);
    text_.append(text_.empty() ? "" : ",").append(json);
  }

private:
  StdioLink& link_;
  bool is_batch_;
  std::string text_;
};

void McpServer::Request::reply(bh::Value result) const {
  if (is_modern) {
    result.add("resultType", "complete")
        .add("_meta", bh::map().add(mcp::meta_key::server, mcp::own_identity()));
  }
  answers->add(mcp::result_for(id, std::move(result)));
}

void McpServer::Request::refuse(ErrorCode code, std::string_view text, bh::View data) const {
  answers->add(mcp::error_for(id, code, text, data));
}

McpServer::McpServer(const bh::Host& host, ExposedTools& tools, os::OwnStreams streams)
    : host_(host), tools_(tools),
      link_(host.context(), streams, [this](std::string_view bytes) { received(bytes); }),
      tasks_(host.context()) {
  for (const char* const topic : {BH_TOPIC_DESCRIBED, BH_TOPIC_PLUGIN}) {
    subscriptions_.push_back(
        host.context().subscribe(topic, [this](const bh_event* event) { plugin_changed(event); }));
  }
  tools_.refresh();
}

// ---- Messages ----

void McpServer::received(std::string_view bytes) {
  const auto take = [this](std::string_view line) { take_line(line); };
  if (is_ending_) {
    return;
  }
  if (bytes.empty()) {
    lines_.finish(take);
    end();
  } else if (!lines_.add(bytes, take)) {
    send(mcp::error_for({}, ErrorCode::parse, "a message has more than 64 MiB"));
    end();
  }
}

void McpServer::take_line(std::string_view line) {
  const bh::Result<bh::Value> parsed = bh::Host::from_json(line);
  if (!parsed) {
    return send(mcp::error_for({}, ErrorCode::parse, parsed.error().reason));
  }
  const bool is_batch = parsed->is(BH_LIST) && parsed->size() != 0;
  const auto answers = std::make_shared<Answers>(link_, is_batch);
  for (const bh::View message : is_batch ? parsed->items() : std::span(parsed->raw(), 1)) {
    take_message(message, answers);
  }
}

void McpServer::take_message(bh::View message, const std::shared_ptr<Answers>& answers) {
  const std::string_view method = message["method"].string();
  const bh::View id = message["id"];
  const bh::View version = message["params"]["_meta"][mcp::meta_key::version];
  const bool has_id = id.is(BH_STRING) || id.is(BH_INTEGER);
  const Request request{has_id ? id : bh::View(), !version.is_null(), answers};
  if (method.empty() && (message.find("result") != nullptr || message.find("error") != nullptr)) {
    return; // it has asked nothing, and an answer to an answer could go on for ever
  }
  if (method.empty() || message["jsonrpc"].string() != "2.0" ||
      (!has_id && message.find("id") != nullptr)) {
    request.refuse(ErrorCode::invalid_request, "this is no request of JSON-RPC 2.0");
  } else if (!has_id) {
    cancel(method == "notifications/cancelled" ? message["params"]["requestId"] : bh::View());
  } else if (request.is_modern && version.string() != mcp::modern_version) {
    request.refuse(ErrorCode::unsupported_version, "this version of MCP is not supported",
                   bh::map({{"supported", supported_versions()}, {"requested", version}}));
  } else {
    serve(request, method, message["params"]);
  }
}

void McpServer::serve(const Request& request, std::string_view method, bh::View params) {
  if (method == "initialize" && !request.is_modern) {
    const std::string_view wanted = params["protocolVersion"].string();
    has_session_ = true;
    request.reply(bh::map({{"protocolVersion",
                            mcp::is_legacy_version(wanted) ? wanted : mcp::legacy_versions.front()},
                           {"capabilities", server_capabilities()},
                           {"serverInfo", mcp::own_identity()}}));
  } else if (method == "server/discover" && request.is_modern) {
    request.reply(not_to_be_cached(bh::map(
        {{"supportedVersions", supported_versions()}, {"capabilities", server_capabilities()}})));
  } else if (method == "subscriptions/listen" && request.is_modern) {
    begin_listening(request, params);
  } else if (method == "ping") {
    request.reply(bh::map());
  } else if (method == "tools/list") {
    const bh::Value list = bh::map({{"tools", tools_.definitions()}});
    request.reply(request.is_modern ? not_to_be_cached(list) : list);
  } else if (method == "tools/call") {
    begin_call(request, params);
  } else {
    request.refuse(ErrorCode::unknown_method, "this server has only tools");
  }
}

// ---- Calls ----

void McpServer::begin_call(const Request& request, bh::View params) {
  const ExposedTool* const tool = tools_.find(params["name"].string());
  if (tool == nullptr || !(params["arguments"].is_null() || params["arguments"].is(BH_MAP))) {
    return request.refuse(ErrorCode::invalid_params, tool == nullptr
                                                         ? "there is no such tool"
                                                         : "`arguments` must be an object");
  }
  if (!calls_.emplace(bh::Host::to_json(request.id), ++last_key_).second) {
    return request.refuse(ErrorCode::invalid_request, "a request under way has this id");
  }
  tasks_.start(answer_call(request, *tool, params), last_key_);
}

bh::Task<> McpServer::answer_call(Request request, ExposedTool tool, bh::Value params) {
  bh::Result<bh::Value> result = co_await call(tool, params);
  try {
    request.reply(result ? *std::move(result) : result_of_failure(result.error()));
  } catch (const bh::Exception& unwritable) {
    request.reply(result_of_failure(unwritable.error()));
  }
  calls_.erase(bh::Host::to_json(request.id));
  if (is_ending_ && calls_.empty()) {
    host_.stop();
  }
}

// A program's items are its progress. Any other method's are a part of its result.
bh::Task<bh::Value> McpServer::call(const ExposedTool& tool, bh::View params) {
  const bh::View token = params["_meta"]["progressToken"];
  const bh::ItemCall stream(host_.context(), tool.address,
                            std::string(tool.method["name"].string()),
                            tool.arguments_for(params["arguments"]));
  bh::Value items = bh::list();
  std::size_t collected_bytes = 0;
  for (;;) {
    const std::optional<bh::Value> item = *co_await stream.next();
    if (!item) {
      break;
    }
    if (!tool.speaks_mcp()) {
      collected_bytes += bh::Host::to_json(*item).size() + sizeof(bh_value);
      items.push(*item);
    }
    if (collected_bytes > most_collected_bytes) {
      throw bh::Exception(BH_ERROR_TOO_LARGE, "the method has yielded more than 16 MiB");
    }
    if (!token.is_null() && !link_.is_behind()) {
      bh::Value progress =
          tool.speaks_mcp() && item->is(BH_MAP) ? *item : bh::map({{"progress", items.size()}});
      send(mcp::notification("notifications/progress", progress.set("progressToken", token)));
    }
  }
  const bh::Value reply = *co_await stream.reply();
  co_return tool.result_of(items, reply);
}

void McpServer::cancel(bh::View id) {
  const std::string json = bh::Host::to_json(id);
  listeners_.erase(json);
  if (const auto call = calls_.extract(json)) {
    tasks_.cancel(call.mapped());
  }
}

// ---- Changes ----

void McpServer::begin_listening(const Request& request, bh::View params) {
  bh::Value granted = bh::map();
  if (params["notifications"]["toolsListChanged"].bool_or(false)) {
    if (listeners_.size() == most_listeners) {
      return request.refuse(ErrorCode::invalid_request, "64 subscriptions are open already");
    }
    listeners_.emplace(bh::Host::to_json(request.id), request.id);
    granted.add("toolsListChanged", true);
  }
  send(mcp::notification("notifications/subscriptions/acknowledged",
                         of_subscription(request.id).add("notifications", granted)));
}

void McpServer::plugin_changed(const bh_event* event) {
  if ((event->missed == 0 && !tools_.exposes(bh::View(event->value)["id"].string())) ||
      is_ending_ || !tools_.refresh()) {
    return;
  }
  if (has_session_) {
    send(mcp::notification("notifications/tools/list_changed"));
  }
  for (const auto& [json, id] : listeners_) {
    send(mcp::notification("notifications/tools/list_changed", of_subscription(id)));
  }
}

void McpServer::end() {
  is_ending_ = true;
  for (const auto& [json, id] : std::exchange(listeners_, {})) {
    send(mcp::result_for(id, of_subscription(id).add("resultType", "complete")));
  }
  if (calls_.empty()) {
    return host_.stop();
  }
  host_.context().after(wait_for_last_calls_ms, [&host = host_] { host.stop(); });
}

} // namespace bulkhead::cli
