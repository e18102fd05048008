// A plugin's file, held so that nobody can change it between a check of its content and its load.
// On Linux it is a sealed copy in memory. On Windows it is the file itself, kept open in a way that
// lets nobody write, rename or remove it.
#pragma once

#include <memory>
#include <string>

#include "base/pinned.hpp"
#include "base/result.hpp"

namespace bulkhead::os {

class FrozenFile : Pinned {
public:
  static Result<std::unique_ptr<FrozenFile>> open(const std::string& path, std::size_t at_most);
  virtual ~FrozenFile() = default;

  [[nodiscard]] const std::string& content() const { return content_; }

  // Where this process finds that content, for as long as this object lasts.
  [[nodiscard]] virtual std::string path() const = 0;

  // As in library.hpp. Errors and backtraces call the library `original`, and its own libraries are
  // looked for beside that.
  virtual Result<void*> load_function(const std::string& original, const char* name) = 0;

protected:
  explicit FrozenFile(std::string content) : content_(std::move(content)) {}

private:
  std::string content_;
};

} // namespace bulkhead::os
