#include "isolation/code_fetch.hpp"

namespace bulkhead {

void CodeFetch::begin(std::uint64_t size, RemoteProcess::Fetched fetched) {
  Result<std::unique_ptr<os::CodeCopy>> made = os::CodeCopy::create(size);
  if (!made) {
    return fetched(made.error());
  }
  copy_ = *std::move(made);
  fetched_ = std::move(fetched);
  size_ = size;
  copied_ = 0;
  ask_for_piece();
}

void CodeFetch::cancel() {
  fetched_ = nullptr;
  copy_.reset();
}

void CodeFetch::ask_for_piece() {
  helper_.send(MessageType::send_code, {number_field(++round_), number_field(copied_)});
}

Result<void> CodeFetch::take_piece(const Frame& frame) {
  if (const std::optional<Error> error = frame.error(1)) {
    return *error;
  }
  const std::string_view piece = frame.value(2).bytes();
  if (piece.empty() || piece.size() > size_ - copied_) {
    return Error{BH_ERROR_CONFLICT, "its helper has another file than the one that it was to load"};
  }
  copied_ += piece.size();
  const Result<void> written = copy_->append(piece);
  return written && copied_ == size_ ? copy_->finish() : written;
}

bool CodeFetch::receive(const Frame& frame) {
  if (frame.type() != MessageType::code) {
    return false;
  }
  if (!fetched_ || frame.number(0) != round_) {
    return true;
  }
  const Result<void> taken = take_piece(frame);
  if (taken && copied_ < size_) {
    ask_for_piece();
    return true;
  }
  std::unique_ptr<os::CodeCopy> copy = std::move(copy_);
  std::exchange(fetched_, nullptr)(taken ? Result<std::unique_ptr<os::CodeCopy>>(std::move(copy))
                                         : taken.error());
  return true;
}

} // namespace bulkhead
