// Reads the head of one HTTP request from bytes as they arrive, within a bound on its size. The
// body, if there is one, is never read. Boost.Beast does the parsing, and only the source file sees
// it.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace metrics {

class RequestReader {
public:
  static constexpr std::size_t largest_head = std::size_t{8} * 1024;

  enum class Progress { incomplete, complete, malformed, too_large };

  RequestReader();
  ~RequestReader();
  RequestReader(const RequestReader&) = delete;
  RequestReader& operator=(const RequestReader&) = delete;

  // Call it until the answer is no longer `incomplete`.
  Progress feed(std::string_view bytes);

  [[nodiscard]] bool is_get() const;
  [[nodiscard]] bool is_head() const;

  // Without the query.
  [[nodiscard]] std::string_view path() const;

private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
  std::string unparsed_; // the parser takes only whole lines
  std::size_t size_ = 0;
};

} // namespace metrics
