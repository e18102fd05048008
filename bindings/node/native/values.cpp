#include "values.hpp"

#include <utf8/unchecked.h>

#include <cmath>
#include <span>
#include <string_view>
#include <unordered_set>

#include "files.hpp"

namespace bulkhead::node {
namespace {

constexpr std::int64_t largest_safe_integer = (std::int64_t{1} << 53U) - 1;

std::string_view text_of(const bh_value& value) {
  return {value.as.string, value.size};
}

bool is_lead(char16_t unit) {
  return unit >= 0xD800 && unit < 0xDC00;
}

bool is_trail(char16_t unit) {
  return unit >= 0xDC00 && unit < 0xE000;
}

// Node's own conversions turn a lone surrogate into U+FFFD. In WTF-8 it is ED, A0 or more, and one
// more byte.
Napi::String string_from(Napi::Env env, std::string_view text) {
  std::u16string units;
  for (std::size_t at = 0;
       (at = text.find('\xED', at)) != std::string_view::npos && at + 3 <= text.size();) {
    const auto second = static_cast<unsigned char>(text[at + 1]);
    if (second < 0xA0 || second > 0xBF) {
      ++at;
      continue;
    }
    units += Napi::String::New(env, text.data(), at).Utf16Value();
    units += static_cast<char16_t>(0xD000U | (second & 0x3FU) << 6U | (text[at + 2] & 0x3FU));
    text.remove_prefix(std::exchange(at, 0) + 3);
  }
  const Napi::String rest = Napi::String::New(env, text.empty() ? "" : text.data(), text.size());
  return units.empty() ? rest : Napi::String::New(env, units + rest.Utf16Value());
}

// Properties are defined and not set, so that a key `__proto__` is one like any other.
Napi::Object object_from(Napi::Env env, std::span<const bh_member> members) {
  std::vector<Napi::PropertyDescriptor> properties;
  std::unordered_set<std::string_view> seen;
  properties.reserve(members.size());
  for (const bh_member& member : members) {
    if (seen.insert(text_of(member.key)).second) {
      properties.push_back(Napi::PropertyDescriptor::Value(string_from(env, text_of(member.key)),
                                                           to_javascript(env, member.value),
                                                           napi_default_jsproperty));
    }
  }
  Napi::Object object = Napi::Object::New(env);
  object.DefineProperties(properties);
  return object;
}

Napi::Value prototype_of(Napi::Value object) {
  napi_value prototype = nullptr;
  if (napi_get_prototype(object.Env(), object, &prototype) != napi_ok) {
    throw Napi::Error::New(object.Env());
  }
  return {object.Env(), prototype};
}

Napi::Value call_builtin(Napi::Value argument, const char* type, const char* function) {
  const Napi::Object owner = argument.Env().Global().Get(type).ToObject();
  return owner.Get(function).As<Napi::Function>().Call({argument});
}

std::string kind_of(Napi::Object object) {
  const Napi::Value constructor = object.Get("constructor");
  const Napi::Value name =
      constructor.IsObject() ? constructor.ToObject().Get("name") : constructor;
  const std::string text = name.IsString() ? name.ToString().Utf8Value() : "";
  return text.empty() ? "a generator or an object of a class without a name"
                      : "a " + text.substr(0, 64);
}

} // namespace

Napi::Value to_javascript(Napi::Env env, const bh_value& value) {
  switch (value.type) {
  case BH_BOOL: return Napi::Boolean::New(env, value.as.integer != 0);
  case BH_INTEGER:
    if (value.as.integer < -largest_safe_integer || value.as.integer > largest_safe_integer) {
      return Napi::BigInt::New(env, value.as.integer);
    }
    return Napi::Number::New(env, static_cast<double>(value.as.integer));
  case BH_DOUBLE: return Napi::Number::New(env, value.as.real);
  case BH_STRING: return string_from(env, text_of(value));
  case BH_BYTES: return Napi::Buffer<std::uint8_t>::Copy(env, value.as.bytes, value.size);
  case BH_LIST: {
    Napi::Array list = Napi::Array::New(env, value.size);
    for (std::uint32_t index = 0; index < value.size; ++index) {
      list.Set(index, to_javascript(env, value.as.items[index]));
    }
    return list;
  }
  case BH_MAP: return object_from(env, {value.as.members, value.size});
  case BH_LENT_FILE: return receive_file(env, *bh_file_or_null(&value));
  default: return env.Null();
  }
}

std::string bytes_of(Napi::String text) {
  std::string bytes = text.Utf8Value();
  if (bytes.find("\xEF\xBF\xBD") != std::string::npos) {
    const std::u16string units = text.Utf16Value();
    bytes.clear();
    for (std::size_t at = 0; at < units.size(); ++at) {
      char32_t point = units[at];
      if (is_lead(units[at]) && at + 1 < units.size() && is_trail(units[at + 1])) {
        point = 0x10000 + ((point - 0xD800) << 10U) + (units[++at] - 0xDC00);
      }
      utf8::unchecked::append(point, std::back_inserter(bytes));
    }
  }
  return bytes;
}

std::size_t size_of(const bh_value& value) {
  std::size_t size =
      sizeof value + (value.type == BH_STRING || value.type == BH_BYTES ? value.size : 0);
  for (std::uint32_t index = 0; value.type >= BH_LIST && index < value.size; ++index) {
    size += value.type == BH_LIST
                ? size_of(value.as.items[index])
                : size_of(value.as.members[index].key) + size_of(value.as.members[index].value);
  }
  return size;
}

Converted::Converted(Napi::Value value, const char* name, Files files)
    : env_(value.Env()), name_(name), may_lend_(files == Files::allowed), root_(convert(value)) {}

void Converted::refuse(const std::string& what) const {
  constexpr std::size_t most_steps_shown = 12;
  std::string place = name_;
  for (const Step& step : std::span(place_).first(std::min(place_.size(), most_steps_shown))) {
    place += step.key.type == BH_STRING ? "." + std::string(text_of(step.key).substr(0, 64))
                                        : "[" + std::to_string(step.index) + "]";
  }
  throw Napi::TypeError::New(env_,
                             place + (place_.size() > most_steps_shown ? "... " : " ") + what);
}

// This also ends a structure that shares its parts so often that it would take for ever.
void Converted::count(std::size_t bytes) {
  size_ += bytes;
  if (size_ > std::size_t{BH_VALUE_MAX_SIZE}) {
    refuse("makes the value larger than 64 MiB");
  }
}

bh_value Converted::convert(Napi::Value value) {
  count(sizeof(bh_value));
  switch (value.Type()) {
  case napi_undefined:
  case napi_null: return bh_null();
  case napi_boolean: return bh_bool(value.As<Napi::Boolean>().Value() ? 1 : 0);
  case napi_number: {
    const double number = value.As<Napi::Number>().DoubleValue();
    const bool is_whole = std::trunc(number) == number &&
                          std::abs(number) <= double{largest_safe_integer} &&
                          !(number == 0 && std::signbit(number));
    return is_whole ? bh_integer(static_cast<std::int64_t>(number)) : bh_double(number);
  }
  case napi_bigint: {
    bool fits = false;
    const std::int64_t integer = value.As<Napi::BigInt>().Int64Value(&fits);
    if (!fits) {
      refuse("is a BigInt that does not fit in 64 bits with a sign");
    }
    return bh_integer(integer);
  }
  case napi_string: return keep_text(value.As<Napi::String>());
  case napi_object: return convert_object(value.As<Napi::Object>());
  case napi_symbol: refuse("is a symbol, which cannot be sent");
  default: refuse("is a function, which cannot be sent");
  }
}

bh_value Converted::convert_object(Napi::Object object) {
  if (object.IsTypedArray() && object.As<Napi::TypedArray>().TypedArrayType() == napi_uint8_array) {
    const auto bytes = object.As<Napi::Uint8Array>();
    return keep_bytes(bytes.Data(), bytes.ByteLength());
  }
  if (object.IsArrayBuffer()) {
    auto bytes = object.As<Napi::ArrayBuffer>();
    return keep_bytes(bytes.Data(), bytes.ByteLength());
  }
  if (place_.size() == BH_VALUE_MAX_DEPTH) {
    refuse("is nested more than 256 deep, or contains itself");
  }
  if (object.IsArray()) {
    return convert_items(object, object.As<Napi::Array>().Length());
  }
  Napi::Value prototype = prototype_of(object);
  // Node-API does not look through a Proxy, and gives null for its prototype.
  if (prototype.IsNull()) {
    if (call_builtin(object, "Array", "isArray").ToBoolean()) {
      return convert_items(object, object.Get("length").ToNumber());
    }
    prototype = call_builtin(object, "Object", "getPrototypeOf");
  }
  // A Date or a Map has no members of its own, and would arrive empty.
  if (!prototype.IsNull() && !prototype_of(prototype).IsNull()) {
    if (const std::optional<bh_lent_file> file = file_to_lend(object)) {
      return keep_file(*file);
    }
    const std::string kind = kind_of(object);
    refuse("is " + kind +
           (kind == "a FileHandle" ? ", which must go through `lend`"
                                   : ", and only plain objects, arrays and bytes can be sent"));
  }
  return convert_members(object);
}

bh_value Converted::convert_items(Napi::Object object, std::uint32_t length) {
  std::vector<bh_value>& items = lists_.emplace_back();
  for (place_.push_back({}); place_.back().index < length; ++place_.back().index) {
    items.push_back(convert(object.Get(place_.back().index)));
  }
  place_.pop_back();
  return bh_list(items.data(), items.size());
}

bh_value Converted::convert_members(Napi::Object object) {
  napi_value names = nullptr;
  if (napi_get_all_property_names(
          env_, object, napi_key_own_only,
          static_cast<napi_key_filter>(napi_key_enumerable | napi_key_skip_symbols),
          napi_key_numbers_to_strings, &names) != napi_ok) {
    throw Napi::Error::New(env_);
  }
  const Napi::Array keys(env_, names);
  std::vector<bh_member>& members = maps_.emplace_back();
  for (std::uint32_t index = 0, length = keys.Length(); index < length; ++index) {
    const auto key = keys.Get(index).As<Napi::String>();
    if (const Napi::Value value = object.Get(key); !value.IsUndefined()) {
      place_.push_back({convert(key), 0});
      const bh_value converted = convert(value);
      members.push_back({place_.back().key, converted});
      place_.pop_back();
    }
  }
  return bh_map(members.data(), members.size());
}

bh_value Converted::keep_file(const bh_lent_file& file) {
  if (!may_lend_) {
    refuse("is a file, which can only be in the arguments or the reply of a call");
  }
  if (const char* const obstacle = obstacle_to_lending(file)) {
    refuse(std::string("is a file that ") + obstacle);
  }
  return bh_lend(&files_.emplace_back(file));
}

bh_value Converted::keep_text(Napi::String text) {
  const std::string& bytes = texts_.emplace_back(bytes_of(text));
  count(bytes.size());
  return bh_sized_string(bytes.data(), bytes.size());
}

// They are copied, since a getter that runs later may shrink or detach their buffer.
bh_value Converted::keep_bytes(const void* bytes, std::size_t size) {
  count(size);
  return bh_bytes(
      texts_.emplace_back(size != 0 ? static_cast<const char*>(bytes) : "", size).data(), size);
}

} // namespace bulkhead::node
