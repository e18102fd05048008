#include "exposed_tools.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base64_fields.hpp"
#include "mcp/protocol.hpp"

namespace bulkhead::cli {
namespace {

constexpr std::size_t longest_exposed_name = 128;
constexpr std::size_t most_remarks = 1024;

bool names_type(bh::View schema, std::string_view name) {
  const bh::View type = schema["type"];
  return type.string() == name ||
         std::ranges::any_of(type.items(), [&](bh::View each) { return each.string() == name; });
}

bool requires_a_file(bh::View schema) {
  return std::ranges::any_of(schema["required"].items(), [&](bh::View key) {
    return schema["properties"][key.string()]["type"].string() == "file";
  });
}

std::string tool_name(std::string_view service, std::string_view method) {
  std::string name = fmt::format("{}_{}", service, method);
  std::ranges::replace_if(
      name,
      [](unsigned char letter) {
        return std::isalnum(letter) == 0 && letter != '-' && letter != '.';
      },
      '_');
  return name;
}

bh::Value content_of(bh::View value, bh::View schema, const std::string& address) {
  if (!value.is(BH_BYTES)) {
    return bh::map(
        {{"type", "text"},
         {"text", value.is(BH_STRING) ? std::string(value.string()) : bh::Host::to_json(value)}});
  }
  const std::string_view media = schema["contentMediaType"].string_or("application/octet-stream");
  if (media.starts_with("image/") || media.starts_with("audio/")) {
    return bh::map(
        {{"type", media.substr(0, media.find('/'))}, {"data", value}, {"mimeType", media}});
  }
  return bh::map(
      {{"type", "resource"},
       {"resource",
        bh::map({{"uri", "bulkhead:" + address}, {"mimeType", media}, {"blob", value}})}});
}

} // namespace

bool ExposedTool::speaks_mcp() const {
  return method["annotations"][mcp::tool_annotation].is(BH_MAP);
}

bool ExposedTool::wraps_arguments() const {
  const bh::View schema = method["arguments"];
  return !schema["type"].is_null() && !names_type(schema, "object") && !names_type(schema, "null");
}

bh::Value ExposedTool::definition(const std::string& name) const {
  const bh::View own = method["arguments"];
  bh::Value input = own.is(BH_MAP) && own["type"].string() != "null" ? bh::Value(own) : bh::map();
  if (wraps_arguments()) { // with an `$id`, its references still lead into itself
    input.set("$id", "value");
    input =
        bh::map({{"required", bh::list({"value"})}, {"properties", bh::map({{"value", input}})}});
  }
  const std::string_view details = method["details"].string();
  bh::Value tool = bh::map({{"name", name},
                            {"description", details.empty() ? method["summary"].string() : details},
                            {"inputSchema", input.set("type", "object")}});
  const bh::View rest = method["annotations"][mcp::tool_annotation];
  const auto is_object_schema = [&](const char* key) {
    return rest[key]["type"].string() == "object";
  };
  for (const auto& [key, fits] : {std::pair("title", rest["title"].is(BH_STRING)),
                                  {"annotations", rest["annotations"].is(BH_MAP)},
                                  {"inputSchema", is_object_schema("inputSchema")},
                                  {"outputSchema", is_object_schema("outputSchema")}}) {
    if (fits) {
      tool.set(key, rest[key]);
    }
  }
  return tool;
}

bh::Value ExposedTool::arguments_for(bh::View given) const {
  if (speaks_mcp()) {
    return given;
  }
  if (given.size() == 0 && names_type(method["arguments"], "null")) {
    return {};
  }
  return with_base64_decoded(wraps_arguments() ? given["value"] : given, method["arguments"]);
}

bh::Value ExposedTool::result_of(bh::View items, bh::View reply) const {
  bh::Value content =
      speaks_mcp() && reply["content"].is(BH_LIST) ? bh::Value(reply["content"]) : bh::list();
  const std::string place = tool_name(address, method["name"].string());
  for (const bh::View item : items.items()) {
    content.push(content_of(item, method["yields"], place));
  }
  if (!speaks_mcp() && !reply.is_null()) {
    content.push(content_of(reply, method["reply"], place));
  }
  bh::Value result = bh::map();
  result.add("content", std::move(content));
  if (const bh::View structured = speaks_mcp() ? reply["structuredContent"] : reply;
      structured.is(BH_MAP)) {
    result.add("structuredContent", structured);
  }
  return result;
}

ExposedTools::ExposedTools(const bh::Host& host, std::vector<std::string> ids) : host_(host) {
  for (std::string& id : ids) {
    if (const bh::Value all = host.describe(); all.find(id) == nullptr) {
      throw bh::Exception(BH_ERROR_ARGUMENT,
                          fmt::format("--expose names `{}`, which is no plugin of the config", id),
                          "`bulkhead validate` lists their ids");
    }
    if (!exposes(id)) {
      ids_.push_back(std::move(id));
    }
  }
}

bool ExposedTools::refresh() {
  const bh::Value before = std::exchange(definitions_, bh::list());
  const bh::Value all = host_.describe();
  by_name_.clear();
  for (const std::string& id : ids_) {
    for (const bh::View service : all[id]["provides"].items()) {
      if (service["methods"].size() == 0) {
        leave_out(std::string(service["service"].string()), "it describes no method");
      }
      for (const bh::View method : service["methods"].items()) {
        add(id, service["service"].string(), method);
      }
    }
  }
  return definitions_ != before;
}

void ExposedTools::add(const std::string& id, std::string_view service, bh::View method) {
  const std::string name = tool_name(service, method["name"].string());
  if (!method["takes"].is_null() || requires_a_file(method["arguments"])) {
    return leave_out(name, "it takes stream items or a lent file, which MCP cannot send");
  }
  if (name.size() > longest_exposed_name || by_name_.contains(name)) {
    return leave_out(name, "that name is too long for MCP, or another tool has it");
  }
  const ExposedTool tool{fmt::format("{}@{}", service, id), method};
  definitions_.push(by_name_.emplace(name, tool).first->second.definition(name));
}

void ExposedTools::leave_out(const std::string& name, const char* why) {
  const std::string remark = fmt::format("{:.200} is not exposed, since {}", name, why);
  if (remarks_.size() < most_remarks && remarks_.insert(remark).second) {
    host_.context().log(BH_LOG_WARNING, remark);
  }
}

const ExposedTool* ExposedTools::find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found != by_name_.end() ? &found->second : nullptr;
}

} // namespace bulkhead::cli
