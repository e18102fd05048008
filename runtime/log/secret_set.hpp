// The known secrets, as a radix tree. Adding one takes time in proportion to its length. A search
// takes time in proportion to the bytes that match, however many secrets there are, and even if
// they all begin alike, as the keys of one provider do.
#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "base/pinned.hpp"

namespace bulkhead {

class SecretSet : Pinned {
public:
  struct Match {
    std::size_t whole = 0; // the length of the longest secret with which the text begins
    bool cut_off = false;  // all of the text is the beginning of a longer secret
  };

  // If it throws, the secrets that were known still are.
  void add(std::string_view secret);

  [[nodiscard]] Match match(std::string_view text) const;

  // The length of the longest secret, or 0.
  [[nodiscard]] std::size_t longest() const { return longest_; }

  // About how many bytes it takes.
  [[nodiscard]] std::size_t memory() const {
    return label_bytes_ + nodes_.size() * 2 * sizeof(Node);
  }

private:
  struct Node {
    std::string_view label{}; // the bytes on the way from its parent
    bool ends_secret = false;
    std::string first_bytes{}; // of the labels of `children`
    std::vector<Node*> children{};

    [[nodiscard]] Node* child(char first_byte) const;
  };

  void split(Node& node, std::size_t at);

  Node root_;
  std::deque<Node> nodes_;
  std::deque<std::string> labels_;
  std::size_t longest_ = 0;
  std::size_t label_bytes_ = 0;
};

} // namespace bulkhead
