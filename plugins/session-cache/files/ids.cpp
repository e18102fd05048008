#include "session-cache/files/ids.hpp"

#include <fmt/format.h>

#include <charconv>
#include <optional>

#include "text/unicode.hpp"

namespace bulkhead::sessions {
namespace {

// Without branches, which random ids would defeat.
constexpr bool stands_for_itself(char32_t unit) {
  return static_cast<bool>(static_cast<int>((unit | 0x20U) - 'a' < 26) |
                           static_cast<int>(unit - '0' < 10) | static_cast<int>(unit == '-') |
                           static_cast<int>(unit == '_') | static_cast<int>(unit == '.'));
}

bool needs_no_escape(std::string_view text) {
  bool plain = !text.starts_with('.');
  for (const char letter : text) {
    plain &= stands_for_itself(static_cast<unsigned char>(letter));
  }
  return plain;
}

std::optional<char16_t> unit_in_hex(std::string_view text) {
  std::uint16_t unit = 0;
  if (text.size() < 4 ||
      std::from_chars(text.data(), text.data() + 4, unit, 16).ptr != text.data() + 4) {
    return std::nullopt;
  }
  return unit;
}

std::string stored_form_of(std::u16string_view units) {
  std::string stored;
  for (const char16_t unit : units) {
    if (stands_for_itself(unit) && (unit != '.' || !stored.empty())) {
      stored += static_cast<char>(unit);
    } else {
      stored += fmt::format("~{:04X}", static_cast<unsigned>(unit));
    }
  }
  return stored;
}

// A name with a space is a file manager's copy, as "a1 (1).json" is.
bool could_be_unescaped_name(std::string_view stem) {
  return !stem.empty() && !stem.starts_with('.') &&
         stem.find_first_of(std::string_view(" /\\\0", 4)) == std::string_view::npos &&
         is_wtf8(stem) && !is_id(stem) && is_id(stored_id(stem));
}

std::string_view stem_of_record(std::string_view name) {
  const std::string_view stem = name.substr(0, name.size() - record_suffix.size());
  return name.ends_with(record_suffix) && stem != placeholder_id ? stem : std::string_view();
}

} // namespace

std::string stored_id(std::string_view id) {
  return needs_no_escape(id) ? std::string(id) : stored_form_of(to_utf16(id));
}

std::string shown_id(std::string_view stored) {
  if (stored.find('~') == std::string_view::npos) {
    return std::string(stored);
  }
  std::u16string units;
  while (!stored.empty()) {
    const auto escaped = stored.front() == '~' ? unit_in_hex(stored.substr(1)) : std::nullopt;
    units += escaped.value_or(static_cast<unsigned char>(stored.front()));
    stored.remove_prefix(escaped ? 5 : 1);
  }
  return from_utf16(units);
}

bool is_id(std::string_view text) {
  return !text.empty() && text.size() <= max_id_size &&
         (needs_no_escape(text) || stored_id(shown_id(text)) == text);
}

std::string stored_id_of_json_key(std::string_view key) {
  if (needs_no_escape(key)) {
    return std::string(key);
  }
  constexpr std::string_view letters = R"("\/bfnrt)";
  constexpr std::string_view meanings = "\"\\/\b\f\n\r\t";
  std::u16string units;
  while (is_wtf8(key)) {
    const std::size_t escape = key.find('\\');
    units += to_utf16(key.substr(0, escape));
    if (escape == std::string_view::npos) {
      return stored_form_of(units);
    }
    key.remove_prefix(escape + 1);
    const auto unit = key.starts_with('u') ? unit_in_hex(key.substr(1)) : std::nullopt;
    const std::size_t letter = key.empty() ? letters.npos : letters.find(key.front());
    if (!unit && letter == letters.npos) {
      break;
    }
    units += unit ? *unit : static_cast<char16_t>(meanings[letter]);
    key.remove_prefix(unit ? 5 : 1);
  }
  return "";
}

std::string stored_id_of_session(std::string_view name) {
  std::string stored(name);
  if (name == "~002E~002E") {
    stored = stored_id("..");
  } else if (name.starts_with('.')) {
    stored.replace(0, 1, "~002E");
  }
  return is_id(stored) ? stored : "";
}

std::string record_id(std::string_view name) {
  const std::string_view stem = stem_of_record(name);
  if (is_id(stem)) {
    return std::string(stem);
  }
  return could_be_unescaped_name(stem) ? stored_id(stem) : "";
}

bool is_record_name(std::string_view name) {
  const std::string_view stem = stem_of_record(name);
  return is_id(stem) || could_be_unescaped_name(stem);
}

std::string present_record_path(JobFiles& disk, std::string_view directory, std::string_view id) {
  std::string usual = record_path(directory, id);
  if (id.find('~') == std::string_view::npos) {
    return usual;
  }
  const std::string shown = shown_id(id);
  std::string other = record_path(directory, shown);
  const bool only_other = could_be_unescaped_name(shown) &&
                          disk.stat(usual, BH_STAT_NO_FOLLOW).status() == BH_ERROR_NOT_FOUND &&
                          disk.stat(other, BH_STAT_NO_FOLLOW);
  return only_other ? other : usual;
}

} // namespace bulkhead::sessions
