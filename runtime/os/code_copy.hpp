// A private copy of a plugin's file, which helpers can load when the original is gone. On Linux it
// is in memory, and on Windows a temporary file. It takes one descriptor at most.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "os/process.hpp"

namespace bulkhead::os {

class CodeCopy : Pinned {
public:
  static Result<std::unique_ptr<CodeCopy>> create(std::uint64_t size);
  virtual ~CodeCopy() = default;

  virtual Result<void> append(std::string_view bytes) = 0;

  // After the last `append`.
  virtual Result<void> finish() = 0;

  // At which this process finds it.
  [[nodiscard]] virtual std::string path() const = 0;

  // Gives the path at which the child of this command will find it.
  virtual std::string lend_to(Command& command) const = 0;

protected:
  CodeCopy() = default;
};

// The loader looks for a library's own libraries beside the file that it is given,
// but those of a copy lie beside the original. The first function finds them where a sandbox has
// to know them, and the second lets the next load of the copy find them.
std::vector<std::string> libraries_of_copy(const std::string& copy, const std::string& original);
void prepare_load_of_copy(const std::string& copy, const std::string& original);

} // namespace bulkhead::os
