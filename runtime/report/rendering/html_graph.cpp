#include "report/rendering/html_graph.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "report/rendering/html.hpp"
#include "report/rendering/wording.hpp"
#include "text/printable.hpp"
#include "text/unicode.hpp"

namespace bulkhead::html {
namespace {

constexpr int box_width = 148;
constexpr int box_height = 40;
constexpr int column_gap = 40;
constexpr int row_gap = 8;
constexpr std::size_t most_label_characters = 18;

// A plugin's box, or a lane in which arrows from a plugin cross a column without touching its
// boxes.
struct Spot {
  std::size_t node = 0;
  std::size_t column = 0;
  bool lane = false;
  std::vector<std::size_t> sources{}; // the spots that arrows come from
  int y = 0;                          // of its middle

  [[nodiscard]] int left() const { return 1 + static_cast<int>(column) * (box_width + column_gap); }
};

std::string label_of(const std::string& id) {
  std::string_view rest = id;
  std::size_t kept = 0;
  for (std::size_t count = 0; count < most_label_characters && !rest.empty(); ++count) {
    kept = id.size() - rest.size();
    take_character(rest);
  }
  return rest.empty() ? id : id.substr(0, kept) + "…";
}

class Graph {
public:
  explicit Graph(const std::vector<GraphNode>& nodes) : nodes_(nodes) {
    for (std::size_t index = 0; index < nodes.size(); ++index) {
      spots_.push_back({.node = index, .sources = nodes[index].sources});
    }
    std::vector<bool> reached(spots_.size());
    for (std::size_t index = 0; index < spots_.size(); ++index) {
      choose_column(index, reached);
    }
    add_lanes();
    choose_rows();
  }

  [[nodiscard]] std::string draw() const {
    std::string svg = fmt::format(
        R"(<svg role="img" aria-label="Which plugin needs which" width="{}" height="{}">)"
        R"(<marker id="head" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="8" markerHeight="8")"
        R"( markerUnits="userSpaceOnUse" orient="auto"><path d="M0 0L8 4L0 8z"/></marker>)",
        width_, height_);
    for (const Spot& spot : spots_) {
      for (const std::size_t source : spot.sources) {
        svg += arrow(spots_[source], spot);
      }
    }
    for (const Spot& spot : spots_) {
      svg += spot.lane ? "" : box(spot);
    }
    return svg + "</svg>\n";
  }

private:
  // In a cycle, a spot is reached again before it has its column, and one arrow points backwards.
  void choose_column(std::size_t index, std::vector<bool>& reached) {
    if (reached[index]) {
      return;
    }
    reached[index] = true;
    std::size_t column = 0;
    for (const std::size_t source : spots_[index].sources) {
      choose_column(source, reached);
      column = std::max(column, spots_[source].column + 1);
    }
    spots_[index].column = column;
  }

  void add_lanes() {
    std::map<std::size_t, std::size_t> lane_after;
    for (std::size_t index = 0; index < nodes_.size(); ++index) {
      std::vector<std::size_t> sources = spots_[index].sources;
      for (std::size_t& source : sources) {
        while (spots_[source].column + 1 < spots_[index].column) {
          const auto [lane, fresh] = lane_after.emplace(source, spots_.size());
          if (fresh) {
            spots_.push_back({spots_[source].node, spots_[source].column + 1, true, {source}});
          }
          source = lane->second;
        }
      }
      spots_[index].sources = std::move(sources);
    }
  }

  // Each spot goes as near as it can to the mean height of its sources, which keeps crossings few.
  void choose_rows() {
    std::map<std::size_t, std::vector<Spot*>> columns;
    for (Spot& spot : spots_) {
      columns[spot.column].push_back(&spot);
    }
    for (auto& [number, column] : columns) {
      for (Spot* spot : column) {
        int sum = 0;
        for (const std::size_t source : spot->sources) {
          sum += spots_[source].y;
        }
        spot->y = sum / std::max(static_cast<int>(spot->sources.size()), 1);
      }
      std::ranges::stable_sort(column, {},
                               [](Spot* spot) { return std::pair(spot->y, !spot->lane); });
      int free_from = 1;
      for (Spot* spot : column) {
        const int half = spot->lane ? 0 : box_height / 2;
        spot->y = std::max(spot->y, free_from + half);
        free_from = spot->y + half + row_gap;
      }
      width_ = column.front()->left() + box_width + column_gap / 2;
      height_ = std::max(height_, free_from);
    }
  }

  [[nodiscard]] std::string arrow(const Spot& from, const Spot& to) const {
    const auto state = bh::from_name<bh::PluginState>(nodes_[from.node].state);
    const bool down = state == bh::PluginState::failed || state == bh::PluginState::waiting ||
                      state == bh::PluginState::disabled;
    const int start = from.left() + box_width;
    return fmt::format(R"(<path class="need{}" d="M{} {}C{} {} {} {} {} {}{}/>)",
                       down ? " unmet" : "", start, from.y, start + column_gap / 2, from.y,
                       to.left() - column_gap / 2, to.y, to.left(), to.y,
                       to.lane ? fmt::format("h{}\"", box_width) : "\" marker-end=\"url(#head)\"");
  }

  [[nodiscard]] std::string box(const Spot& spot) const {
    const GraphNode& node = nodes_[spot.node];
    return fmt::format(
        R"svg(<g data-state="{0}"{8} transform="translate({1} {2})"><title>{3}</title>)svg"
        R"(<rect width="{4}" height="{5}" rx="6"/><text x="10" y="18">{6}</text>)"
        R"(<text class="state" x="10" y="34">{7}</text></g>)"
        "\n",
        escaped(node.state), spot.left(), spot.y - box_height / 2, escaped(node.name), box_width,
        box_height, escaped(label_of(node.name)), escaped(node.caption),
        failing_mark(node.fails_every_call));
  }

  const std::vector<GraphNode>& nodes_;
  std::vector<Spot> spots_; // the nodes' boxes in their order, then the lanes
  int width_ = 0;
  int height_ = 0;
};

} // namespace

GraphNode plugin_node(bh::PluginView plugin) {
  const std::string state = printable_line(plugin.state_name());
  const bool fails = fails_every_call(plugin);
  const char* const remark = fails ? ", failing" : plugin.is_required() ? ", required" : "";
  return {printable_line(plugin.id()), state, state + remark, {}, fails};
}

std::string draw_graph(const std::vector<GraphNode>& nodes) {
  return R"(<div class="scroll">)" + Graph(nodes).draw() + "</div>\n";
}

std::string whole_graph(std::span<const bh::PluginView> plugins) {
  std::map<std::string_view, std::size_t> by_id;
  std::vector<GraphNode> nodes;
  for (const bh::PluginView plugin : plugins) {
    by_id.emplace(plugin.id(), nodes.size());
    nodes.push_back(plugin_node(plugin));
  }
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    for (const std::string_view need : plugins[index].needs()) {
      if (const auto found = by_id.find(need); found != by_id.end()) {
        nodes[index].sources.push_back(found->second);
      }
    }
  }
  const auto has_arrow = [](const GraphNode& node) { return !node.sources.empty(); };
  return std::ranges::any_of(nodes, has_arrow) ? draw_graph(nodes) : "";
}

} // namespace bulkhead::html
