#include "os/frozen_file.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstring>

#include "os/code_copy.hpp"
#include "os/posix/elf_file.hpp"
#include "os/posix/load_error.hpp"
#include "os/raw_file.hpp"

namespace bulkhead::os {
namespace {

// The loader takes a library that it has for another of the same name, and an earlier copy may have
// had this descriptor's number.
std::string unused_spelling(std::string path) {
  while (::dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD) != nullptr) {
    path.insert(path.rfind('/'), "/.");
  }
  return path;
}

std::string with_name_replaced(std::string text, const std::string& name, const std::string& by) {
  for (std::size_t at = 0; (at = text.find(name, at)) != std::string::npos; at += by.size()) {
    text.replace(at, name.size(), by);
  }
  return text;
}

class SealedCopy final : public FrozenFile {
public:
  SealedCopy(std::string content, std::unique_ptr<CodeCopy> copy)
      : FrozenFile(std::move(content)), copy_(std::move(copy)) {}

  [[nodiscard]] std::string path() const override { return copy_->path(); }

  Result<void*> load_function(const std::string& original, const char* name) override {
    if (const Result<ElfFile> file = ElfFile::open(path()); !file) {
      Error error = file.error();
      error.reason = with_name_replaced(error.reason, path(), original);
      return error;
    }
    prepare_load_of_copy(path(), original);
    const std::string spelling = unused_spelling(path());
    void* const library = ::dlopen(spelling.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) {
      return explain_load_error(original, with_name_replaced(::dlerror(), spelling, original));
    }
    // Debuggers and dladdr go by this name, and the descriptor is about to be closed.
    link_map* loaded = nullptr;
    if (::dlinfo(library, RTLD_DI_LINKMAP, &loaded) == 0) {
      if (char* const shown = ::strdup(original.c_str())) {
        loaded->l_name = shown;
      }
    }
    return find_function(library, original, name);
  }

private:
  std::unique_ptr<CodeCopy> copy_;
};

} // namespace

Result<std::unique_ptr<FrozenFile>> FrozenFile::open(const std::string& path,
                                                     std::size_t at_most) try {
  std::string content = *raw::read(path, at_most);
  std::unique_ptr<CodeCopy> copy = *CodeCopy::create(content.size());
  copy->append(content).check();
  copy->finish().check();
  return std::unique_ptr<FrozenFile>(
      std::make_unique<SealedCopy>(std::move(content), std::move(copy)));
} catch (const bh::Exception& failure) {
  return failure.error();
}

} // namespace bulkhead::os
