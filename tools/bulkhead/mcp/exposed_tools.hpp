// The described methods of some plugins, as MCP's tools.
#pragma once

#include <bulkhead/cpp/host.hpp>

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace bulkhead::cli {

struct ExposedTool {
  std::string address; // of its service, at the plugin that was named
  bh::Value method;    // its description

  // Whether it is a program's, and so replies and yields as MCP does.
  [[nodiscard]] bool speaks_mcp() const;

  // MCP's arguments are an object. A method that takes anything else gets the member `value`.
  [[nodiscard]] bool wraps_arguments() const;

  [[nodiscard]] bh::Value definition(const std::string& name) const;
  [[nodiscard]] bh::Value arguments_for(bh::View given) const;
  [[nodiscard]] bh::Value result_of(bh::View items, bh::View reply) const;
};

class ExposedTools {
public:
  // Throws for an id that the config lacks.
  ExposedTools(const bh::Host& host, std::vector<std::string> ids);

  // Reads the descriptions again, and gives whether the tools have changed.
  bool refresh();

  [[nodiscard]] bool exposes(std::string_view id) const {
    return std::ranges::count(ids_, id) != 0;
  }
  [[nodiscard]] const ExposedTool* find(std::string_view name) const;
  [[nodiscard]] bh::View definitions() const { return definitions_; }

private:
  void add(const std::string& id, std::string_view service, bh::View method);
  void leave_out(const std::string& name, const char* why);

  const bh::Host& host_;
  std::vector<std::string> ids_;
  std::map<std::string, ExposedTool, std::less<>> by_name_;
  bh::Value definitions_ = bh::list();
  std::set<std::string> remarks_; // those that have been logged
};

} // namespace bulkhead::cli
