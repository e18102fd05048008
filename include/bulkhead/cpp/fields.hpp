// A struct lists its fields once. Its conversion to and from a Value, and its JSON Schema, follow:
//
//   struct Note {
//     std::string text;
//     std::optional<std::string> tag;
//     BH_FIELDS(text, tag)
//   };
//
// BH_FIELDS makes each field required, unless it is a std::optional. To give defaults, bounds or
// descriptions, write the function that the macro stands for:
//
//   struct Config {
//     std::uint32_t port = 8080;
//     void fields(bh::Fields& field) {
//       field.optional("port", port, {.about = "Where it listens.", .most = 65535});
//     }
//   };
//
// conversion.hpp has the types that a field may have. [any thread]
#ifndef BULKHEAD_CPP_FIELDS_HPP
#define BULKHEAD_CPP_FIELDS_HPP

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "schema_text.hpp"
#include "value.hpp"

#define BH_FIELDS(...)                                                                             \
  void fields(::bh::Fields& bh_fields) {                                                           \
    bh_fields.all(#__VA_ARGS__, __VA_ARGS__);                                                      \
  }

namespace bh {

// What a schema says of a field beside its type.
struct FieldOptions {
  const char* about = nullptr;

  // Bounds on a number, or on the size of a string, a list or a map.
  std::optional<double> least{};
  std::optional<double> most{};

  // The text of a JSON Schema, which takes the place of the one that the type and bounds give. The
  // runtime checks arguments and configs against it, and `from_value` does not.
  const char* schema = nullptr;
};

namespace detail {

// Where a value stands, such as `arguments.notes[2].text`.
struct Place {
  bh_status status;
  std::string_view key; // empty for an item
  const Place* outer = nullptr;
  std::size_t index = 0;

  [[nodiscard]] Place member(std::string_view name) const { return {status, name, this}; }
  [[nodiscard]] Place item(std::size_t number) const { return {status, {}, this, number}; }

  [[noreturn]] BH_COLD void reject(std::string_view complaint) const {
    throw Exception(status, text().append(" ").append(complaint));
  }

private:
  [[nodiscard]] BH_COLD std::string text() const {
    if (outer == nullptr) {
      return std::string(key);
    }
    return key.empty() ? outer->text().append("[").append(std::to_string(index)).append("]")
                       : outer->text().append(".").append(key);
  }
};

// All that is done with a field of one type. So Fields needs no template of its own for each.
struct Shape {
  void (*read)(View given, void* field, const Place& place);
  Value (*write)(const void* field);
  void (*describe)(SchemaText& schema, const FieldOptions& options);
  bool (*is_empty)(const void* field); // null unless it is a std::optional
};

template <class T> constexpr Shape shape_of();

// Takes the first name off a list such as "text, tag".
constexpr std::string_view take_name(std::string_view& names) {
  const std::string_view name = names.substr(0, names.find_first_of(", "));
  const std::size_t next = names.find_first_not_of(", ", name.size());
  names.remove_prefix(next == std::string_view::npos ? names.size() : next);
  return name;
}

} // namespace detail

// What a struct's `fields` lists its fields to. That function does nothing else, since it is called
// to read, to write and to describe.
class Fields {
public:
  template <class T>
  void required(std::string_view name, T& member, const FieldOptions& options = {}) {
    visit({name, &member, detail::shape_of<T>(), options, false});
  }

  // If it is left out, it keeps the value that the struct gives it. The schema has that default.
  template <class T>
  void optional(std::string_view name, T& member, const FieldOptions& options = {}) {
    visit({name, &member, detail::shape_of<T>(), options, true});
  }

  // For BH_FIELDS.
  template <class... Types> void all(std::string_view names, Types&... members) {
    (required(detail::take_name(names), members), ...);
  }

protected:
  struct Field {
    std::string_view name;
    void* member;
    detail::Shape shape;
    const FieldOptions& options;
    bool has_default;

    [[nodiscard]] bool is_required() const { return !has_default && shape.is_empty == nullptr; }
  };

  ~Fields() = default;
  virtual void visit(const Field& field) = 0;
};

namespace detail {

// It passes over keys that it does not know, so that a reply can grow.
class FieldReader final : public Fields {
public:
  FieldReader(View map, const Place& place) : map_(map), place_(place) {
    if (!map.is(BH_MAP) && !(map.is_null() && place.outer == nullptr)) {
      place.reject("must be a map");
    }
  }

private:
  void visit(const Field& field) override {
    if (const bh_value* const given = map_.find(field.name)) {
      const Place place = place_.member(field.name);
      field.shape.read(given, field.member, place);
      if (field.options.least || field.options.most) {
        check_bounds(given, field.options, place);
      }
    } else if (field.is_required()) {
      place_.member(field.name).reject("is missing");
    }
  }

  BH_NOT_INLINED static void check_bounds(View given, const FieldOptions& options,
                                          const Place& place) {
    double measure = given.double_or(static_cast<double>(given.size()));
    for (const char letter : given.string()) {
      measure -= (letter & 0xC0) == 0x80 ? 1 : 0; // a schema counts characters
    }
    if (!given.is_null() &&
        (measure < options.least.value_or(measure) || measure > options.most.value_or(measure))) {
      place.reject("is out of its bounds");
    }
  }

  View map_;
  const Place& place_;
};

// An empty std::optional is left out. With a default that could mean another value, so it is null.
class FieldWriter final : public Fields {
public:
  Value map{View(bh_map(nullptr, 0))};

private:
  void visit(const Field& field) override {
    if (field.has_default || field.is_required() || !field.shape.is_empty(field.member)) {
      map.add(field.name, field.shape.write(field.member));
    }
  }
};

class FieldDescriber final : public Fields {
public:
  BH_COLD explicit FieldDescriber(SchemaText& schema) : schema_(schema) {
    schema_.open("properties");
  }

  BH_COLD void finish() {
    schema_.close();
    if (required_.size() != 0) {
      schema_.add("required", required_);
    }
    if (schema_.refuses_unknown_keys) {
      schema_.add_json("additionalProperties", "false");
    }
  }

private:
  BH_COLD void visit(const Field& field) override {
    schema_.open(field.name);
    if (field.options.schema != nullptr) {
      SchemaText replaced;
      replaced.enclosing = schema_.enclosing;
      field.shape.describe(replaced, {});
      schema_.has_file = schema_.has_file || replaced.has_file;
      schema_.add_keywords_of(field.options.schema);
    } else {
      field.shape.describe(schema_, field.options);
    }
    if (const Value usual = default_of(field); !usual.is_null()) {
      schema_.add("default", usual);
    }
    if (field.options.about != nullptr) {
      schema_.add("description", bh_string(field.options.about));
    }
    schema_.close();
    if (field.is_required()) {
      required_.push(field.name);
    }
  }

  // Null if it has none that JSON can hold, as for bytes or for SIZE_MAX.
  static Value default_of(const Field& field) try {
    Value usual = field.has_default ? field.shape.write(field.member) : Value();
    return usual.is(BH_BYTES) || usual.double_or(0) * 0 != 0 ? Value() : usual;
  } catch (const Exception&) {
    return {};
  }

  SchemaText& schema_;
  Value required_;
};

} // namespace detail
} // namespace bh

#endif
