// A part of a config that knows its name and place. Each reader throws bh::Exception, with both.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "yaml/yaml.hpp"

namespace bulkhead {

class ConfigNode {
public:
  // `place` is null for a config that is not from a file.
  ConfigNode(View value, const YamlPlace* place, std::string_view file)
      : value_(value), place_(place), file_(file) {}

  // A key that is null counts as absent.
  explicit operator bool() const { return !value_.is_null(); }
  [[nodiscard]] View value() const { return value_; }

  // Whether the map has this key, with or without a value.
  [[nodiscard]] bool mentions(std::string_view key) const { return value_.find(key) != nullptr; }

  // A child borrows its parent.
  ConfigNode operator[](std::string_view key) const&;
  [[nodiscard]] ConfigNode required(std::string_view key) const&;
  [[nodiscard]] ConfigNode item(std::size_t index) const&;

  // A key that begins with `x-` is let through: it is for anchors, and for other tools.
  void expect_map(std::span<const std::string_view> keys) const;
  void expect_any_map() const;
  [[nodiscard]] std::size_t list_size() const;

  [[nodiscard]] std::string_view text() const;

  // The items of a list of strings. A string alone counts as a list of one.
  [[nodiscard]] std::vector<ConfigNode> texts() const&;

  // Absolute: from `directory`, or from the user's home after a `~`.
  [[nodiscard]] std::string path(std::string_view directory) const;

  // The index of the word that the node is.
  [[nodiscard]] std::size_t choice(std::span<const std::string_view> words) const;

  [[nodiscard]] bool flag() const;
  [[nodiscard]] std::uint32_t count(std::uint32_t least, std::uint32_t most) const;
  [[nodiscard]] std::uint32_t duration_ms() const;
  [[nodiscard]] std::uint64_t size_in_bytes() const;

  [[nodiscard]] std::uint32_t line() const { return place_ != nullptr ? place_->line : 0; }
  [[nodiscard]] const YamlPlace* place() const { return place_; }
  [[nodiscard]] std::string_view file() const { return file_; }
  [[nodiscard]] std::string name() const;

  // "<file>:<line>:<column>: <name> <complaint>"
  [[noreturn]] void refuse(std::string_view complaint, std::string fix = {}) const;

private:
  [[nodiscard]] ConfigNode child(View value, std::size_t place_index) const;
  [[noreturn]] void refuse_type(std::string_view wanted, std::string fix) const;
  [[noreturn]] void refuse_at(const YamlPlace* place, std::string_view message,
                              std::string fix) const;

  View value_;
  const YamlPlace* place_;
  std::string_view file_;
  const ConfigNode* parent_ = nullptr;
  std::string_view key_; // empty for an item
  std::size_t index_ = 0;
};

} // namespace bulkhead
