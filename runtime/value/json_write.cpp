#include "text/unicode.hpp"
#include "value/json.hpp"
#include "value/stray_bytes.hpp"

#include <charconv>
#include <cmath>

namespace bulkhead {
namespace {

// DEL and the C1 controls could stand as they are, but JSON is often printed to a terminal.
bool needs_json_escape(char32_t code) {
  return is_control(code) || code == '"' || code == '\\' || is_surrogate(code);
}

class JsonWriter {
public:
  JsonWriter(std::string& out, bool indent) : out_(out), indent_(indent) {}

  void write(View value) {
    switch (value.type()) {
    case BH_BOOL: out_ += value.bool_or(false) ? "true" : "false"; break;
    case BH_INTEGER: number(value.integer_or(0)); break;
    case BH_DOUBLE: real(value.double_or(0)); break;
    case BH_STRING: string(value.string()); break;
    case BH_BYTES: base64(value.bytes()); break;
    case BH_LIST: container('[', value.items(), ']'); break;
    case BH_MAP: container('{', value.members(), '}'); break;
    default: out_ += "null";
    }
  }

private:
  void write(const bh_member& member) {
    string(View(member.key).string());
    out_ += indent_ ? ": " : ":";
    write(member.value);
  }

  template <class Element> void container(char open, std::span<Element> elements, char close) {
    out_ += open;
    ++depth_;
    for (const Element& element : elements) {
      out_ += &element == elements.data() ? "" : ",";
      new_line();
      write(element);
    }
    --depth_;
    if (!elements.empty()) {
      new_line();
    }
    out_ += close;
  }

  void new_line() {
    if (indent_) {
      out_.append("\n").append(2 * depth_, ' ');
    }
  }

  void number(auto value, auto... format) {
    char digits[32];
    out_.append(digits, std::to_chars(digits, digits + sizeof digits, value, format...).ptr);
  }

  // Always with a fraction or an exponent, so that it reads back as a double.
  void real(double value) {
    if (!std::isfinite(value)) {
      out_ += "null";
      return;
    }
    // Written out in full, it would get other last digits than JavaScript gives it.
    if (std::abs(value) >= 0x1p53) {
      return number(value, std::chars_format::scientific);
    }
    const std::size_t start = out_.size();
    number(value);
    out_ += out_.find_first_of(".e", start) == out_.npos ? ".0" : "";
  }

  void string(std::string_view text) {
    out_ += '"';
    const char* copied = text.data();
    while (!text.empty()) {
      const char* const begin = text.data();
      const char32_t next = take_character(text).value();
      if (!needs_json_escape(next)) {
        continue;
      }
      out_.append(copied, begin);
      copied = text.data();
      escape(next);
    }
    out_.append(copied, text.data()) += '"';
  }

  void escape(char32_t code) {
    constexpr std::u32string_view named = U"\"\\\b\f\n\r\t";
    out_ += '\\';
    if (const std::size_t index = named.find(code); index != named.npos) {
      out_ += "\"\\bfnrt"[index];
      return;
    }
    out_ += 'u';
    for (int shift = 12; shift >= 0; shift -= 4) {
      out_ += "0123456789abcdef"[code >> shift & 0xF];
    }
  }

  void base64(std::string_view bytes) {
    constexpr std::string_view alphabet =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    out_ += '"';
    for (std::size_t at = 0; at < bytes.size(); at += 3) {
      const std::string_view group = bytes.substr(at, 3);
      std::uint32_t bits = 0;
      for (std::size_t index = 0; index < 3; ++index) {
        bits = bits << 8 | (index < group.size() ? static_cast<unsigned char>(group[index]) : 0U);
      }
      for (std::size_t index = 0; index < 4; ++index) {
        out_ += index <= group.size() ? alphabet[bits >> (18 - 6 * index) & 0x3F] : '=';
      }
    }
    out_ += '"';
  }

  std::string& out_;
  bool indent_;
  std::size_t depth_ = 0;
};

} // namespace

std::string write_json(View value, bool indent) {
  if (!check_all_is_text(value, "")) {
    return write_json(with_all_as_text(value), indent);
  }
  std::string json;
  JsonWriter(json, indent).write(value);
  return json;
}

} // namespace bulkhead
