#include "value/stray_bytes.hpp"

#include <fmt/format.h>

#include <optional>
#include <set>
#include <string>

#include "text/printable.hpp"
#include "text/unicode.hpp"

namespace bulkhead {
namespace {

// Such as ".files[2] is a string". Nothing if all is text.
std::optional<std::string> find_stray_bytes(View value) {
  if (!is_wtf8(value.string())) {
    return " is a string";
  }
  for (std::size_t index = 0; index < value.items().size(); ++index) {
    if (const std::optional<std::string> below = find_stray_bytes(value.at(index))) {
      return fmt::format("[{}]{}", index, *below);
    }
  }
  for (const bh_member& member : value.members()) {
    const std::string_view key = View(member.key).string();
    if (!is_wtf8(key)) {
      return " has a key";
    }
    if (const std::optional<std::string> below = find_stray_bytes(member.value)) {
      return "." + printable_line(cut_to_bytes(key, 80)) + *below;
    }
  }
  return std::nullopt;
}

Value escaped_copy(View value) {
  if (value.size() == 0 || value.type() < BH_STRING || value.is(BH_BYTES)) {
    return value;
  }
  if (value.is(BH_STRING)) {
    return with_stray_bytes_escaped(value.string());
  }
  Value copy;
  for (const View item : value.items()) {
    copy.push(escaped_copy(item));
  }
  std::set<std::string> taken;
  for (const bh_member& member : value.members()) {
    taken.emplace(View(member.key).string());
  }
  std::size_t number = 1;
  for (const bh_member& member : value.members()) {
    const std::string_view given = View(member.key).string();
    const std::string escaped = with_stray_bytes_escaped(given);
    std::string key = escaped;
    while (escaped != given && !taken.insert(key).second) {
      key = fmt::format("{} ({})", escaped, ++number);
    }
    copy.add(key, escaped_copy(member.value));
  }
  return copy;
}

} // namespace

Result<void> check_all_is_text(View value, std::string_view name) {
  if (const std::optional<std::string> place = find_stray_bytes(value)) {
    return Error{BH_ERROR_CORRUPT, fmt::format("{}{} that is not UTF-8", name, *place),
                 "pass such data as bytes"};
  }
  return {};
}

Value with_all_as_text(Value value) {
  return find_stray_bytes(value) ? escaped_copy(value) : std::move(value);
}

} // namespace bulkhead
