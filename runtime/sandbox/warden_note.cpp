#include "sandbox/warden_note.hpp"

#include <fmt/format.h>

#include <charconv>
#include <utility>

namespace bulkhead {
namespace {

constexpr char note_mark = '\x1e';
constexpr char field_mark = '\x1f';
constexpr std::size_t longest_note = 4096; // PIPE_BUF
constexpr std::size_t longest_note_field = 1300;

std::string escaped_field(std::string_view text) {
  std::string field(1, field_mark);
  for (const char byte : text) {
    if (field.size() < longest_note_field) {
      const auto code = static_cast<unsigned char>(byte);
      field += code < ' ' || byte == '%' ? fmt::format("%{:02x}", code) : std::string(1, byte);
    }
  }
  return field;
}

// `line` is without its first and last byte.
std::optional<WardenNote> parse_note(std::string_view line) {
  if (line.empty() || std::string_view("dmc").find(line.front()) == std::string_view::npos) {
    return std::nullopt;
  }
  WardenNote note{static_cast<WardenNote::Kind>(line.front())};
  line.remove_prefix(1);
  for (std::string* const field : {&note.denial.what, &note.denial.key, &note.denial.item}) {
    if (!line.starts_with(field_mark)) {
      return std::nullopt;
    }
    for (line.remove_prefix(1); !line.empty() && line.front() != field_mark;) {
      auto code = static_cast<unsigned char>(line.front());
      const bool is_escape = code == '%' && line.size() >= 3 &&
                             std::from_chars(&line[1], &line[2] + 1, code, 16).ptr == &line[2] + 1;
      *field += static_cast<char>(code);
      line.remove_prefix(is_escape ? 3 : 1);
    }
  }
  return line.empty() ? std::optional(std::move(note)) : std::nullopt;
}

} // namespace

std::string WardenNote::line() const {
  return std::string{note_mark, static_cast<char>(kind)} + escaped_field(denial.what) +
         escaped_field(denial.key) + escaped_field(denial.item) + "\n";
}

std::vector<WardenNote> NoteReader::read(std::string_view bytes, std::string& text) {
  std::vector<WardenNote> notes;
  for (const char byte : bytes) {
    if (byte == note_mark || begun_.size() == longest_note) {
      finish(text);
    }
    if (begun_.empty() && byte != note_mark) {
      text += byte;
    } else if (byte != '\n') {
      begun_ += byte;
    } else if (std::optional<WardenNote> note = parse_note(std::string_view(begun_).substr(1))) {
      notes.push_back(*std::move(note));
      begun_.clear();
    } else {
      finish(text);
      text += byte;
    }
  }
  return notes;
}

void NoteReader::finish(std::string& text) {
  text += std::exchange(begun_, {});
}

} // namespace bulkhead
