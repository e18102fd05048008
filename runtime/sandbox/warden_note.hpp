// What a warden tells the host. It does not use the helper's channel, which the plugin could hold
// up or overwrite. A note is a line on the helper's output that begins with a control character,
// and is short enough for a pipe to keep it in one piece.
//
// A plugin can print such a line too. That gives it nothing: a note only ever speaks against it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sandbox/denial.hpp"

namespace bulkhead {

struct WardenNote {
  enum class Kind : char { denial = 'd', memory_limit = 'm', cpu_limit = 'c' };

  Kind kind = Kind::denial;

  // For a limit, `what` says how it was exceeded, and `item` is empty or an instance's process id.
  Denial denial{};

  [[nodiscard]] std::string line() const;
  bool operator==(const WardenNote&) const = default;
};

// Takes the notes out of a helper's output, which may come in any pieces.
class NoteReader {
public:
  // Appends the rest of `bytes` to `text`.
  std::vector<WardenNote> read(std::string_view bytes, std::string& text);

  // Appends what had looked like the start of a note.
  void finish(std::string& text);

private:
  std::string begun_;
};

} // namespace bulkhead
