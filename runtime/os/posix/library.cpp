#include "os/library.hpp"

#include <dlfcn.h>

#include "os/posix/elf_file.hpp"
#include "os/posix/load_error.hpp"
#include "os/raw_file.hpp"

namespace bulkhead::os {
namespace {

Result<void*> open_library(const std::string& path) {
  if (void* const library = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) {
    return library;
  }
  const std::string message = ::dlerror();
  // The loader takes $ORIGIN from the name that it is given. A plugin that is linked into a folder
  // has its own libraries beside the link's target.
  if (const Result<std::string> target = raw::follow_links(path); target && *target != path) {
    return open_library(*target);
  }
  return explain_load_error(path, message);
}

} // namespace

std::string library_meant(std::string path) {
  return path;
}

bool lacks_export(const std::string& path, std::string_view name) {
  const Result<ElfFile> file = ElfFile::open(path);
  return file && file->lacks_export(name);
}

Result<void*> load_function(const std::string& path, const char* name) {
  if (const Result<ElfFile> file = ElfFile::open(path); !file) {
    return file.error();
  }
  const Result<void*> library = open_library(path);
  return library ? find_function(*library, path, name) : library.error();
}

} // namespace bulkhead::os
