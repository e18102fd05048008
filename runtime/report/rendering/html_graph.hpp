// Lays out boxes and arrows in columns: each box stands to the right of all its sources.
#pragma once

#include <bulkhead/cpp/report_view.hpp>

#include <string>
#include <vector>

namespace bulkhead::html {

// Its texts are printable, and not yet escaped.
struct GraphNode {
  std::string name;
  std::string state;
  std::string caption;
  std::vector<std::size_t> sources{}; // the nodes that its arrows come from
  bool fails_every_call = false;
};

GraphNode plugin_node(bh::PluginView plugin);

std::string draw_graph(const std::vector<GraphNode>& nodes);

} // namespace bulkhead::html
