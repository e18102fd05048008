#include "control/shown_value.hpp"

#include "value/packed.hpp"

namespace bulkhead::control {
namespace {

constexpr std::size_t largest_shown_value = std::size_t{16} * 1024;

// It is measured as deep as it will lie in an item.
bool is_small_enough_to_show(View value) {
  const Result<std::size_t> size = measure_value(bh_list(value.raw(), 1));
  return size && *size <= largest_shown_value;
}

} // namespace

Value with_files_as_text(View value) {
  if (value.file() != nullptr) {
    return "[lent file]";
  }
  Value copy = value.is(BH_LIST) ? bh::list() : value.is(BH_MAP) ? bh::map() : Value(value);
  for (const View item : value.items()) {
    copy.push(with_files_as_text(item));
  }
  for (const bh_member& member : value.members()) {
    copy.add(View(member.key).string(), with_files_as_text(member.value));
  }
  return copy;
}

Value copy_if_small(View value) {
  if (const Result<std::size_t> files = count_lent_files(value); files && *files != 0) {
    return copy_if_small(with_files_as_text(value));
  }
  return is_small_enough_to_show(value) ? Value(value) : Value("[too large to show]");
}

Value shown_value(const Log& log, View value, std::string_view author) {
  return log.redact_value(copy_if_small(value), author);
}

} // namespace bulkhead::control
