#include "isolation/wire.hpp"

#include <algorithm>
#include <cstring>

namespace bulkhead {
namespace {

// It tells stray bytes from a frame at once, where a size alone would only be waited for.
constexpr std::uint32_t frame_mark = 0x4c48'42f5;
constexpr std::size_t frame_header = 8;
constexpr std::size_t read_size = 4 * 1024;
constexpr std::size_t long_read_size = 256 * 1024;
constexpr std::size_t largest_idle_buffer = 64 * 1024;

struct StringSink final : FrameSink {
  explicit StringSink(std::string& to) : out(to) {}
  void begin_frame(std::size_t) override {}
  void write(std::string_view bytes) override { out += bytes; }
  std::string& out;
};

} // namespace

std::size_t write_frame(FrameSink& sink, MessageType type, std::initializer_list<View> fields) {
  const bh_value first = bh_integer(static_cast<std::int64_t>(type));
  std::size_t size = encoded_size(bh_list(nullptr, 0)) + encoded_size(first);
  FilesInValue files;
  for (const View& field : fields) {
    size += encoded_size(*field.raw(), &files);
  }
  sink.begin_frame(frame_header + size);
  if (!files.empty()) {
    sink.pass_files(files);
  }
  BinaryEncoder encoder(sink);
  encoder.add_numbers(frame_mark, static_cast<std::uint32_t>(size), std::uint8_t{BH_LIST},
                      static_cast<std::uint32_t>(fields.size() + 1));
  encoder.add(first);
  for (const View& field : fields) {
    encoder.add(*field.raw());
  }
  encoder.flush();
  return frame_header + size;
}

void append_frame(std::string& out, MessageType type, std::initializer_list<View> fields) {
  StringSink sink(out);
  write_frame(sink, type, fields);
}

Value error_field(const Error& error) {
  return bh::list({error.status, error.reason, error.fix, error.retryable});
}

void Frame::refuse(std::string_view why) {
  throw bh::Exception(BH_ERROR_CORRUPT, std::string(why));
}

std::uint64_t Frame::number(std::size_t index, std::uint64_t most) const {
  const auto number = static_cast<std::uint64_t>(value(index).integer_or(0));
  if (!value(index).is(BH_INTEGER) || number > most) {
    refuse("a field is not the number that it should be");
  }
  return number;
}

std::string_view Frame::text(std::size_t index) const {
  if (!value(index).is(BH_STRING)) {
    refuse("a field is not the text that it should be");
  }
  return value(index).string();
}

std::optional<Error> Frame::error(std::size_t index) const {
  const View list = value(index);
  if (list.is_null()) {
    return std::nullopt;
  }
  const auto status = static_cast<bh_status>(list.at(0).integer_or(BH_OK));
  return Error{status != BH_OK ? status : BH_ERROR_FAILED,
               std::string(list.at(1).string().substr(0, 4096)),
               std::string(list.at(2).string().substr(0, 4096)), list.at(3).bool_or(false)};
}

std::span<char> FrameReader::space() {
  const std::size_t kept = end_ - begin_;
  const std::size_t wanted = std::clamp(missing_, read_size, long_read_size);
  const bool shared = buffer_.bytes.use_count() > 1;
  if (buffer_.size - (shared ? end_ : kept) < wanted) {
    // It grows with what has come, never with what a header claims, and ends little larger than the
    // frame, which a value may keep.
    const std::size_t more = believes_sizes_ ? std::max(missing_, wanted)
                                             : std::clamp(missing_, wanted, wanted + 3 * kept);
    move_to_buffer_of(kept + wanted, kept + more + 2 * read_size);
  } else if (begin_ != 0 && !shared) {
    std::memmove(buffer_.bytes.get(), buffer_.bytes.get() + begin_, kept);
    begin_ = 0;
    end_ = kept;
  }
  return {buffer_.bytes.get() + end_, wanted};
}

void FrameReader::move_to_buffer_of(std::size_t least, std::size_t best) {
  if (spare_.size < least || spare_.bytes.use_count() > 1) {
    spare_ = {std::shared_ptr<char[]>(new char[best]), best}; // NOLINT(*-make-shared): not zeroed
  }
  std::copy(buffer_.bytes.get() + begin_, buffer_.bytes.get() + end_, spare_.bytes.get());
  std::swap(buffer_, spare_);
  if (spare_.bytes.use_count() == 1) {
    spare_ = {}; // it was too small
  }
  end_ -= std::exchange(begin_, 0);
}

bool FrameReader::holds_spare_memory() const {
  return buffer_.size + spare_.size + values_.capacity() * sizeof(bh_value) > largest_idle_buffer;
}

void FrameReader::release_spare_memory() {
  if (begin_ == end_ && holds_spare_memory()) {
    buffer_ = spare_ = {};
    values_ = std::vector<bh_value>();
    begin_ = end_ = 0;
  }
}

std::optional<Frame> FrameReader::next() {
  std::uint32_t header[2]{};
  if (end_ - begin_ < frame_header) {
    return std::nullopt;
  }
  std::memcpy(header, buffer_.bytes.get() + begin_, frame_header);
  if (header[0] != frame_mark) {
    Frame::refuse("bytes came that are no message");
  }
  if (header[1] > largest_frame) {
    Frame::refuse("a message of " + std::to_string(header[1]) + " bytes is larger than 64 MiB");
  }
  missing_ = header[1] - std::min<std::size_t>(header[1], end_ - begin_ - frame_header);
  if (missing_ != 0) {
    return std::nullopt;
  }
  const std::string_view body(buffer_.bytes.get() + begin_ + frame_header, header[1]);
  begin_ += frame_header + body.size();
  const View list = decode_value(body, values_, &files_);
  if (!list.is(BH_LIST)) {
    Frame::refuse("a frame is not one list");
  }
  const Frame frame(list, &buffer_);
  if (!files_.empty() && frame.type() != MessageType::call && frame.type() != MessageType::answer &&
      frame.type() != MessageType::fork) {
    Frame::refuse("a message lends a file, and is no call and no answer");
  }
  return frame;
}

} // namespace bulkhead
