#include "mcp/program_plugin.hpp"

#include <bulkhead/cpp/plugin.hpp>
#include <bulkhead/ext/items.h>
#include <fmt/format.h>

#include <optional>

#include "mcp/session.hpp"
#include "mcp/tool_list.hpp"

namespace bulkhead::mcp {
namespace {

constexpr std::uint32_t longest_wait_for_exit_ms = 2000;

// Many servers add tools right after the handshake, and the first description should have those.
constexpr int most_listings_in_a_start = 3;
constexpr std::uint32_t pause_between_listings_ms = 100;

bh_log_level level_named(std::string_view name) {
  return name == "debug"                      ? BH_LOG_DEBUG
         : name == "info" || name == "notice" ? BH_LOG_INFO
         : name == "warning"                  ? BH_LOG_WARNING
                                              : BH_LOG_ERROR;
}

bh::Result<bh::View> outcome_of_tool(bh::View result) {
  if (result["resultType"].string_or("complete") != "complete") {
    return bh::Error{BH_ERROR_UNSUPPORTED,
                     "the tool asks for further input, which a call cannot give it"};
  }
  if (!result["isError"].bool_or(false)) {
    return result;
  }
  std::string reason;
  for (const bh::View part : result["content"].items()) {
    reason.append(reason.empty() ? "" : "\n").append(part["text"].string());
  }
  return bh::Error{BH_ERROR_FAILED, reason.empty() ? "the tool failed, and gave no text" : reason};
}

class ProgramPlugin {
public:
  ProgramPlugin(bh::Context context, bh::View config)
      : context_(context), config_(config), items_(context.extension<bh_items_ext>(BH_EXT_ITEMS)) {}

  bh::Task<> start() {
    bh::SpawnOptions options{.directory = std::string(config_["directory"].string()),
                             .descriptors = {{0, BH_CHILD_INPUT_PIPE},
                                             {1, BH_CHILD_OUTPUT_PIPE},
                                             {2, BH_CHILD_STANDARD, 2}}};
    for (const bh::View word : config_["command"].items()) {
      options.arguments.emplace_back(word.string());
    }
    bh::Child child = *co_await bh::Spawner(context_).start(options);
    connection_ = std::make_unique<Connection>(
        context_, std::move(child),
        [this](std::string_view method, bh::View params) { notified(method, params); });
    session_ = std::make_unique<Session>(*connection_);
    *co_await session_->begin();
    for (int count = 0; is_list_stale_ && count < most_listings_in_a_start; ++count) {
      *co_await list_tools();
    }
    context_.set_details(
        bh::map({{"protocol", session_->version()}, {"server", session_->server()["name"]}}));
    tasks_.start(follow_tools());
  }

  bh::Task<> stop() {
    const auto timeout_ms = static_cast<std::uint32_t>(config_["stop_timeout_ms"].integer_or(0));
    tasks_.cancel_all();
    *co_await connection_->close(std::min(timeout_ms / 3, longest_wait_for_exit_ms));
  }

  // While the list is being fetched again, only the server knows its tools.
  void serve(const bh::Call& call) {
    if (!is_list_stale_ && !is_listing_ && !tools_->has(call.method)) {
      return call.fail_unknown_method("its tools are: " + tools_->names());
    }
    const bool takes_items = (call.flags & BH_REQUEST_TAKES_ITEMS) != 0;
    const std::int64_t id =
        session_->call_tool(call.method, call.arguments, takes_items,
                            [this, request = call.request](const bh::Result<bh::View>& answer) {
                              followers_.erase(ids_.extract(request.handle()).mapped());
                              request.answer(answer ? outcome_of_tool(*answer) : answer);
                            });
    ids_.emplace(call.request.handle(), id);
    if (takes_items) {
      followers_.emplace(id, call.request.handle());
    }
  }

  void abandoned(bh_handle request) {
    if (const auto call = ids_.extract(request)) {
      followers_.erase(call.mapped());
      connection_->cancel(call.mapped());
    }
  }

private:
  bh::Task<> list_tools() {
    is_list_stale_ = false;
    is_listing_ = true;
    const bh::ScopeExit done(context_, [this] { is_listing_ = false; });
    const bh::Value definitions = *co_await session_->list_tools();
    auto tools = std::make_unique<ToolList>(context_, definitions);
    tools->publish(session_->server()).check();
    tools_ = std::move(tools);
  }

  bh::Task<> follow_tools() {
    for (;;) {
      while (!is_list_stale_) {
        co_await list_changes_.wait();
      }
      const bh::Result<> listed = co_await list_tools();
      context_.set_degraded(listed ? std::nullopt : std::optional(listed.error()));
      *co_await context_.sleep(pause_between_listings_ms);
    }
  }

  void notified(std::string_view method, bh::View params) {
    if (method == "notifications/progress") {
      pass_on_progress(params);
    } else if (method == "notifications/message") {
      const bh::View data = params["data"];
      const std::string_view logger = params["logger"].string();
      context_.log(
          level_named(params["level"].string_or("info")),
          fmt::format("{}{}{}", logger, logger.empty() ? "" : ": ",
                      data.is(BH_STRING) ? std::string(data.string()) : context_.to_json(data)));
    } else if (method == "notifications/tools/list_changed") {
      is_list_stale_ = true;
      list_changes_.wake_all();
    }
  }

  // A caller that is behind misses some, since waiting for it would hold up every other call.
  void pass_on_progress(bh::View params) {
    const auto follower = followers_.find(params["progressToken"].integer_or(0));
    if (follower == followers_.end()) {
      return;
    }
    bh::Value progress = bh::map();
    for (const char* const key : {"progress", "total", "message"}) {
      if (!params[key].is_null()) {
        progress.add(key, params[key]);
      }
    }
    items_.send(context_.raw(), follower->second, progress.raw());
  }

  bh::Context context_;
  bh::View config_;
  const bh_items_ext& items_;
  std::unique_ptr<Connection> connection_;
  std::unique_ptr<Session> session_;
  std::unique_ptr<ToolList> tools_;
  std::map<bh_handle, std::int64_t> ids_;       // of the calls under way
  std::map<std::int64_t, bh_handle> followers_; // those of them that take progress
  bool is_list_stale_ = true;
  bool is_listing_ = false;
  bh::WaitList list_changes_;
  bh::Tasks tasks_{context_};
};

} // namespace

const bh_plugin* program_plugin(const std::string& id) {
  static const std::string name = id;
  static const bh::Manifest<ProgramPlugin> manifest(
      {.id = name.c_str(), .version = "", .provides = {{name.c_str()}}});
  return manifest.raw();
}

} // namespace bulkhead::mcp
