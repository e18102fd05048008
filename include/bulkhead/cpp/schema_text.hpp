// Writes the text of a JSON Schema. It is for the other headers: conversion.hpp has what a plugin
// uses. A manifest is made before there is a context, so the runtime's JSON is not at hand.
#ifndef BULKHEAD_CPP_SCHEMA_TEXT_HPP
#define BULKHEAD_CPP_SCHEMA_TEXT_HPP

#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>

#include "value.hpp"

namespace bh::detail {

class SchemaText {
public:
  // The structs that are being described, from the innermost outwards.
  struct Enclosing {
    std::string_view type;
    const Enclosing* outer;
  };

  bool refuses_unknown_keys = false;
  bool has_file = false;
  const Enclosing* enclosing = nullptr;

  BH_COLD void add_json(std::string_view keyword, std::string_view json) {
    separate();
    quote(keyword);
    text_.append(":").append(json);
  }

  BH_COLD void add(std::string_view keyword, View value) {
    add_json(keyword, "");
    write(value);
  }

  // `json` is the text of an object.
  BH_COLD void add_keywords_of(std::string_view json) {
    const std::size_t first = json.find('"');
    if (first != std::string_view::npos) {
      separate();
      text_.append(json.substr(first, json.rfind('}') - first));
    }
  }

  // The next `add_type` then allows null too.
  void allow_null() { allows_null_ = true; }
  [[nodiscard]] bool allows_null() const { return allows_null_; }

  BH_COLD void add_type(std::string_view type) {
    add_json("type", allows_null_ ? "[" : "");
    quote(type);
    text_.append(allows_null_ ? R"(,"null"])" : "");
    allows_null_ = false;
  }

  void open(std::string_view keyword) { add_json(keyword, "{"); }
  void close() {
    text_.append("}");
    allows_null_ = false;
  }

  std::string finish() { return text_.append("}"); }

private:
  void separate() { text_.append(text_.back() == '{' || text_.back() == '[' ? "" : ","); }

  BH_COLD void quote(std::string_view text) {
    text_.append("\"");
    for (const char letter : text) {
      const auto code = static_cast<unsigned char>(letter);
      if (code < ' ' || letter == '"' || letter == '\\') {
        const char* const digits = "0123456789abcdef";
        text_.append("\\u00").append(digits + code / 16, 1).append(digits + code % 16, 1);
      } else {
        text_.append(&letter, 1);
      }
    }
    text_.append("\"");
  }

  // What JSON cannot hold becomes null.
  BH_COLD void write(View value) {
    char number[32];
    if (const double real = value.double_or(0); value.is(BH_DOUBLE) && real * 0 == 0) {
      text_.append(number, std::to_chars(number, number + sizeof number, real).ptr - number);
    } else if (value.is(BH_INTEGER)) {
      text_.append(std::to_string(value.integer_or(0)));
    } else if (value.is(BH_STRING)) {
      quote(value.string());
    } else if (value.is(BH_LIST) || value.is(BH_MAP)) {
      text_.append(value.is(BH_LIST) ? "[" : "{");
      for (const View item : value.items()) {
        separate();
        write(item);
      }
      for (const bh_member& member : value.members()) {
        add(View(member.key).string(), member.value);
      }
      text_.append(value.is(BH_LIST) ? "]" : "}");
    } else {
      text_.append(!value.is(BH_BOOL) ? "null" : value.bool_or(false) ? "true" : "false");
    }
  }

  std::string text_ = "{";
  bool allows_null_ = false;
};

} // namespace bh::detail

#endif
