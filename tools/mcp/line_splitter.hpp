// Cuts a stream into the lines that are MCP's messages.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "mcp/protocol.hpp"

namespace bulkhead::mcp {

class LineSplitter {
public:
  // Calls `take` with each line that these bytes complete, unless it is blank. False if a line has
  // passed `longest_line`, which then stays unfinished.
  template <class Take> bool add(std::string_view bytes, Take take) {
    for (std::size_t end = bytes.find('\n'); end != bytes.npos; end = bytes.find('\n')) {
      const std::string earlier =
          unfinished_.empty() ? ""
                              : std::move(std::exchange(unfinished_, {}).append(bytes, 0, end));
      pass_on(earlier.empty() ? bytes.substr(0, end) : earlier, take);
      bytes.remove_prefix(end + 1);
    }
    unfinished_.append(bytes);
    return unfinished_.size() <= longest_line;
  }

  // At the end of the stream.
  template <class Take> void finish(Take take) { pass_on(std::exchange(unfinished_, {}), take); }

  [[nodiscard]] std::string_view unfinished() const { return unfinished_; }

private:
  // Programs on Windows may begin with a byte order mark.
  template <class Take> static void pass_on(std::string_view line, Take& take) {
    line.remove_prefix(line.starts_with("\xEF\xBB\xBF") ? 3 : 0);
    if (line.find_first_not_of(" \t\r") != line.npos) {
      take(line);
    }
  }

  std::string unfinished_;
};

} // namespace bulkhead::mcp
