// An optional value that is large and seldom there, and so is kept on the heap. A boot's time goes
// mostly to touching memory, of which each entry of a config should take little.
#pragma once

#include <memory>
#include <optional>

namespace bulkhead {

template <class T> class Rare {
public:
  Rare() = default;
  Rare(std::optional<T> value) : value_(value ? std::make_unique<T>(std::move(*value)) : nullptr) {}
  Rare(std::nullopt_t) {}
  Rare(T value) : value_(std::make_unique<T>(std::move(value))) {}
  Rare(const Rare& other) : value_(other ? std::make_unique<T>(*other) : nullptr) {}
  Rare(Rare&&) noexcept = default;
  Rare& operator=(Rare other) noexcept {
    value_ = std::move(other.value_);
    return *this;
  }

  explicit operator bool() const { return has_value(); }
  [[nodiscard]] bool has_value() const { return value_ != nullptr; }

  T& operator*() { return *value_; }
  const T& operator*() const { return *value_; }
  T* operator->() { return value_.get(); }
  const T* operator->() const { return value_.get(); }

  [[nodiscard]] std::optional<T> copy() const {
    return value_ ? std::optional(*value_) : std::nullopt;
  }

  T& emplace() { return *(value_ = std::make_unique<T>()); }
  void reset() { value_.reset(); }

  bool operator==(const Rare& other) const {
    return value_ && other.value_ ? *value_ == *other.value_ : value_ == other.value_;
  }

private:
  std::unique_ptr<T> value_;
};

} // namespace bulkhead
