#include "system/inspection.hpp"

#include <link.h>
#include <malloc.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>

// A sanitizer replaces the allocator, and then has this.
// NOLINTNEXTLINE(*-reserved-*)
extern "C" [[gnu::weak]] std::size_t __sanitizer_get_current_allocated_bytes();

namespace bulkhead::os {
namespace {

// Zeros past the end of the file.
template <class Part> Part read_at(std::ifstream& file, std::uint64_t offset) {
  Part part{};
  file.seekg(static_cast<std::streamoff>(offset)).read(reinterpret_cast<char*>(&part), sizeof part);
  return file ? part : Part{};
}

} // namespace

std::vector<std::string> exported_names(const std::string& library) {
  static const std::set<std::string> linkers{"_init", "_fini", "_edata", "_end", "__bss_start"};
  std::ifstream file(library, std::ios::binary);
  const auto header = read_at<ElfW(Ehdr)>(file, 0);
  const auto section = [&](std::size_t index) {
    return read_at<ElfW(Shdr)>(file, header.e_shoff + index * sizeof(ElfW(Shdr)));
  };
  std::vector<std::string> names;
  for (std::size_t index = 0; index < header.e_shnum; ++index) {
    const ElfW(Shdr) table = section(index);
    for (std::uint64_t at = 0; table.sh_type == SHT_DYNSYM && at < table.sh_size && file;
         at += sizeof(ElfW(Sym))) {
      const auto symbol = read_at<ElfW(Sym)>(file, table.sh_offset + at);
      const std::uint64_t name_at = section(table.sh_link).sh_offset + symbol.st_name;
      std::string name;
      std::getline(file.seekg(static_cast<std::streamoff>(name_at)), name, '\0');
      if (symbol.st_shndx != SHN_UNDEF && symbol.st_shndx != SHN_ABS &&
          ELF64_ST_BIND(symbol.st_info) != STB_LOCAL && !linkers.contains(name)) {
        names.push_back(name);
      }
    }
  }
  return names;
}

std::uint64_t heap_bytes() {
  if (__sanitizer_get_current_allocated_bytes != nullptr) {
    return __sanitizer_get_current_allocated_bytes();
  }
#ifdef __GLIBC__
  // Small blocks that were freed into this thread's cache count as handed out. A cache that is full
  // counts the same each time.
  for (std::size_t size = 24; size <= 1032; size += 16) {
    std::array<void* volatile, 32> blocks{};
    for (void* volatile& block : blocks) {
      block = std::malloc(size);
    }
    for (void* const block : blocks) {
      std::free(block);
    }
  }
  const struct mallinfo2 heap = ::mallinfo2();
  return heap.uordblks + heap.hblkhd;
#else
  return 0;
#endif
}

std::uint32_t thread_count() {
  std::error_code unreadable;
  return static_cast<std::uint32_t>(
      std::distance(std::filesystem::directory_iterator("/proc/self/task", unreadable), {}));
}

std::optional<std::vector<std::string>> environment_to_filter() {
  std::vector<std::string> entries;
  for (char** entry = ::environ; *entry != nullptr; ++entry) {
    entries.emplace_back(*entry);
  }
  return entries;
}

std::string path_for_others(unsigned descriptor) {
  return "/proc/" + std::to_string(::getpid()) + "/fd/" + std::to_string(descriptor);
}

std::string command_path() {
  return std::filesystem::read_symlink("/proc/self/exe");
}

} // namespace bulkhead::os
