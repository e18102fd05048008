// A server's tools, as the methods of a service.
#pragma once

#include <bulkhead/cpp/context.hpp>

#include <set>
#include <string>
#include <vector>

namespace bulkhead::mcp {

class ToolList {
public:
  // One bad definition costs only itself, and is logged.
  ToolList(bh::Context context, bh::View definitions);

  // Makes them the description of the plugin's service. `server` is its name and version.
  bh::Result<void> publish(bh::View server) const;

  [[nodiscard]] bool has(std::string_view name) const { return names_.contains(name); }

  // Of the first few, for a person.
  [[nodiscard]] std::string names() const;

private:
  struct Tool {
    std::string name;
    std::string summary;
    std::string details;
    std::string arguments;
    std::string reply;
    std::string annotations;
  };

  [[nodiscard]] Tool read(bh::View definition) const;

  bh::Context context_;
  std::vector<Tool> tools_;
  std::set<std::string, std::less<>> names_;
};

} // namespace bulkhead::mcp
