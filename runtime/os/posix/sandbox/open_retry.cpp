// retry_refused_opens of sandbox.hpp.
//
// The filter sends few opens of the plugin's own process to the broker, since the detour is slow.
// So Landlock refuses some that the broker would serve: that of a system file which has been
// replaced, or of /proc/self after a fork. Here the libraries in the process are bound to versions
// of `open`, `fopen` and `opendir` that ask the broker after such a refusal. The sandbox's safety
// does not rest on this: any code could ask the broker itself.
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "os/posix/kernel.hpp"
#include "os/posix/sandbox/system_call_filter.hpp"
#include "os/sandbox.hpp"

namespace bulkhead::os {
namespace {

#if defined(__GLIBC__) && (defined(__x86_64__) || defined(__aarch64__))

bool may_be_served(const char* path) {
  return errno == EACCES &&
         (std::strncmp(path, "/etc/", 5) == 0 || std::strncmp(path, "/proc/", 6) == 0);
}

int open_by_broker(const char* path, int flags) {
  return static_cast<int>(kernel(SYS_openat, AT_FDCWD, path, flags, mode_that_asks_broker));
}

int retrying_openat(int start, const char* path, int flags, mode_t mode) {
  const int file = ::openat(start, path, flags, mode); // NOLINT(android-cloexec-open)
  return file < 0 && (flags & (O_ACCMODE | O_CREAT)) == O_RDONLY && may_be_served(path)
             ? open_by_broker(path, flags)
             : file;
}

int retrying_open(const char* path, int flags, mode_t mode) {
  const int file = ::open(path, flags, mode); // NOLINT(android-cloexec-open)
  return file < 0 && (flags & (O_ACCMODE | O_CREAT)) == O_RDONLY && may_be_served(path)
             ? open_by_broker(path, flags)
             : file;
}

FILE* retrying_fopen(const char* path, const char* mode) {
  FILE* const stream = std::fopen(path, mode);
  if (stream != nullptr || mode[0] != 'r' || std::strchr(mode, '+') != nullptr ||
      !may_be_served(path)) {
    return stream;
  }
  const int file = open_by_broker(path, std::strchr(mode, 'e') != nullptr ? O_CLOEXEC : 0);
  return file >= 0 ? ::fdopen(file, mode) : nullptr;
}

DIR* retrying_opendir(const char* path) {
  DIR* const names = ::opendir(path);
  if (names != nullptr || !may_be_served(path)) {
    return names;
  }
  const int file = open_by_broker(path, O_DIRECTORY | O_CLOEXEC);
  return file >= 0 ? ::fdopendir(file) : nullptr;
}

void* replacement_for(const char* symbol) {
  if (symbol[0] != 'o' && symbol[0] != 'f' && std::strncmp(symbol, "__open", 6) != 0) {
    return nullptr;
  }
  const std::string_view name(symbol);
  if (name == "open" || name == "open64" || name == "__open_2" || name == "__open64_2") {
    return reinterpret_cast<void*>(retrying_open);
  }
  if (name == "openat" || name == "openat64") {
    return reinterpret_cast<void*>(retrying_openat);
  }
  if (name == "fopen" || name == "fopen64") {
    return reinterpret_cast<void*>(retrying_fopen);
  }
  return name == "opendir" ? reinterpret_cast<void*>(retrying_opendir) : nullptr;
}

// A program or library in this process, and the table in which the loader puts its imports.
class LoadedObject {
public:
  explicit LoadedObject(const dl_phdr_info& info)
      : name_(info.dlpi_name), base_(info.dlpi_addr), parts_(info.dlpi_phdr, info.dlpi_phnum) {}

  void bind_to_replacements() const {
    // Opening it waits until the loader is done with it, and keeps it from being unloaded.
    void* const handle = ::dlopen(name_.empty() ? nullptr : name_.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (handle == nullptr) {
      return;
    }
    if (!holds(PT_LOAD, reinterpret_cast<ElfW(Addr)>(retrying_open))) {
      bind(DT_JMPREL, 0, dynamic(DT_PLTRELSZ) / sizeof(ElfW(Rela)));
      if (dynamic(DT_PLTRELSZ) == 0 || (dynamic(DT_FLAGS) & DF_BIND_NOW) != 0) {
        bind(DT_RELA, dynamic(DT_RELACOUNT), dynamic(DT_RELASZ) / sizeof(ElfW(Rela)));
      }
    }
    ::dlclose(handle);
  }

private:
  [[nodiscard]] bool holds(ElfW(Word) type, ElfW(Addr) address) const {
    return std::ranges::any_of(parts_, [&](const ElfW(Phdr) & part) {
      return part.p_type == type && address - (base_ + part.p_vaddr) < part.p_memsz;
    });
  }

  [[nodiscard]] ElfW(Xword) dynamic(ElfW(Sxword) tag) const {
    const auto part = std::ranges::find(parts_, ElfW(Word){PT_DYNAMIC}, &ElfW(Phdr)::p_type);
    for (const auto* entry =
             reinterpret_cast<const ElfW(Dyn)*>(part != parts_.end() ? base_ + part->p_vaddr : 0);
         entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == tag) {
        return entry->d_un.d_val;
      }
    }
    return 0;
  }

  // glibc makes these addresses absolute, unless their section is read-only.
  template <class Item> [[nodiscard]] const Item* table(ElfW(Sxword) tag) const {
    const ElfW(Addr) address = dynamic(tag);
    return reinterpret_cast<const Item*>(address < base_ ? base_ + address : address);
  }

  void bind(ElfW(Sxword) tag, std::size_t first, std::size_t end) const {
    const auto* const relocations = table<ElfW(Rela)>(tag);
    const auto* const symbols = table<ElfW(Sym)>(DT_SYMTAB);
    const auto* const names = table<char>(DT_STRTAB);
    for (std::size_t index = first; index < end; ++index) {
      const ElfW(Rela)& relocation = relocations[index];
      const auto type = ELF64_R_TYPE(relocation.r_info);
      if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT && type != R_AARCH64_JUMP_SLOT &&
          type != R_AARCH64_GLOB_DAT) {
        continue;
      }
      const ElfW(Sym)& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
      if (void* const own =
              symbol.st_shndx == SHN_UNDEF ? replacement_for(names + symbol.st_name) : nullptr) {
        store(base_ + relocation.r_offset, own);
      }
    }
  }

  void store(ElfW(Addr) slot, void* function) const {
    const auto page_size = static_cast<ElfW(Addr)>(::getpagesize());
    const ElfW(Addr) page = slot - slot % page_size;
    // The loader protects only the pages that end within that part.
    const bool is_protected = holds(PT_GNU_RELRO, page + page_size - 1);
    if (is_protected &&
        ::mprotect(reinterpret_cast<void*>(page), page_size, PROT_READ | PROT_WRITE) != 0) {
      return;
    }
    __atomic_store_n(reinterpret_cast<void**>(slot), function, __ATOMIC_RELEASE);
    if (is_protected) {
      ::mprotect(reinterpret_cast<void*>(page), page_size, PROT_READ);
    }
  }

  std::string name_;
  ElfW(Addr) base_;
  std::span<const ElfW(Phdr)> parts_;
};

void bind_all_objects() {
  std::vector<LoadedObject> objects;
  ::dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* found) {
        static_cast<std::vector<LoadedObject>*>(found)->emplace_back(*info);
        return 0;
      },
      &objects);
  std::ranges::for_each(objects, &LoadedObject::bind_to_replacements);
}

#else

void bind_all_objects() {}

#endif

} // namespace

void retry_refused_opens() {
  bind_all_objects();
}

} // namespace bulkhead::os
