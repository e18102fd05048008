#include "os/posix/elf_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include "os/error.hpp"
#include "os/raw_file.hpp"

// The linker's name for the ELF header of the binary that holds this code.
extern "C" const ElfW(Ehdr) __ehdr_start; // NOLINT(*-reserved-*)

namespace bulkhead::os {
namespace {

std::string architecture(const ElfW(Ehdr) & header) {
  const char* const bits = header.e_ident[EI_CLASS] == ELFCLASS32 ? "32-bit" : "64-bit";
  switch (header.e_machine) {
  case EM_386:
  case EM_X86_64: return fmt::format("{} x86", bits);
  case EM_ARM:
  case EM_AARCH64: return fmt::format("{} Arm", bits);
  case EM_RISCV: return fmt::format("{} RISC-V", bits);
  default: return fmt::format("{} ELF machine {}", bits, header.e_machine);
  }
}

// The most that is read of a table of symbols or names. The largest libraries have a tenth of it.
constexpr std::uint64_t largest_table_bytes = 64U << 20U;

constexpr const char* point_at_library =
    "point `use` at the plugin's .so file; for an MCP server, write `run` in its place";

// Recognises files that are often mistaken for a library.
Error explain_foreign_file(const std::string& path, std::string_view beginning) {
  struct Kind {
    std::string_view magic;
    const char* description;
    const char* fix;
  };
  static constexpr Kind kinds[] = {
      {"MZ", "a Windows library", "install the plugin's build for Linux"},
      {"\xCF\xFA\xED\xFE", "a macOS library", "install the plugin's build for Linux"},
      {"\xCA\xFE\xBA\xBE", "a macOS library", "install the plugin's build for Linux"},
      {"!<arch>", "a static library", "link the plugin with -shared"},
      {"version https://git-lfs", "a pointer of Git LFS", "run `git lfs pull`"},
      {"\x1F\x8B", "a gzip archive", "unpack it"},
      {"PK\x03\x04", "a zip archive", "unpack it"}};
  const std::string reason = path + " is not a shared library for this system";
  for (const auto& [magic, description, fix] : kinds) {
    if (beginning.starts_with(magic)) {
      return {BH_ERROR_CORRUPT, fmt::format("{}: it is {}", reason, description), fix};
    }
  }
  return {BH_ERROR_CORRUPT, reason, point_at_library};
}

Error explain_failed_open(const std::string& path, int number) {
  Error error = system_error(number, "cannot open " + path);
  struct stat status {};
  if (error.status == BH_ERROR_NOT_FOUND) {
    error.fix = "install the plugin or correct `use`";
    if (const Result<std::string> target = raw::follow_links(path); target && *target != path) {
      error.reason = fmt::format("{} is a link to {}, which does not exist", path, *target);
      error.fix = "install the plugin again, or remove the link";
    }
  } else if (number == ELOOP) {
    error.fix = "point the link at the plugin's file";
  } else if (error.status == BH_ERROR_DENIED && ::stat(path.c_str(), &status) == 0) {
    error.reason += fmt::format(" (mode {:04o}, owner {}; this process runs as user {})",
                                status.st_mode & 07777, status.st_uid, ::geteuid());
    error.fix = "make the file readable";
  } else if (error.status == BH_ERROR_DENIED) {
    error.fix = fmt::format("let user {} enter each directory on the way to it", ::geteuid());
  }
  return error;
}

} // namespace

template <class Part>
std::vector<Part> ElfFile::read(std::uint64_t offset, std::uint64_t count) const {
  if (offset > size_ || count > std::min(size_ - offset, largest_table_bytes) / sizeof(Part)) {
    return {};
  }
  std::vector<Part> parts(count);
  const std::size_t bytes = count * sizeof(Part);
  const ssize_t got = ::pread(file_.get(), parts.data(), bytes, static_cast<off_t>(offset));
  return got == static_cast<ssize_t>(bytes) ? parts : std::vector<Part>();
}

Result<ElfFile> ElfFile::open(const std::string& path) {
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status {};
  if (!file || ::fstat(file.get(), &status) != 0) {
    return explain_failed_open(path, errno);
  }
  if (!S_ISREG(status.st_mode)) {
    return Error{BH_ERROR_ARGUMENT, path + " is not a regular file", point_at_library};
  }
  ElfFile library(std::move(file), status.st_size);
  if (const Result<void> checked = library.check(path); !checked) {
    return checked.error();
  }
  return library;
}

Result<ElfFile> ElfFile::open_any(const std::string& path) {
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status {};
  if (!file || ::fstat(file.get(), &status) != 0) {
    return explain_failed_open(path, errno);
  }
  ElfFile binary(std::move(file), S_ISREG(status.st_mode) ? status.st_size : 0);
  const auto header = binary.read<ElfW(Ehdr)>(0, 1);
  if (header.empty() || std::memcmp(header[0].e_ident, ELFMAG, SELFMAG) != 0) {
    return Error{BH_ERROR_CORRUPT, path + " is no ELF file"};
  }
  binary.header_ = header[0];
  return binary;
}

// A stripped file has only the second of the two tables, with what it exports.
std::vector<std::string> ElfFile::functions_at(std::span<const std::uint64_t> addresses) const {
  std::vector<std::string> names(addresses.size());
  const auto sections = read<ElfW(Shdr)>(header_.e_shoff, header_.e_shnum);
  for (const ElfW(Shdr) & table : sections) {
    if ((table.sh_type != SHT_SYMTAB && table.sh_type != SHT_DYNSYM) ||
        table.sh_link >= sections.size()) {
      continue;
    }
    const ElfW(Shdr)& texts = sections[table.sh_link];
    for (const auto& symbol : read<ElfW(Sym)>(table.sh_offset, table.sh_size / sizeof(ElfW(Sym)))) {
      for (std::size_t index = 0; index < addresses.size(); ++index) {
        if (addresses[index] - symbol.st_value < symbol.st_size && names[index].empty() &&
            ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_name < texts.sh_size) {
          const auto text =
              read<char>(texts.sh_offset + symbol.st_name,
                         std::min<std::uint64_t>(texts.sh_size - symbol.st_name, 2048));
          names[index].assign(text.begin(), std::ranges::find(text, '\0'));
        }
      }
    }
  }
  return names;
}

// dlopen maps segments without looking at the file's size, and dies of SIGBUS if they are cut off.
Result<void> ElfFile::check(const std::string& path) {
  const Error truncated{BH_ERROR_CORRUPT,
                        fmt::format("{} is truncated: it has only {} bytes", path, size_),
                        "install the plugin again"};
  const std::vector<char> bytes = read<char>(0, std::min<std::uint64_t>(size_, sizeof header_));
  const std::string_view beginning(bytes.data(), bytes.size());
  if (!std::string_view(ELFMAG).starts_with(beginning.substr(0, SELFMAG))) {
    return explain_foreign_file(path, beginning);
  }
  if (bytes.size() < sizeof header_) {
    return truncated;
  }
  std::memcpy(&header_, bytes.data(), sizeof header_);
  if (architecture(header_) != architecture(__ehdr_start)) {
    return Error{BH_ERROR_UNSUPPORTED,
                 fmt::format("{} is built for {}, and this host for {}", path,
                             architecture(header_), architecture(__ehdr_start)),
                 "install the plugin's build for " + architecture(__ehdr_start)};
  }
  if (header_.e_type != ET_DYN) {
    return Error{BH_ERROR_UNSUPPORTED,
                 fmt::format("{} is {}, not a shared library", path,
                             header_.e_type == ET_REL ? "an object file" : "a program"),
                 "link the plugin with -shared"};
  }
  const auto segments = read<ElfW(Phdr)>(header_.e_phoff, header_.e_phnum);
  const auto is_cut_off = [this](const ElfW(Phdr) & segment) {
    return segment.p_offset > size_ || segment.p_filesz > size_ - segment.p_offset;
  };
  if (segments.size() != header_.e_phnum || std::ranges::any_of(segments, is_cut_off)) {
    return truncated;
  }
  return {};
}

ElfFile::Needs ElfFile::needs() const {
  const auto sections = read<ElfW(Shdr)>(header_.e_shoff, header_.e_shnum);
  const auto table = std::ranges::find(sections, ElfW(Word){SHT_DYNAMIC}, &ElfW(Shdr)::sh_type);
  if (table == sections.end() || table->sh_link >= sections.size()) {
    return {};
  }
  const auto text =
      read<char>(sections[table->sh_link].sh_offset, sections[table->sh_link].sh_size);
  Needs found;
  constexpr std::uint64_t most_entries = 1024;
  for (const auto& entry : read<ElfW(Dyn)>(
           table->sh_offset, std::min(table->sh_size / sizeof(ElfW(Dyn)), most_entries))) {
    const std::uint64_t offset = std::min<std::uint64_t>(entry.d_un.d_val, text.size());
    const std::string_view rest = std::string_view(text.data(), text.size()).substr(offset, 4096);
    const std::string_view name = rest.substr(0, rest.find('\0'));
    if (entry.d_tag == DT_NEEDED) {
      found.libraries.emplace_back(name);
    } else if (entry.d_tag == DT_RUNPATH || entry.d_tag == DT_RPATH) {
      found.run_path.append(name).append(":");
    }
  }
  return found;
}

bool ElfFile::lacks_export(std::string_view name) const {
  const auto sections = read<ElfW(Shdr)>(header_.e_shoff, header_.e_shnum);
  const auto table = std::ranges::find(sections, ElfW(Word){SHT_DYNSYM}, &ElfW(Shdr)::sh_type);
  if (table == sections.end() || table->sh_link >= sections.size()) {
    return false;
  }
  const auto symbols = read<ElfW(Sym)>(table->sh_offset, table->sh_size / sizeof(ElfW(Sym)));
  const auto text =
      read<char>(sections[table->sh_link].sh_offset, sections[table->sh_link].sh_size);
  const std::string terminated = std::string(name) + '\0';
  const auto is_it = [&](const ElfW(Sym) & symbol) {
    return symbol.st_shndx != SHN_UNDEF && symbol.st_name < text.size() &&
           std::string_view(text.data(), text.size())
               .substr(symbol.st_name)
               .starts_with(terminated);
  };
  return !symbols.empty() && !text.empty() && std::ranges::none_of(symbols, is_it);
}

} // namespace bulkhead::os
