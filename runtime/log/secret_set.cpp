#include "log/secret_set.hpp"

#include <algorithm>

namespace bulkhead {
namespace {

std::size_t common_prefix_size(std::string_view one, std::string_view other) {
  return static_cast<std::size_t>(std::ranges::mismatch(one, other).in1 - one.begin());
}

} // namespace

SecretSet::Node* SecretSet::Node::child(char first_byte) const {
  const std::size_t index = first_bytes.find(first_byte);
  return index != std::string::npos ? children[index] : nullptr;
}

void SecretSet::add(std::string_view secret) {
  longest_ = std::max(longest_, secret.size());
  Node* node = &root_;
  while (!secret.empty()) {
    Node* next = node->child(secret.front());
    if (next == nullptr) {
      next = &nodes_.emplace_back(Node{labels_.emplace_back(secret)});
      label_bytes_ += secret.size();
      node->first_bytes.reserve(node->first_bytes.size() + 1);
      node->children.push_back(next);
      node->first_bytes.push_back(secret.front());
    }
    const std::size_t common = common_prefix_size(next->label, secret);
    if (common < next->label.size()) {
      split(*next, common);
    }
    secret.remove_prefix(common);
    node = next;
  }
  node->ends_secret = true;
}

// The node keeps the first `at` bytes of its label, and a new child takes the rest.
void SecretSet::split(Node& node, std::size_t at) {
  Node& tail = nodes_.emplace_back();
  Node head{node.label.substr(0, at), false, std::string(1, node.label[at]), {&tail}};
  node.label.remove_prefix(at);
  tail = std::move(node);
  node = std::move(head);
}

SecretSet::Match SecretSet::match(std::string_view text) const {
  Match match;
  const Node* node = &root_;
  for (std::size_t matched = 0; matched < text.size();) {
    node = node->child(text[matched]);
    if (node == nullptr) {
      return match;
    }
    const std::size_t common = common_prefix_size(node->label, text.substr(matched));
    matched += common;
    if (common < node->label.size()) {
      match.cut_off = matched == text.size();
      return match;
    }
    match.whole = node->ends_secret ? matched : match.whole;
  }
  match.cut_off = !node->children.empty();
  return match;
}

} // namespace bulkhead
