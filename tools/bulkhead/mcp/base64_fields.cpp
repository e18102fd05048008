#include "base64_fields.hpp"

#include <boost/archive/iterators/binary_from_base64.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <bulkhead/cpp/result.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <vector>

namespace bulkhead::cli {
namespace {

// For one place in a value, so that references in a circle end.
constexpr std::size_t most_schemas_of_a_place = 256;

std::optional<std::string> from_base64(std::string_view text) {
  namespace iterators = boost::archive::iterators;
  using Decoder = iterators::transform_width<iterators::binary_from_base64<const char*>, 8, 6>;
  std::string digits(text);
  std::erase_if(digits, [](char letter) { return letter == '\n' || letter == '\r'; });
  digits.erase(digits.find_last_not_of('=') + 1);
  if (digits.size() % 4 == 1 || digits.find('=') != std::string::npos) {
    return std::nullopt;
  }
  const std::size_t size = digits.size() * 3 / 4;
  digits.append((4 - digits.size() % 4) % 4, 'A');
  try {
    return std::string(Decoder(digits.data()), Decoder(digits.data() + digits.size()))
        .substr(0, size);
  } catch (const iterators::dataflow_exception&) {
    return std::nullopt;
  }
}

class Base64Decoding {
public:
  explicit Base64Decoding(bh::View root) : root_(root) {}

  [[nodiscard]] bh::Value decode(bh::View value, std::vector<bh::View> schemas,
                                 const std::string& place) const {
    add_alternatives(schemas);
    if (value.is(BH_STRING)) {
      return decode_string(value, schemas, place);
    }
    if (schemas.empty() || value.size() == 0 || !(value.is(BH_LIST) || value.is(BH_MAP))) {
      return value;
    }
    bh::Value decoded = value.is(BH_LIST) ? bh::list() : bh::map();
    for (const bh::View item : value.items()) {
      const std::size_t index = decoded.size();
      decoded.push(decode(item,
                          parts(schemas,
                                [&](bh::View schema) {
                                  const bh::View first = schema["prefixItems"].at(index);
                                  return first.is_null() ? schema["items"] : first;
                                }),
                          fmt::format("{}[{}]", place, index)));
    }
    for (const bh_member& member : value.members()) {
      const std::string_view key = bh::View(member.key).string();
      decoded.add(key, decode(member.value,
                              parts(schemas,
                                    [&](bh::View schema) {
                                      const bh::View named = schema["properties"][key];
                                      return named.is_null() ? schema["additionalProperties"]
                                                             : named;
                                    }),
                              fmt::format("{}.{:.80}", place, key)));
    }
    return decoded;
  }

private:
  template <class Pick>
  static std::vector<bh::View> parts(const std::vector<bh::View>& schemas, Pick pick) {
    std::vector<bh::View> found;
    for (const bh::View schema : schemas) {
      if (const bh::View part = pick(schema); part.is(BH_MAP)) {
        found.push_back(part);
      }
    }
    return found;
  }

  // Where a plain string fits too, nobody can tell what was meant, and it stays one.
  static bh::Value decode_string(bh::View value, const std::vector<bh::View>& schemas,
                                 const std::string& place) {
    const auto is_bytes = [](bh::View schema) {
      return schema["contentEncoding"].string() == "base64";
    };
    const auto is_text = [&](bh::View schema) {
      return schema["type"].string() == "string" && !is_bytes(schema);
    };
    if (std::ranges::none_of(schemas, is_bytes) || std::ranges::any_of(schemas, is_text)) {
      return value;
    }
    const std::optional<std::string> bytes = from_base64(value.string());
    if (!bytes) {
      throw bh::Exception(BH_ERROR_ARGUMENT, place + " must be bytes in base64");
    }
    return bh::Value::from_bytes(*bytes);
  }

  [[nodiscard]] bh::View target_of(std::string_view reference) const {
    bh::View target = reference.starts_with('#') ? root_ : bh::View();
    for (std::size_t slash = reference.find('/'); slash != reference.npos;
         slash = reference.find('/')) {
      reference.remove_prefix(slash + 1);
      target = target[reference.substr(0, reference.find('/'))];
    }
    return target;
  }

  void add_alternatives(std::vector<bh::View>& schemas) const {
    for (std::size_t index = 0; index < std::min(schemas.size(), most_schemas_of_a_place);
         ++index) {
      const bh::View schema = schemas[index];
      if (const bh::View target = target_of(schema["$ref"].string()); target.is(BH_MAP)) {
        schemas.push_back(target);
      }
      for (const char* const keyword : {"anyOf", "oneOf", "allOf"}) {
        schemas.insert(schemas.end(), schema[keyword].items().begin(),
                       schema[keyword].items().end());
      }
    }
  }

  bh::View root_;
};

} // namespace

bh::Value with_base64_decoded(bh::View arguments, bh::View schema) {
  return Base64Decoding(schema).decode(arguments, {schema}, "arguments");
}

} // namespace bulkhead::cli
