#include "loaded_code.hpp"

#include <bulkhead/cpp/callback.hpp>

#include "send.hpp"

namespace bulkhead::helper {
namespace {

constexpr std::size_t code_piece_size = std::size_t{256} * 1024;
constexpr std::uint64_t largest_kept_text = std::uint64_t{4} << 20U;

} // namespace

LoadedCode::LoadedCode(const PluginSettings& settings)
    : file_(os::SystemFile::open({nullptr, settings.path.c_str()}, BH_OPEN_READ)) {
  const Result<bh_file_info> info = file_ ? file_->stat() : file_.error();
  if (!info) {
    return;
  }
  modified_ns_ = info->modified_ns;
  if (settings.is_python() && info->bytes <= largest_kept_text) {
    std::string text(info->bytes, '\0');
    if (const Result<std::size_t> count = file_->read(0, text); count && *count == text.size()) {
      text_ = std::move(text);
      file_ = os::SystemFile();
    }
  }
}

Result<std::string> LoadedCode::read_piece(std::uint64_t offset) const {
  if (text_) {
    return text_->substr(offset, code_piece_size);
  }
  std::string piece(code_piece_size, '\0');
  piece.resize(*file_->read(offset, piece));
  if (file_->stat()->modified_ns != modified_ns_) {
    return Error{BH_ERROR_CONFLICT, "it was overwritten in place"};
  }
  return piece;
}

void LoadedCode::send_piece(const Frame& request) const {
  const Result<std::string> piece =
      bh::detail::result_of([&] { return read_piece(request.number(1)); });
  send(MessageType::code,
       {number_field(request.number(0)), piece ? Value() : error_field(piece.error()),
        piece ? View(bh_bytes(piece->data(), piece->size())) : View()});
}

} // namespace bulkhead::helper
