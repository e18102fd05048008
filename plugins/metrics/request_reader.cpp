#include "request_reader.hpp"

#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>

#include <algorithm>
#include <cstdint>

namespace metrics {

namespace http = boost::beast::http;

struct RequestReader::Parser : http::request_parser<http::empty_body> {};

RequestReader::RequestReader() : parser_(std::make_unique<Parser>()) {
  // `feed` keeps the bound, since what Beast counts towards its own differs between releases.
  parser_->header_limit(2 * largest_head);
  parser_->body_limit(UINT64_MAX);
}

RequestReader::~RequestReader() = default;

RequestReader::Progress RequestReader::feed(std::string_view bytes) {
  bytes = bytes.substr(0, largest_head - size_);
  size_ += bytes.size();
  unparsed_ += bytes;

  boost::beast::error_code failure;
  unparsed_.erase(0, parser_->put(boost::asio::buffer(unparsed_), failure));
  if (failure && failure != http::error::need_more) {
    return Progress::malformed;
  }
  if (parser_->is_header_done()) {
    return Progress::complete;
  }
  return size_ == largest_head ? Progress::too_large : Progress::incomplete;
}

bool RequestReader::is_get() const {
  return parser_->get().method() == http::verb::get;
}

bool RequestReader::is_head() const {
  return parser_->get().method() == http::verb::head;
}

std::string_view RequestReader::path() const {
  const auto target = parser_->get().target();
  std::string_view path(target.data(), target.size());
  path = path.substr(0, path.find_first_of("?#"));
  // A proxy sends the whole URL.
  if (const std::size_t scheme_end = path.find("://");
      scheme_end != std::string_view::npos && !path.starts_with('/')) {
    path.remove_prefix(std::min(path.find('/', scheme_end + 3), path.size()));
  }
  return path;
}

} // namespace metrics
