// C++ types as values, and their JSON Schemas. These can be converted, in any nesting:
//
//   bool, integers, float, double, std::string    the same
//   a struct with fields (see fields.hpp)         a map
//   an enum from BH_ENUM                          the name of its value
//   std::optional<T>                              a T, or null
//   std::vector<T>, std::map<std::string, T>      a list, a map
//   bh::Bytes, bh::LentFile                       bytes, a lent file
//   bh::Value                                     anything
//
// A std::optional<Value> is empty only if its key is missing.
//
// [any thread]
#ifndef BULKHEAD_CPP_CONVERSION_HPP
#define BULKHEAD_CPP_CONVERSION_HPP

#include <concepts>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "fields.hpp"

// `BH_ENUM(Level, info, warning, error);` declares `enum class Level`, outside any class.
#define BH_ENUM(Name, ...)                                                                         \
  enum class Name { __VA_ARGS__ };                                                                 \
  [[maybe_unused]] constexpr std::string_view bh_names_of(Name) {                                  \
    return #__VA_ARGS__;                                                                           \
  }                                                                                                \
  static_assert(bh_names_of(Name()).find('=') == std::string_view::npos,                           \
                "BH_ENUM takes names only; remove each `=`")

namespace bh {

struct Bytes {
  std::string data;
};

// A Value that is a lent file. A service with one among its arguments takes files by itself.
struct LentFile : Value {
  LentFile() = default;
  LentFile(Value file) : Value(std::move(file)) {}
};

namespace detail {

template <class T>
concept HasFields = requires(T& object, Fields& fields) {
  object.fields(fields);
};

template <class T>
concept NamedEnum = requires(T value) {
  bh_names_of(value);
};

// Each that exists has `read`, `write` and `describe`.
template <class T> struct Conversion;

template <class T>
concept Convertible = requires {
  Conversion<T>::describe;
};

BH_COLD inline void describe_bounds(SchemaText& schema, const FieldOptions& options,
                                    const char* least, const char* most) {
  for (const auto& [keyword, bound] : {std::pair(least, options.least), {most, options.most}}) {
    if (bound && *bound * 0 == 0) { // JSON has no infinity
      const auto whole = *bound > -9e18 && *bound < 9e18 ? static_cast<std::int64_t>(*bound) : 0;
      schema.add(keyword,
                 static_cast<double>(whole) == *bound ? bh_integer(whole) : bh_double(*bound));
    }
  }
}

template <> struct Conversion<Value> {
  static void read(View given, Value& out, const Place&) { out = given; }
  static Value write(const Value& value) { return value; }
  static void describe(SchemaText&, const FieldOptions&) {}
};

template <std::same_as<bool> T> struct Conversion<T> {
  static void read(View given, T& out, const Place& place) {
    if (!given.is(BH_BOOL)) {
      place.reject("must be `true` or `false`");
    }
    out = given.bool_or(false);
  }
  static Value write(T value) { return value; }
  static void describe(SchemaText& schema, const FieldOptions&) { schema.add_type("boolean"); }
};

template <std::integral T>
requires(!std::same_as<T, bool>) struct Conversion<T> {
  static void read(View given, T& out, const Place& place) {
    if (!given.is(BH_INTEGER)) {
      place.reject("must be a whole number");
    }
    const std::int64_t number = given.integer_or(0);
    out = static_cast<T>(number);
    if (static_cast<std::int64_t>(out) != number || (std::is_unsigned_v<T> && number < 0)) {
      place.reject("is out of range");
    }
  }
  static Value write(T value) { return value; }
  static void describe(SchemaText& schema, FieldOptions options) {
    if (std::is_unsigned_v<T> || sizeof(T) < sizeof(std::int64_t)) {
      options.least = options.least.value_or(static_cast<double>(std::numeric_limits<T>::min()));
    }
    if (sizeof(T) < sizeof(std::int64_t)) {
      options.most = options.most.value_or(static_cast<double>(std::numeric_limits<T>::max()));
    }
    schema.add_type("integer");
    describe_bounds(schema, options, "minimum", "maximum");
  }
};

template <std::floating_point T> struct Conversion<T> {
  static void read(View given, T& out, const Place& place) {
    if (!given.is(BH_DOUBLE) && !given.is(BH_INTEGER)) {
      place.reject("must be a number");
    }
    out = static_cast<T>(given.double_or(0));
  }
  static Value write(T value) { return static_cast<double>(value); }
  static void describe(SchemaText& schema, const FieldOptions& options) {
    schema.add_type("number");
    describe_bounds(schema, options, "minimum", "maximum");
  }
};

// For a schema, bytes count as a string. So each of the two takes the other.
inline std::string_view text_in(View given, const Place& place) {
  if (!given.is(BH_STRING) && !given.is(BH_BYTES)) {
    place.reject("must be a string");
  }
  return given.string_or(given.bytes());
}

template <std::same_as<std::string> T> struct Conversion<T> {
  static void read(View given, T& out, const Place& place) { out = text_in(given, place); }
  static Value write(const T& value) { return value; }
  static void describe(SchemaText& schema, const FieldOptions& options) {
    schema.add_type("string");
    describe_bounds(schema, options, "minLength", "maxLength");
  }
};

template <std::same_as<Bytes> T> struct Conversion<T> {
  static void read(View given, T& out, const Place& place) { out.data = text_in(given, place); }
  static Value write(const T& value) { return Value::from_bytes(value.data); }
  static void describe(SchemaText& schema, const FieldOptions& options) {
    Conversion<decltype(T::data)>::describe(schema, options);
    schema.add_json("contentEncoding", R"("base64")"); // in JSON, as `bulkhead mcp` has it
  }
};

template <std::same_as<LentFile> T> struct Conversion<T> {
  static void read(View given, T& out, const Place& place) {
    if (given.file() == nullptr) {
      place.reject("must be a lent file");
    }
    out = Value(given);
  }
  static Value write(const T& value) { return value; }
  static void describe(SchemaText& schema, const FieldOptions&) {
    schema.add_type("file");
    schema.has_file = true;
  }
};

template <NamedEnum T> struct Conversion<T> {
  static void read(View given, T& out, const Place& place) {
    std::string_view names = bh_names_of(T());
    for (int index = 0; !names.empty(); ++index) {
      if (take_name(names) == given.string()) {
        out = static_cast<T>(index);
        return;
      }
    }
    place.reject(std::string("must be one of ").append(bh_names_of(T())));
  }
  static Value write(T value) {
    std::string_view names = bh_names_of(value);
    for (int index = 0; index < static_cast<int>(value); ++index) {
      take_name(names);
    }
    return take_name(names);
  }
  static void describe(SchemaText& schema, const FieldOptions&) {
    Value words;
    for (std::string_view names = bh_names_of(T()); !names.empty();) {
      words.push(take_name(names));
    }
    schema.add("enum", schema.allows_null() ? words.push(nullptr) : words);
  }
};

template <Convertible T> struct Conversion<std::optional<T>> {
  static void read(View given, std::optional<T>& out, const Place& place) {
    if (given.is_null() && !std::is_same_v<T, Value>) {
      out.reset();
    } else {
      Conversion<T>::read(given, out.emplace(), place);
    }
  }
  static Value write(const std::optional<T>& value) {
    return value ? Conversion<T>::write(*value) : Value();
  }
  static void describe(SchemaText& schema, const FieldOptions& options) {
    schema.allow_null();
    Conversion<T>::describe(schema, options);
  }
};

template <Convertible T> struct Conversion<std::vector<T>> {
  static void read(View given, std::vector<T>& out, const Place& place) {
    if (!given.is(BH_LIST)) {
      place.reject("must be a list");
    }
    out.clear();
    for (const View each : given.items()) {
      T item{};
      Conversion<T>::read(each, item, place.item(out.size()));
      out.push_back(std::move(item));
    }
  }
  static Value write(const std::vector<T>& items) {
    Value made{View(bh_list(nullptr, 0))};
    for (const T& item : items) {
      made.push(Conversion<T>::write(item));
    }
    return made;
  }
  static void describe(SchemaText& schema, const FieldOptions& options) {
    schema.add_type("array");
    describe_bounds(schema, options, "minItems", "maxItems");
    schema.open("items");
    Conversion<T>::describe(schema, {});
    schema.close();
  }
};

template <Convertible T, class Order> struct Conversion<std::map<std::string, T, Order>> {
  static void read(View given, std::map<std::string, T, Order>& out, const Place& place) {
    if (!given.is(BH_MAP)) {
      place.reject("must be a map");
    }
    out.clear();
    for (const bh_member& member : given.members()) {
      const std::string_view key = View(member.key).string();
      if (const auto [entry, is_first] = out.try_emplace(std::string(key)); is_first) {
        Conversion<T>::read(member.value, entry->second, place.member(key));
      }
    }
  }
  static Value write(const std::map<std::string, T, Order>& members) {
    Value made{View(bh_map(nullptr, 0))};
    for (const auto& [key, member] : members) {
      made.add(key, Conversion<T>::write(member));
    }
    return made;
  }
  static void describe(SchemaText& schema, const FieldOptions& options) {
    schema.add_type("object");
    describe_bounds(schema, options, "minProperties", "maxProperties");
    schema.open("additionalProperties");
    Conversion<T>::describe(schema, {});
    schema.close();
  }
};

template <HasFields T> struct Conversion<T> {
  static void read(View given, T& out, const Place& place) {
    FieldReader reader(given, place);
    out.fields(reader);
  }
  static Value write(const T& value) {
    FieldWriter writer;
    const_cast<T&>(value).fields(writer); // which only reads
    return std::move(writer.map);
  }

  // Inside itself a struct is described as any map.
  static void describe(SchemaText& schema, const FieldOptions&) {
    schema.add_type("object");
    const SchemaText::Enclosing self{BH_FUNCTION_NAME, schema.enclosing};
    for (const SchemaText::Enclosing* each = self.outer; each != nullptr; each = each->outer) {
      if (each->type == self.type) {
        return;
      }
    }
    schema.enclosing = &self;
    FieldDescriber describer(schema);
    T usual{};
    usual.fields(describer);
    describer.finish();
    schema.enclosing = self.outer;
  }
};

// Is true, or says what to write.
template <class T> constexpr bool must_be_convertible() {
  static_assert(Convertible<T>,
                "Bulkhead cannot convert this type. Give a struct BH_FIELDS(...), declare an enum "
                "with BH_ENUM, or use bool, a number, std::string, std::optional, std::vector, "
                "std::map<std::string, T>, bh::Bytes, bh::LentFile or bh::Value");
  return Convertible<T>;
}

template <class T> inline constexpr bool is_optional = false;
template <class T> inline constexpr bool is_optional<std::optional<T>> = true;

template <class T> constexpr decltype(Shape::is_empty) is_empty_of() {
  if constexpr (is_optional<T>) {
    return [](const void* field) { return !static_cast<const T*>(field)->has_value(); };
  } else {
    return nullptr;
  }
}

template <class T> constexpr Shape shape_of() {
  static_cast<void>(must_be_convertible<T>());
  if constexpr (Convertible<T>) {
    return {[](View given, void* field, const Place& place) {
              Conversion<T>::read(given, *static_cast<T*>(field), place);
            },
            [](const void* field) { return Conversion<T>::write(*static_cast<const T*>(field)); },
            [](SchemaText& schema, const FieldOptions& options) {
              Conversion<T>::describe(schema, options);
            },
            is_empty_of<T>()};
  } else {
    return {};
  }
}

// `name` begins the place in an error.
template <class T> T read_as(View given, bh_status status, std::string_view name) {
  T made{};
  shape_of<T>().read(given, &made, {status, name});
  return made;
}

} // namespace detail

// It also takes whatever else makes a Value, such as a string literal.
template <class T> Value to_value(const T& given) {
  if constexpr (!detail::Convertible<T> && std::is_constructible_v<Value, const T&>) {
    return Value(given);
  } else {
    return detail::shape_of<T>().write(&given);
  }
}

// Throws BH_ERROR_ARGUMENT, with the place, for a wrong type, a missing field or one that is out of
// bounds. It passes over keys that a struct lacks.
template <class T> T from_value(View given) {
  return detail::read_as<T>(given, BH_ERROR_ARGUMENT, "the value");
}

// The text of a JSON Schema that allows keys which a struct lacks.
template <class T> std::string schema_of() {
  detail::SchemaText schema;
  detail::shape_of<T>().describe(schema, {});
  return schema.finish();
}

} // namespace bh

#endif
