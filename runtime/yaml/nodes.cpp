#include "yaml/nodes.hpp"

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <sstream>
#include <unordered_map>

#include "yaml/outline.hpp"
#include "yaml/yaml.hpp"

namespace bulkhead::yaml {
namespace {

// Records events, and throws bh::Exception as soon as one passes a limit.
class Recorder final : public YAML::EventHandler {
public:
  Recorder(const Source& source, Outline& outline) : source_(source), outline_(outline) {}

  std::vector<Node> take() { return std::move(nodes_); }

  void OnDocumentStart(const YAML::Mark& mark) override {
    if (std::exchange(started_, true)) {
      refuse(mark, "a second document, or stray text after the first", BH_ERROR_CORRUPT);
    }
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    OnScalar(mark, "?", anchor, "");
  }

  // `number` is that of a scalar of the outline, or empty for a tag that stands alone.
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& number) override {
    begin(Node::Kind::scalar, mark, tag, anchor);
    Node& node = nodes_.back();
    if (!number.empty()) {
      if (scalars_taken_ == outline_.scalars.size() || number != std::to_string(scalars_taken_)) {
        refuse(mark, "a tag or an anchor is malformed; quote text that begins with `!` or `&`",
               BH_ERROR_CORRUPT);
      }
      Outline::Scalar& scalar = outline_.scalars[scalars_taken_++];
      node.text = std::move(scalar.text);
      node.tag = scalar.plain && tag == "!" ? "?" : tag;
    }
    charge(mark, {0, node.text.size(), 0});
    finish();
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) {
      refuse(mark, "an alias inside the node that it names", BH_ERROR_CORRUPT);
    }
    begin(Node::Kind::alias, mark, "?", YAML::NullAnchor);
    nodes_.back().target = found->second.index;
    charge(mark, found->second.weight);
    finish();
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    begin(Node::Kind::list, mark, tag, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    begin(Node::Kind::map, mark, tag, anchor);
  }
  void OnSequenceEnd() override { finish(); }
  void OnMapEnd() override { finish(); }

private:
  // What a node costs once its aliases are expanded.
  struct Weight {
    std::size_t nodes = 0;
    std::size_t bytes = 0;
    std::size_t depth = 0;
  };
  struct Subtree {
    std::size_t index = 0;
    YAML::anchor_t anchor = YAML::NullAnchor;
    Weight weight{};
  };

  [[noreturn]] void refuse(const YAML::Mark& mark, std::string_view cause, bh_status status) const {
    source_.refuse(outline_.source_offset(mark.pos), cause, status);
  }

  void begin(Node::Kind kind, const YAML::Mark& mark, const std::string& tag,
             YAML::anchor_t anchor) {
    open_.push_back({nodes_.size(), anchor});
    nodes_.push_back({kind, outline_.source_offset(mark.pos), tag});
    if (kind != Node::Kind::alias) {
      charge(mark, {1, sizeof(bh_value), kind == Node::Kind::scalar ? 0U : 1U});
    }
  }

  void charge(const YAML::Mark& mark, const Weight& weight) {
    Weight& own = open_.back().weight;
    own = {own.nodes + weight.nodes, own.bytes + weight.bytes, weight.depth};
    total_.nodes += weight.nodes;
    total_.bytes += weight.bytes;
    if (open_.size() - 1 + weight.depth > yaml_max_depth) {
      refuse(mark, fmt::format("nested more than {} levels deep", yaml_max_depth),
             BH_ERROR_TOO_LARGE);
    }
    if (total_.nodes > yaml_max_nodes || total_.bytes > BH_VALUE_MAX_SIZE) {
      refuse(mark,
             fmt::format("more than {} nodes or {} MiB, with every alias expanded", yaml_max_nodes,
                         BH_VALUE_MAX_SIZE >> 20),
             BH_ERROR_TOO_LARGE);
    }
  }

  void finish() {
    const Subtree done = open_.back();
    open_.pop_back();
    nodes_[done.index].end = nodes_.size();
    if (done.anchor != YAML::NullAnchor) {
      anchors_[done.anchor] = done;
    }
    if (!open_.empty()) {
      Weight& parent = open_.back().weight;
      parent = {parent.nodes + done.weight.nodes, parent.bytes + done.weight.bytes,
                std::max(parent.depth, done.weight.depth + 1)};
    }
  }

  const Source& source_;
  Outline& outline_;
  std::size_t scalars_taken_ = 0;
  bool started_ = false;
  std::vector<Node> nodes_;
  std::vector<Subtree> open_;
  std::unordered_map<YAML::anchor_t, Subtree> anchors_;
  Weight total_;
};

std::string explain(const YAML::Exception& exception) {
  // Whatever yaml-cpp quotes from the input follows a colon.
  std::string cause = exception.msg.substr(0, exception.msg.find(':'));
  if (cause == YAML::ErrorMsg::END_OF_MAP || cause == YAML::ErrorMsg::END_OF_SEQ) {
    return "this does not continue the lines above; check the indentation and the quotes";
  }
  if (cause == YAML::ErrorMsg::END_OF_MAP_FLOW || cause == YAML::ErrorMsg::END_OF_SEQ_FLOW) {
    return "a comma or the closing bracket is missing before this";
  }
  if (cause.starts_with("the referenced anchor")) {
    return cause + "; quote text that begins with `*`";
  }
  return cause;
}

} // namespace

std::vector<Node> read_nodes(const Source& source) {
  Outline outline = make_outline(source);
  std::istringstream stream(outline.text);
  Recorder recorder(source, outline);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(recorder)) {
    }
  } catch (const YAML::Exception& exception) {
    source.refuse(outline.source_offset(exception.mark.pos), explain(exception));
  }
  return recorder.take();
}

} // namespace bulkhead::yaml
