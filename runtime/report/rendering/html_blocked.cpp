// Chooses the boxes of a root cause's graph. It is a tree, so it cannot tangle: each plugin hangs
// on one that it waits for. What does not fit is counted in a box beside the nearest one that does.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "report/rendering/html.hpp"
#include "report/rendering/html_graph.hpp"

namespace bulkhead::html {
namespace {

// With the root and the counts that makes five columns, which is the width of the page.
constexpr std::size_t deepest_drawn = 3;
constexpr std::size_t most_drawn_in_column = 4;

struct Branch {
  bh::PluginView plugin;
  std::size_t parent = 0;
  std::size_t size = 1; // with all below it
  std::vector<std::size_t> children{};
};

// The root first, and each parent before its children.
std::vector<Branch> waiting_tree(const RootCause& root) {
  std::multimap<std::string_view, std::size_t> waiters;
  for (std::size_t index = 0; index < root.blocked.size(); ++index) {
    for (const std::string_view awaited : root.blocked[index].waiting_for()) {
      waiters.emplace(awaited, index);
    }
  }
  std::vector<Branch> tree{{root.plugin}};
  std::vector<bool> placed(root.blocked.size());
  for (std::size_t parent = 0; parent < tree.size(); ++parent) {
    const auto [first, end] = waiters.equal_range(tree[parent].plugin.id());
    for (auto waiter = first; waiter != end; ++waiter) {
      if (!placed[waiter->second]) {
        placed[waiter->second] = true;
        tree[parent].children.push_back(tree.size());
        tree.push_back({root.blocked[waiter->second], parent});
      }
    }
  }
  for (std::size_t index = tree.size() - 1; index != 0; --index) {
    tree[tree[index].parent].size += tree[index].size;
  }
  return tree;
}

} // namespace

std::string blocked_graph(const RootCause& root) {
  const std::vector<Branch> tree = waiting_tree(root);
  const char* const waiting = name_of(bh::PluginState::waiting);
  std::vector<GraphNode> nodes{plugin_node(root.plugin)};
  std::map<std::size_t, std::size_t> node_of{{0, 0}}; // by branch
  std::vector<std::size_t> column{0};
  for (std::size_t depth = 1; !column.empty(); ++depth) {
    std::vector<std::size_t> next;
    for (const std::size_t parent : column) {
      next.insert(next.end(), tree[parent].children.begin(), tree[parent].children.end());
    }
    std::ranges::stable_sort(next, std::greater(),
                             [&](std::size_t branch) { return tree[branch].size; });
    next.resize(std::min(next.size(), depth <= deepest_drawn ? most_drawn_in_column : 0));
    for (const std::size_t branch : next) {
      node_of[branch] = nodes.size();
      nodes.push_back(plugin_node(tree[branch].plugin));
      nodes.back().sources = {node_of[tree[branch].parent]};
    }
    for (const std::size_t parent : column) {
      std::vector<std::size_t> hidden = tree[parent].children;
      std::erase_if(hidden, [&](std::size_t child) { return node_of.contains(child); });
      std::size_t count = 0;
      for (const std::size_t child : hidden) {
        count += tree[child].size;
      }
      if (count != 0) {
        nodes.push_back(count == 1 ? plugin_node(tree[hidden[0]].plugin)
                                   : GraphNode{fmt::format("{} more", count), waiting, waiting});
        nodes.back().sources = {node_of[parent]};
      }
    }
    column = std::move(next);
  }
  return nodes.size() == 1 ? "" : draw_graph(nodes);
}

} // namespace bulkhead::html
