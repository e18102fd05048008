#include "supervisor/plan/components.hpp"

#include <algorithm>

namespace bulkhead {

// Tarjan's algorithm, with a stack of its own: a chain may be 100,000 plugins long.
std::vector<std::uint32_t> number_components(const std::vector<Planned>& graph) {
  constexpr std::uint32_t none = UINT32_MAX;
  struct SearchStep {
    std::uint32_t node;
    std::uint32_t next_edge;
  };
  std::vector<std::uint32_t> component(graph.size(), none);
  std::vector<std::uint32_t> visit(graph.size(), none);
  std::vector<std::uint32_t> lowest(graph.size());
  std::vector<std::uint32_t> unassigned;
  std::vector<SearchStep> path;
  std::uint32_t visits = 0;
  std::uint32_t components = 0;

  const auto descend = [&](std::uint32_t node) {
    visit[node] = lowest[node] = visits++;
    unassigned.push_back(node);
    path.push_back({node, 0});
  };
  for (std::uint32_t root = 0; root < graph.size(); ++root) {
    if (visit[root] == none) {
      descend(root);
    }
    while (!path.empty()) {
      const std::uint32_t node = path.back().node;
      if (path.back().next_edge < graph[node].needs.size()) {
        const std::uint32_t next = graph[node].needs[path.back().next_edge++].to;
        if (visit[next] == none) {
          descend(next);
        } else if (component[next] == none) {
          lowest[node] = std::min(lowest[node], visit[next]);
        }
        continue;
      }
      path.pop_back();
      if (lowest[node] != visit[node]) {
        lowest[path.back().node] = std::min(lowest[path.back().node], lowest[node]);
        continue;
      }
      for (; component[node] == none; unassigned.pop_back()) {
        component[unassigned.back()] = components;
      }
      ++components;
    }
  }
  return component;
}

} // namespace bulkhead
