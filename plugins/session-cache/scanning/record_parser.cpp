#include "session-cache/scanning/record_parser.hpp"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "session-cache/memory/summary.hpp"

namespace bulkhead::sessions {
namespace {

static_assert(record_padding >= simdjson::SIMDJSON_PADDING);

std::size_t list_position(const std::string& step) {
  std::size_t position = SIZE_MAX;
  const char* const end = step.data() + step.size();
  return std::from_chars(step.data(), end, position).ptr == end ? position : SIZE_MAX;
}

// The scalar at `pointer`. Null if there is none, or a list or map is there.
View scalar_at(View node, const Pointer& pointer) {
  for (const std::string& step : pointer) {
    node = node.is(BH_LIST) ? node.at(list_position(step)) : node[step];
  }
  return node.is(BH_LIST) || node.is(BH_MAP) ? View() : node;
}

std::optional<simdjson::dom::element> element_at(simdjson::dom::element node,
                                                 const Pointer& pointer) {
  for (const std::string& step : pointer) {
    auto child = node.is_array() ? node.at(list_position(step)) : node.at_key(step);
    if (std::move(child).get(node) != simdjson::SUCCESS) {
      return std::nullopt;
    }
  }
  return node;
}

View scalar_at(simdjson::dom::element root, const Pointer& pointer) {
  const std::optional<simdjson::dom::element> found = element_at(root, pointer);
  if (!found) {
    return {};
  }
  const simdjson::dom::element node = *found;
  using Type = simdjson::dom::element_type;
  switch (node.type()) {
  case Type::BOOL: return bh_bool(node.get_bool().value_unsafe() ? 1 : 0);
  case Type::INT64: return bh_integer(node.get_int64().value_unsafe());
  case Type::DOUBLE: return bh_double(node.get_double().value_unsafe());
  case Type::STRING: {
    const std::string_view text = node.get_string().value_unsafe();
    return bh_sized_string(text.data(), text.size());
  }
  default: return {};
  }
}

std::size_t nesting_of(View value) {
  std::size_t deepest = 0;
  for (const View item : value.items()) {
    deepest = std::max(deepest, nesting_of(item));
  }
  for (const bh_member& member : value.members()) {
    deepest = std::max(deepest, nesting_of(member.value));
  }
  return deepest + 1;
}

std::optional<std::int64_t> integer_part_of(View scalar) {
  if (scalar.is(BH_DOUBLE)) {
    return static_cast<std::int64_t>(std::clamp(scalar.double_or(0), -9e18, 9e18));
  }
  return scalar.is(BH_INTEGER) ? std::optional(scalar.integer_or(0)) : std::nullopt;
}

// JSON has one kind of number, so `7.0` is the stamp 7.
std::optional<std::int64_t> whole_number_of(View scalar) {
  const bool has_fraction =
      scalar.is(BH_DOUBLE) && std::trunc(scalar.double_or(0)) != scalar.double_or(0);
  return has_fraction ? std::nullopt : integer_part_of(scalar);
}

} // namespace

struct RecordParser::Simdjson {
  simdjson::dom::parser parser;
};

RecordParser::RecordParser(bh::Context context, const Settings& settings)
    : context_(context), settings_(settings) {
  release_buffers();
}

void RecordParser::release_buffers() {
  simdjson_ = std::make_unique<Simdjson>();
  if (simdjson_->parser.allocate(0, max_record_depth) != simdjson::SUCCESS) {
    throw std::bad_alloc();
  }
}

RecordParser::~RecordParser() = default;

Reading RecordParser::summarise(std::string_view padded_json) {
  simdjson::dom::element root;
  const auto needs_64_bits = [&](const Field& field) {
    const std::optional<simdjson::dom::element> found = element_at(root, field.pointer);
    return found && found->type() == simdjson::dom::element_type::UINT64;
  };
  switch (simdjson_->parser.parse(padded_json.data(), padded_json.size(), false).get(root)) {
  case simdjson::SUCCESS:
    return std::ranges::any_of(settings_.fields, needs_64_bits) ? summarise_slowly(padded_json)
                                                                : summarise_tree(root);
  case simdjson::DEPTH_ERROR: return too_deep();
  default: return summarise_slowly(padded_json);
  }
}

Reading RecordParser::summarise_unpadded(std::string& json) {
  json.append(record_padding, ' ');
  const Reading reading = summarise({json.data(), json.size() - record_padding});
  json.resize(json.size() - record_padding);
  return reading;
}

// simdjson refuses some of what JavaScript writes, and takes integers that no value holds. So the
// runtime's reader decides.
Reading RecordParser::summarise_slowly(std::string_view json) {
  const Result<Value> root = context_.from_json(json);
  if (!root) {
    const bool corrupt = root.status() == BH_ERROR_CORRUPT;
    return refuse(corrupt ? Validity::corrupt : Validity::unreadable, root.error().reason);
  }
  return nesting_of(*root) > max_record_depth ? too_deep() : summarise_tree(View(*root));
}

template <class Root> Reading RecordParser::summarise_tree(const Root& root) {
  if (settings_.stamp) {
    const std::optional<std::int64_t> stamp = whole_number_of(scalar_at(root, *settings_.stamp));
    if (!stamp) {
      return refuse(Validity::corrupt, "it has no version stamp");
    }
    if (std::ranges::count(settings_.stamps, *stamp) == 0) {
      return refuse(Validity::unsupported, fmt::format("version stamp {} is not accepted", *stamp));
    }
  }
  text_.clear();
  std::int64_t latest = no_time;
  for (const Field& field : settings_.fields) {
    const View scalar = scalar_at(root, field.pointer);
    const auto time = field.orders ? integer_part_of(scalar) : std::nullopt;
    if (field.required && (field.orders ? !time : scalar.is_null())) {
      return refuse(Validity::corrupt, fmt::format("it has no valid {}", field.name));
    }
    latest = std::max(latest, time.value_or(no_time));
    pack_field(scalar, text_);
  }
  return {.validity = Validity::loaded, .time = latest, .text = text_};
}

Reading RecordParser::too_large() {
  return refuse(Validity::unreadable,
                fmt::format("it is larger than max_record_bytes ({})", settings_.max_record_bytes));
}

Reading RecordParser::too_deep() {
  return refuse(Validity::unreadable, fmt::format("it is nested over {} deep", max_record_depth));
}

Reading RecordParser::refuse(Validity validity, std::string reason) {
  text_ = std::move(reason);
  return {.validity = validity, .text = text_};
}

} // namespace bulkhead::sessions
