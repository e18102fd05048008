// Values in C++. A View reads one; a Value owns one.
//
//   bh::Value person = bh::map({{"name", "Ada"}, {"tags", bh::list({1, 2.5, nullptr})}});
//   std::string_view name = person["name"].string_or("nobody");
#ifndef BULKHEAD_CPP_VALUE_HPP
#define BULKHEAD_CPP_VALUE_HPP

#include <atomic>
#include <bit>
#include <concepts>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <new>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "../value.h"
#include "result.hpp"

// GCC takes a span that a temporary View returns for a span into that View, and warns.
#if __has_cpp_attribute(gnu::no_dangling)
#define BH_OUTLIVES_THE_VIEW [[gnu::no_dangling]]
#else
#define BH_OUTLIVES_THE_VIEW
#endif

namespace bh {

// Borrows the contents of a value. A member or item that is not there reads as null.
class View {
public:
  View() = default;
  View(const bh_value& raw) : raw_(raw) {}
  View(const bh_value* raw) : raw_(raw != nullptr ? *raw : bh_value{}) {}

  [[nodiscard]] const bh_value* raw() const noexcept { return &raw_; }
  [[nodiscard]] bh_type type() const noexcept { return raw_.type; }
  [[nodiscard]] bool is(bh_type type) const noexcept { return raw_.type == type; }
  [[nodiscard]] bool is_null() const noexcept { return is(BH_NULL); }
  [[nodiscard]] std::size_t size() const noexcept { return raw_.size; }

  [[nodiscard]] bool bool_or(bool otherwise) const noexcept {
    return is(BH_BOOL) ? raw_.as.integer != 0 : otherwise;
  }
  [[nodiscard]] std::int64_t integer_or(std::int64_t otherwise) const noexcept {
    return bh_integer_or(&raw_, otherwise);
  }
  [[nodiscard]] double double_or(double otherwise) const noexcept {
    return bh_double_or(&raw_, otherwise);
  }
  [[nodiscard]] std::string_view string_or(std::string_view otherwise) const noexcept {
    return is(BH_STRING) ? std::string_view(raw_.as.string, raw_.size) : otherwise;
  }

  // Each is empty for a value of another type.
  [[nodiscard]] std::string_view string() const noexcept { return string_or(""); }
  [[nodiscard]] std::string_view bytes() const noexcept {
    return is(BH_BYTES) ? std::string_view(raw_.as.string, raw_.size) : "";
  }
  BH_OUTLIVES_THE_VIEW [[nodiscard]] std::span<const bh_value> items() const noexcept {
    return is(BH_LIST) ? std::span(raw_.as.items, raw_.size) : std::span<const bh_value>();
  }
  BH_OUTLIVES_THE_VIEW [[nodiscard]] std::span<const bh_member> members() const noexcept {
    return is(BH_MAP) ? std::span(raw_.as.members, raw_.size) : std::span<const bh_member>();
  }

  [[nodiscard]] const bh_lent_file* file() const noexcept { return bh_file_or_null(&raw_); }

  // Null if the key is absent, which tells that from a member that is null.
  [[nodiscard]] const bh_value* find(std::string_view key) const noexcept {
    for (const bh_member& member : members()) {
      if (View(member.key).string() == key) {
        return &member.value;
      }
    }
    return nullptr;
  }
  View operator[](std::string_view key) const noexcept { return find(key); }
  [[nodiscard]] View at(std::size_t index) const noexcept {
    return index < items().size() ? View(items()[index]) : View();
  }

  // Deep. The order of a map's members does not count. Maps in the same order take linear time, and
  // others n log n.
  friend bool operator==(const View& left, const View& right) noexcept {
    if (left.type() != right.type() || left.size() != right.size()) {
      return false;
    }
    for (std::size_t index = 0; index < left.items().size(); ++index) {
      if (left.at(index) != right.at(index)) {
        return false;
      }
    }
    return same_members(left.members(), right.members()) &&
           left.bool_or(false) == right.bool_or(false) &&
           left.integer_or(0) == right.integer_or(0) &&
           std::bit_cast<std::uint64_t>(left.double_or(0)) ==
               std::bit_cast<std::uint64_t>(right.double_or(0)) &&
           left.string() == right.string() && left.bytes() == right.bytes() &&
           left.file() == right.file();
  }

private:
  friend class Value;
  using Members = std::span<const bh_member>;

  static std::string_view key_of(const bh_member& member) noexcept {
    return View(member.key).string();
  }

  // Both have the same size.
  static bool same_members(Members left, Members right) noexcept {
    for (std::size_t index = 0; index < left.size(); ++index) {
      if (key_of(left[index]) != key_of(right[index])) {
        return same_in_any_order(left.subspan(index), right.subspan(index));
      }
      if (View(left[index].value) != View(right[index].value)) {
        return false;
      }
    }
    return true;
  }

  static bool same_in_any_order(Members left, Members right) noexcept {
    const bh_member** const lefts = sorted(left);
    const bh_member** const rights = sorted(right);
    bool same = true;
    for (std::size_t index = 0; same && index < left.size(); ++index) {
      if (lefts != nullptr && rights != nullptr) {
        same = key_of(*lefts[index]) == key_of(*rights[index]) &&
               View(lefts[index]->value) == View(rights[index]->value);
      } else { // without memory, searching for each key is slow but right
        const bh_value* other = View(bh_map(right.data(), right.size())).find(key_of(left[index]));
        same = other != nullptr && View(left[index].value) == View(other);
      }
    }
    delete[] lefts;
    delete[] rights;
    return same;
  }

  // A new array in the order of the keys, or null. qsort spares every includer <algorithm>.
  static const bh_member** sorted(Members members) noexcept {
    auto** const array = new (std::nothrow) const bh_member*[members.size()];
    if (array == nullptr) {
      return nullptr;
    }
    for (std::size_t index = 0; index < members.size(); ++index) {
      array[index] = &members[index];
    }
    std::qsort(array, members.size(), sizeof(void*), [](const void* one, const void* other) {
      const bh_member* const first = *static_cast<const bh_member* const*>(one);
      const bh_member* const second = *static_cast<const bh_member* const*>(other);
      const int order = key_of(*first).compare(key_of(*second));
      return order != 0 ? order
                        : static_cast<int>(first > second) - static_cast<int>(first < second);
    });
    return array;
  }

  bh_value raw_{};
};

template <class Element> class OwnedSpan;

// Owns a value. Its strings end in NUL. It keeps open the files in it that were lent to its owner.
class Value : public View {
public:
  Value() = default;
  Value(std::nullptr_t) {}
  template <std::same_as<bool> Bool> Value(Bool truth) : View(bh_bool(truth ? 1 : 0)) {}
  // Throws BH_ERROR_TOO_LARGE for one that an int64_t cannot hold.
  template <std::integral Integer>
  requires(!std::same_as<Integer, bool>) Value(Integer integer)
      : View(bh_integer(exact(integer))) {}
  Value(double real) : View(bh_double(real)) {}
  Value(std::string_view string) : View(copy_text(BH_STRING, string)) {}
  Value(const std::string& string) : Value(std::string_view(string)) {}
  Value(const char* string)
      : Value(string != nullptr ? Value(std::string_view(string)) : Value()) {}
  template <class T>
  Value(const std::optional<T>& maybe) : Value(maybe ? Value(*maybe) : Value()) {}

  // Copies deeply.
  BH_NOT_INLINED Value(const View& view) : Value() {
    if (view.is(BH_STRING) || view.is(BH_BYTES)) {
      raw_ = copy_text(view.type(), {view.raw_.as.string, view.size()});
    } else if (view.is(BH_LIST) || view.is(BH_MAP)) {
      raw_ = bh_typed(view.type(), 0);
    } else if (view.file() != nullptr) {
      raw_ = bh_lend(share(*view.file()));
    } else {
      raw_ = view.raw_;
    }
    for (const View item : view.items()) {
      push(item);
    }
    for (const bh_member& member : view.members()) {
      add(View(member.key).string(), View(member.value));
    }
  }
  Value(const Value& other) : Value(static_cast<const View&>(other)) {}
  Value(Value&& other) noexcept : View(std::exchange(other.raw_, {})) {}
  Value& operator=(Value other) noexcept {
    std::swap(raw_, other.raw_);
    return *this;
  }
  ~Value() { dispose(raw_); }

  static Value from_bytes(std::string_view bytes) {
    Value value;
    value.raw_ = copy_text(BH_BYTES, bytes);
    return value;
  }

  // A part of a temporary Value is a copy, not a View. So this loop has a list that outlives it:
  //
  //   for (bh::View plugin : host.report()["plugins"].items())
  View operator[](std::string_view key) const& noexcept { return View::operator[](key); }
  Value operator[](std::string_view key) const&& { return View::operator[](key); }
  [[nodiscard]] View at(std::size_t index) const& noexcept { return View::at(index); }
  [[nodiscard]] Value at(std::size_t index) const&& { return View::at(index); }
  [[nodiscard]] std::span<const bh_value> items() const& noexcept { return View::items(); }
  [[nodiscard]] OwnedSpan<bh_value> items() const&&;
  [[nodiscard]] std::span<const bh_member> members() const& noexcept { return View::members(); }
  [[nodiscard]] OwnedSpan<bh_member> members() const&&;

  // Appends to a list. Null becomes a list first.
  BH_NOT_INLINED Value& push(Value item) {
    become(BH_LIST);
    bh_value* items = grow(raw_.as.items, raw_.size);
    items[raw_.size++] = std::exchange(item.raw_, {});
    raw_.as.items = items;
    return *this;
  }

  // Appends to a map a key that it does not have yet. Null becomes a map first.
  BH_NOT_INLINED Value& add(std::string_view key, Value value) {
    become(BH_MAP);
    Value name(key);
    bh_member* members = grow(raw_.as.members, raw_.size);
    members[raw_.size++] = {std::exchange(name.raw_, {}), std::exchange(value.raw_, {})};
    raw_.as.members = members;
    return *this;
  }

  // Replaces a member, or adds it.
  Value& set(std::string_view key, Value value) {
    if (const bh_value* present = find(key)) {
      std::swap(*const_cast<bh_value*>(present), value.raw_);
      return *this;
    }
    return add(key, std::move(value));
  }

private:
  template <class Integer> static std::int64_t exact(Integer integer) {
    const auto narrowed = static_cast<std::int64_t>(+integer);
    if constexpr (sizeof integer >= sizeof narrowed) {
      if (static_cast<Integer>(narrowed) != integer || (integer > 0 && narrowed < 0)) {
        detail::fail(BH_ERROR_TOO_LARGE, "an integer does not fit 64 bits with a sign",
                     "pass it as a string");
      }
    }
    return narrowed;
  }

  void become(bh_type type) {
    if (is_null()) {
      raw_ = bh_typed(type, 0);
    } else if (!is(type)) {
      detail::fail(BH_ERROR_ARGUMENT, type == BH_LIST ? "not a list" : "not a map");
    }
  }

  // An array's capacity is its size rounded up to a power of two, so it needs no field.
  template <class T> static T* grow(const T* array, std::uint32_t size) {
    constexpr std::uint32_t smallest = 4;
    if (size != 0 && (size < smallest || !std::has_single_bit(size))) {
      return const_cast<T*>(array);
    }
    T* larger = new T[size == 0 ? smallest : std::size_t{size} * 2];
    if (size != 0) {
      std::memcpy(larger, array, size * sizeof(T));
    }
    delete[] array;
    return larger;
  }

  BH_NOT_INLINED static bh_value copy_text(bh_type type, std::string_view text) {
    if (text.size() > BH_VALUE_MAX_SIZE) {
      detail::fail(BH_ERROR_TOO_LARGE, "a value may hold at most 64 MiB");
    }
    char* copy = new char[text.size() + 1];
    copy[text.copy(copy, text.size())] = '\0';
    bh_value raw = bh_typed(type, text.size());
    raw.as.string = copy;
    return raw;
  }

  // A lender's own struct may be on its stack, so it is copied. Its descriptor stays the lender's.
  static const bh_lent_file* share(const bh_lent_file& file) {
    struct Copy : bh_lent_file {
      mutable std::atomic<std::size_t> owners{1};
    };
    if (file.retain != nullptr) {
      file.retain(&file);
      return &file;
    }
    auto* const copy = new Copy{file};
    copy->retain = [](const bh_lent_file* self) { ++static_cast<const Copy*>(self)->owners; };
    copy->release = [](const bh_lent_file* self) {
      if (--static_cast<const Copy*>(self)->owners == 0) {
        delete static_cast<const Copy*>(self);
      }
    };
    return copy;
  }

  static void dispose(const bh_value& raw) noexcept {
    if (raw.type >= BH_STRING) {
      dispose_content(raw);
    }
  }

  BH_NOT_INLINED static void dispose_content(const bh_value& raw) noexcept {
    if (raw.type == BH_STRING || raw.type == BH_BYTES) {
      delete[] raw.as.string;
    } else if (raw.type == BH_LIST) {
      for (const bh_value& item : View(raw).items()) {
        dispose(item);
      }
      delete[] raw.as.items;
    } else if (raw.type == BH_MAP) {
      for (const bh_member& member : View(raw).members()) {
        dispose(member.key);
        dispose(member.value);
      }
      delete[] raw.as.members;
    } else if (const bh_lent_file* const file = bh_file_or_null(&raw)) {
      file->release(file);
    }
  }
};

// The items or members of a temporary Value, with the copy that they point into.
template <class Element> class OwnedSpan : public std::span<const Element> {
public:
  explicit OwnedSpan(Value owner) : owner_(std::move(owner)) { point_at_owner(); }
  OwnedSpan(const OwnedSpan& other) : OwnedSpan(other.owner_) {}
  OwnedSpan& operator=(const OwnedSpan& other) {
    owner_ = other.owner_;
    point_at_owner();
    return *this;
  }

private:
  void point_at_owner() noexcept {
    std::span<const Element>& base = *this;
    if constexpr (std::is_same_v<Element, bh_value>) {
      base = owner_.items();
    } else {
      base = owner_.members();
    }
  }

  Value owner_;
};

inline OwnedSpan<bh_value> Value::items() const&& {
  return OwnedSpan<bh_value>(*this);
}

inline OwnedSpan<bh_member> Value::members() const&& {
  return OwnedSpan<bh_member>(*this);
}

namespace detail {

// Gives `host.call(...)->items()` the overloads of a temporary Value, which `->` cannot select.
struct TemporaryValue : Value {
  template <class From>
  requires(!std::is_same_v<std::remove_cvref_t<From>, TemporaryValue>)
      // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): the constraint rules that out
      explicit TemporaryValue(From&& from)
      : Value(std::forward<From>(from)) {}

  [[nodiscard]] Value at(std::size_t index) const { return View::at(index); }
  [[nodiscard]] OwnedSpan<bh_value> items() const { return OwnedSpan<bh_value>(*this); }
  [[nodiscard]] OwnedSpan<bh_member> members() const { return OwnedSpan<bh_member>(*this); }
};

template <> struct Stored<Value> { using Type = TemporaryValue; };

} // namespace detail

// An element of the braces of map(). `value` is mutable so that map() can move it out.
struct Member {
  std::string_view key;
  mutable Value value;
};

inline Value map(std::initializer_list<Member> members = {}) {
  Value result{View(bh_map(nullptr, 0))};
  for (const Member& member : members) {
    result.add(member.key, std::move(member.value));
  }
  return result;
}

// An open file, for the arguments or the reply of a call. Keep it open until `call` or `reply` has
// returned. A method that returns this replies only after its locals are gone: see Lending::lend.
inline Value lend(std::int64_t descriptor, std::uint32_t access = BH_LEND_READ) {
  const bh_lent_file file = bh_file_to_lend(descriptor, access);
  return View(bh_lend(&file));
}

inline Value list(std::initializer_list<Value> items = {}) {
  Value result{View(bh_list(nullptr, 0))};
  for (const Value& item : items) {
    result.push(item);
  }
  return result;
}

} // namespace bh

// As for a span, an algorithm returns real iterators. They last until the end of the expression.
template <class Element>
inline constexpr bool std::ranges::enable_borrowed_range<bh::OwnedSpan<Element>> = true;

#undef BH_OUTLIVES_THE_VIEW

#endif
