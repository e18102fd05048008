// Converts between JavaScript's values and Bulkhead's, with no JSON in between.
#pragma once

#include <bulkhead/value.h>
#include <napi.h>

#include <deque>
#include <string>
#include <vector>

namespace bulkhead::node {

// An integer that a number cannot hold exactly becomes a BigInt, and bytes become a Buffer. The
// value has passed `check_all_is_text`.
Napi::Value to_javascript(Napi::Env env, const bh_value& value);

// In WTF-8, which keeps a lone surrogate.
std::string bytes_of(Napi::String text);

// As the limits of value.h count it.
std::size_t size_of(const bh_value& value);

// A JavaScript value as a bh_value, which lasts as long as this object. The constructor throws a
// TypeError that names the place of what it cannot convert, beginning with `name`.
class Converted {
public:
  enum class Files : std::uint8_t { refused, allowed };

  Converted(Napi::Value value, const char* name, Files files = Files::refused);

  [[nodiscard]] const bh_value* raw() const { return &root_; }

private:
  // Where the value that is being converted is: a key, or else an index.
  struct Step {
    bh_value key;
    std::uint32_t index;
  };

  bh_value convert(Napi::Value value);
  bh_value convert_object(Napi::Object object);
  bh_value convert_items(Napi::Object object, std::uint32_t length);
  bh_value convert_members(Napi::Object object);
  bh_value keep_file(const bh_lent_file& file);
  bh_value keep_text(Napi::String text);
  bh_value keep_bytes(const void* bytes, std::size_t size);
  void count(std::size_t bytes);
  [[noreturn]] void refuse(const std::string& what) const;

  Napi::Env env_;
  const char* name_;
  bool may_lend_;
  std::vector<Step> place_;
  std::size_t size_ = 0;
  std::deque<std::string> texts_;
  std::deque<std::vector<bh_value>> lists_;
  std::deque<std::vector<bh_member>> maps_;
  std::deque<bh_lent_file> files_;
  bh_value root_;
};

} // namespace bulkhead::node
