// libraries_brought_by of sandbox.hpp, and the helper's part of code_copy.hpp.
#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "os/code_copy.hpp"
#include "os/location.hpp"
#include "os/posix/elf_file.hpp"
#include "os/sandbox.hpp"

namespace bulkhead::os {
namespace {

constexpr std::size_t most_own_libraries = 256;

void add_search_path(std::vector<std::string>& directories, std::string_view list,
                     const std::string& origin) {
  while (!list.empty()) {
    std::string directory(list.substr(0, list.find(':')));
    list.remove_prefix(std::min(directory.size() + 1, list.size()));
    for (const std::string_view variable : {"$ORIGIN", "${ORIGIN}"}) {
      if (directory.starts_with(variable)) {
        directory.replace(0, variable.size(), origin);
      }
    }
    if (!directory.empty() && directories.size() < most_own_libraries) {
      directories.push_back(std::move(directory));
    }
  }
}

// Finds, as the loader would, the libraries that one brings along. A library can name any file as
// one that it needs, so only shared libraries count.
class LibrarySearch {
public:
  void add(const std::string& path, std::vector<std::string> directories) {
    const Result<ElfFile> file = ++tried_ <= most_tries ? ElfFile::open(path) : Error{};
    const std::string real = file ? real_path(path) : "";
    if (!file || found.size() == most_own_libraries || !found.insert(real).second) {
      return;
    }
    add_needs(file->needs(), path, real, std::move(directories));
  }

  // Those of a library that lies at `path`, which leads to `real`.
  void add_needs(const ElfFile::Needs& needs, const std::string& path, const std::string& real,
                 std::vector<std::string> directories) {
    add_search_path(directories, needs.run_path, parent_directory(path));
    add_search_path(directories, needs.run_path, parent_directory(real));
    for (const std::string& name : needs.libraries) {
      if (name.find('/') != std::string::npos) {
        add(name, directories);
        continue;
      }
      for (const std::string& directory : directories) {
        add(fmt::format("{}/{}", directory, name), directories);
      }
    }
  }

  std::set<std::string> found;

private:
  static constexpr std::size_t most_tries = 20'000;
  std::size_t tried_ = 0;
};

std::vector<std::string> directories_of_environment() {
  std::vector<std::string> directories;
  const char* const search_path = std::getenv("LD_LIBRARY_PATH");
  add_search_path(directories, search_path != nullptr ? search_path : "", ".");
  return directories;
}

} // namespace

std::vector<std::string> libraries_brought_by(std::span<const std::string> libraries) {
  const std::vector<std::string> directories = directories_of_environment();
  LibrarySearch search;
  for (const std::string& path : libraries) {
    search.add(path, directories);
  }
  return {search.found.begin(), search.found.end()};
}

std::vector<std::string> libraries_of_copy(const std::string& copy, const std::string& original) {
  LibrarySearch search;
  if (const Result<ElfFile> file = ElfFile::open(copy)) {
    search.add_needs(file->needs(), original, real_path(original), directories_of_environment());
  }
  return {search.found.begin(), search.found.end()};
}

// The loader takes a library that is loaded already for one of the same soname. One that needs
// another of the list loads in a later round.
void prepare_load_of_copy(const std::string& copy, const std::string& original) {
  std::vector<std::string> left = libraries_of_copy(copy, original);
  while (std::erase_if(left, [](const std::string& path) {
           return ::dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL) != nullptr;
         }) != 0) {
  }
}

} // namespace bulkhead::os
