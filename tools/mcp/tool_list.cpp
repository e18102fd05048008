#include "mcp/tool_list.hpp"

#include <bulkhead/cpp/description.hpp>
#include <bulkhead/describe.h>
#include <fmt/format.h>

#include "mcp/protocol.hpp"

namespace bulkhead::mcp {
namespace {

constexpr std::size_t longest_tool_summary = 512;
constexpr std::size_t longest_tool_details = std::size_t{64} * 1024;
constexpr std::size_t longest_tool_name = 1024;
constexpr std::size_t most_tools_named = 20;

constexpr const char* progress_schema =
    R"({"type": "object", "description": "Progress, for a caller that takes items.",
        "required": ["progress"], "properties": {"progress": {"type": "number"},
        "total": {"type": "number"}, "message": {"type": "string"}}})";

// It ends between two characters.
std::string cut_to(std::string_view text, std::size_t most) {
  while (most < text.size() && most != 0 && (text[most] & 0xC0) == 0x80) {
    --most;
  }
  return std::string(text.substr(0, most));
}

std::string first_line_as_summary(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  return cut_to(text.substr(0, text.find_first_of("\r\n")), longest_tool_summary);
}

bh::Result<void> check_as_schema(bh::View schema) {
  if (!schema.is(BH_MAP)) {
    return bh::Error{BH_ERROR_CORRUPT, "it is no object"};
  }
  bh_error error;
  const bh_status status = bh_schema_check(schema.raw(), nullptr, nullptr, &error);
  return status == BH_OK || status == BH_ERROR_ARGUMENT ? bh::Result<void>()
                                                        : bh::Error::from(error);
}

// With an `$id`, the references in the tool's own schema still lead into that.
bh::Value schema_of_result(bh::View output) {
  bh::Value properties = bh::map({{"content", bh::map({{"type", "array"}})}});
  bh::Value whole = bh::map({{"type", "object"}, {"properties", properties}});
  if (!output.is(BH_MAP)) {
    return whole;
  }
  properties.add("structuredContent", bh::Value(output).set("$id", "structuredContent"));
  bh::Value with_output = bh::map({{"type", "object"}, {"properties", properties}});
  return check_as_schema(with_output) ? with_output : whole;
}

} // namespace

ToolList::ToolList(bh::Context context, bh::View definitions) : context_(context) {
  for (const bh::View definition : definitions.items()) {
    const std::string_view name = definition["name"].string();
    if (name.empty() || name.size() > longest_tool_name || name.find('\0') != name.npos ||
        !names_.emplace(name).second) {
      context_.log(
          BH_LOG_WARNING,
          fmt::format("a tool is left out, since its name `{:.80}` is bad or repeated", name));
    } else {
      tools_.push_back(read(definition));
    }
  }
}

ToolList::Tool ToolList::read(bh::View definition) const {
  const std::string_view name = definition["name"].string();
  const std::string_view text = definition["description"].string_or(definition["title"].string());
  bh::Value rest = bh::map();
  for (const char* const key : {"title", "annotations", "outputSchema"}) {
    if (!definition[key].is_null()) {
      rest.add(key, definition[key]);
    }
  }
  bh::Value arguments = definition["inputSchema"];
  if (const bh::Result<void> usable = check_as_schema(arguments); !usable) {
    context_.log(BH_LOG_WARNING,
                 fmt::format("the arguments of the tool {:.80} are left to it to check, since its "
                             "`inputSchema` cannot be used: {}",
                             name, usable.error().reason));
    rest.add("inputSchema", std::exchange(arguments, bh::map({{"type", "object"}})));
  }
  return {std::string(name),
          first_line_as_summary(text),
          cut_to(text, longest_tool_details),
          context_.to_json(arguments),
          context_.to_json(schema_of_result(definition["outputSchema"])),
          context_.to_json(bh::map().add(tool_annotation, std::move(rest)))};
}

bh::Result<void> ToolList::publish(bh::View server) const {
  std::vector<bh_method> methods;
  methods.reserve(tools_.size());
  for (const auto& [name, summary, details, arguments, reply, annotations] : tools_) {
    methods.push_back({sizeof(bh_method), 0, name.c_str(), summary.c_str(), arguments.c_str(),
                       reply.c_str(), progress_schema, nullptr, details.c_str(),
                       annotations.c_str()});
  }
  const std::string summary =
      first_line_as_summary(server["title"].string_or(server["name"].string_or("An MCP server.")));
  const std::string version = first_line_as_summary(server["version"].string());
  const bh::Result<> set =
      bh::describe_service(context_, context_.raw()->id, methods, summary.c_str(), version.c_str());
  return set ? set
             : bh::Error{set.status(), "its tools cannot be described: " + set.error().reason,
                         "have the server offer fewer tools"};
}

std::string ToolList::names() const {
  std::string text;
  for (const Tool& tool : std::span(tools_).first(std::min(tools_.size(), most_tools_named))) {
    text += (text.empty() ? "" : ", ") + tool.name;
  }
  return tools_.empty() ? "none" : text + (tools_.size() > most_tools_named ? " and more" : "");
}

} // namespace bulkhead::mcp
