// From the addresses of a fault to function names. A dying process only notes the addresses. The
// names are looked up later, in the files.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "os/fault.hpp"

namespace bulkhead {

struct StackFrame {
  std::string module; // a path, or empty if the address was in none
  std::uint64_t address;
};

std::vector<StackFrame> frames_of(const os::Fault& fault);

// Such as "parse_header (search.so+0x11a9)". A file that has changed since `loaded_at_ms` gives no
// names, since they would be wrong. With 0, that is not checked.
std::vector<std::string> describe_frames(const std::vector<StackFrame>& frames,
                                         std::int64_t loaded_at_ms);

// The same for helpers that crash again and again in one place. Reading the names takes far longer
// than replacing an instance does.
class FrameNames {
public:
  std::vector<std::string> describe(const std::vector<StackFrame>& frames);

private:
  std::map<std::string, std::vector<std::string>> known_; // by the frames, and their files' times
};

// A helper prints its frames as lines of its output, and its host takes them out again.
void print_frame_lines(const os::Fault& fault); // [a fault handler]
std::optional<StackFrame> parse_frame_line(std::string_view line);

} // namespace bulkhead
