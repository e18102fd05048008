// What `call` and `ctl call` share: the arguments of the call, and the files that it lends.
#pragma once

#include <bulkhead/cpp/value.hpp>

#include <optional>

#include "command.hpp"

namespace bulkhead::cli {

// SERVICE, METHOD, JSON, --lend and --lend-write, and then `others`.
std::vector<Parameter> with_call(const std::vector<Parameter>& others);

struct FileOption {
  std::string key;
  std::string path; // absolute
  bool is_written = false;

  // Set if the path names one of this command's own, as /dev/stdin does. Whoever opened that has
  // decided whether to empty it.
  std::optional<unsigned> descriptor{};
};

struct CallOptions {
  bh::Value arguments;           // without the files
  std::vector<FileOption> files; // those for reading first

  // A line of JSON, or the reply. It goes to stderr if stdout is lent, which it would damage.
  void print_result(std::string_view text) const;
};

// Throws for a slip. It changes no file.
CallOptions read_call_options(const Arguments& arguments);

} // namespace bulkhead::cli
