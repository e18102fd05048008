// The system's part of lending an open file: lent_file.h has the rules.
#pragma once

#include <string>

#include "os/file.hpp"

namespace bulkhead::os {

struct FileToLend {
  SystemFile file;
  std::int64_t position = 0;

  // It has no path that a sandbox could refuse, as with a pipe or a memfd.
  bool may_be_nameless = false;
};

// A sandboxed process may not open the file anew, so a helper leaves that to its host.
enum class Narrowing : std::uint8_t { now, later };

// Checks that the descriptor allows the access, and makes another. With Narrowing::now that allows
// no more, and has a position and locks of its own.
Result<FileToLend> copy_to_lend(const bh_lent_file& lent, Narrowing narrowing);

// Before a sandboxed process gets a file that may be nameless: keeps it from opening that anew, for
// more than `access`.
Result<void> guard_against_reopening(const SystemFile& file, std::uint32_t access);

// Its path, or something like "pipe:[4026]". Empty if the system does not say.
std::string name_of_open_file(const SystemFile& file);

// What both systems check and say alike.
Result<void> check_lent_file(const bh_lent_file& lent);
Error lent_without_access(std::uint32_t missing);
Error lent_wrong_kind();
Error lent_while_closed(std::int64_t descriptor);

} // namespace bulkhead::os
