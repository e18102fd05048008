#include "os/posix/load_error.hpp"

#include <cxxabi.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/statvfs.h>

#include <cstdlib>
#include <memory>

#include "os/error.hpp"
#include "os/location.hpp"
#include "os/posix/elf_file.hpp"

namespace bulkhead::os {
namespace {

std::string demangled(const std::string& symbol) {
  int status = 0;
  const std::unique_ptr<char, void (*)(void*)> name(
      ::abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, &status), std::free);
  return symbol.starts_with("_Z") && name ? name.get() : symbol;
}

// The loader's message is "<file>: <complaint>".
class LoadError {
public:
  LoadError(const std::string& path, std::string_view message)
      : path_(path), plugin_(file_name(path)), message_(message),
        file_(message.substr(0, message.find(": "))) {}

  [[nodiscard]] Error explain() const {
    if (says("undefined symbol: ")) {
      return undefined_symbol();
    }
    // The loader's words for a failed open do not say whether it was for lack of a descriptor.
    if (const Descriptor probe(::open("/", O_PATH | O_CLOEXEC)); !probe) {
      return system_error(errno, "cannot load " + path_);
    }
    if (says(": version `")) {
      return missing_version();
    }
    if (says("cannot open shared object file: No such")) {
      return missing_library();
    }
    if (struct statvfs mount{};
        ::statvfs(path_.c_str(), &mount) == 0 && (mount.f_flag & ST_NOEXEC) != 0) {
      return {BH_ERROR_DENIED, path_ + " is on a file system that is mounted with noexec",
              "move the plugin to another file system, or mount that one with exec"};
    }
    if (says("position-independent executable")) {
      return {BH_ERROR_UNSUPPORTED, path_ + " is a program, not a shared library",
              "link the plugin with -shared"};
    }
    if (says("static TLS")) {
      return in_loaders_words(
          "build it without -ftls-model=initial-exec, or name that library in LD_PRELOAD");
    }
    if (says("executable stack")) {
      return in_loaders_words("link it with -Wl,-z,noexecstack");
    }
    if (says("failed to map segment") || says("Cannot allocate memory")) {
      return in_loaders_words("raise `ulimit -v`, and check that no library "
                              "that it needs is on a noexec mount");
    }
    if (file_ != path_) {
      return in_loaders_words(
          fmt::format("install a readable {} that is built for this host", file_name(file_)));
    }
    return in_loaders_words("install the plugin again");
  }

private:
  [[nodiscard]] bool says(std::string_view words) const {
    return message_.find(words) != std::string_view::npos;
  }

  // What follows `words`, up to one of `ends`.
  [[nodiscard]] std::string after(std::string_view words, std::string_view ends) const {
    const std::string_view rest = message_.substr(message_.find(words) + words.size());
    return std::string(rest.substr(0, rest.find_first_of(ends)));
  }

  // "a.so", or "a.so needs libb.so, which".
  [[nodiscard]] std::string subject(const std::string& file) const {
    return file == path_ ? plugin_ : fmt::format("{} needs {}, which", plugin_, file);
  }

  [[nodiscard]] Error in_loaders_words(std::string fix) const {
    return {BH_ERROR_FAILED, fmt::format("cannot load {}: {}", path_, message_), std::move(fix)};
  }

  [[nodiscard]] Error undefined_symbol() const {
    const std::string symbol = after("undefined symbol: ", ",");
    std::string fix = "link the plugin with the library that defines it";
    if (file_ != path_ || says(", version ")) {
      fix = "install the versions of its libraries that the plugin was built with";
    } else if (symbol.starts_with("bh_")) {
      fix = "that function is for hosts; a plugin uses those of its bh_context";
    } else if (symbol.starts_with("__gxx_") || symbol.starts_with("_ZSt") ||
               symbol.starts_with("_ZNSt")) {
      fix = "link the plugin with c++, not with cc";
    } else if (symbol.starts_with("__asan_") || symbol.starts_with("__tsan_")) {
      fix = "build the plugin without the sanitizer, or the host with it";
    }
    return {BH_ERROR_NOT_FOUND,
            fmt::format("{} uses the symbol {}, which no library provides", subject(file_),
                        demangled(symbol)),
            fix};
  }

  [[nodiscard]] Error missing_version() const {
    const std::string user = says("(required by ") ? after("(required by ", ")") : path_;
    return {BH_ERROR_UNSUPPORTED,
            fmt::format("{} was built against a newer {}: this one lacks the version {}",
                        subject(user), file_, after(": version `", "'")),
            fmt::format("install a build of the plugin for this system, or update {}",
                        file_name(file_))};
  }

  [[nodiscard]] Error missing_library() const {
    const std::string needs = fmt::format("{} needs {}", plugin_, file_);
    if (file_.starts_with("libc.musl")) {
      return {BH_ERROR_UNSUPPORTED, needs + ": it is built for musl, as on Alpine Linux",
              "install the plugin's build for glibc"};
    }
    const std::string folder = parent_directory(path_);
    const Result<ElfFile> beside = ElfFile::open(folder + "/" + file_);
    if (beside) {
      return {BH_ERROR_NOT_FOUND, needs + ", which lies beside it, where the loader does not look",
              fmt::format("link the plugin and its libraries with -Wl,-rpath,'$ORIGIN', or add {} "
                          "to LD_LIBRARY_PATH",
                          folder)};
    }
    if (beside.status() != BH_ERROR_NOT_FOUND) {
      return {beside.status(), needs + ", but " + beside.error().reason,
              fmt::format("install a readable {} that is built for this host", file_)};
    }
    return {BH_ERROR_NOT_FOUND, needs + ", which was not found",
            fmt::format("install that library; `ldd {}` lists all that are missing", path_)};
  }

  const std::string& path_;
  std::string plugin_;
  std::string_view message_;
  std::string file_; // the one that the loader complains of
};

} // namespace

Error explain_load_error(const std::string& path, std::string_view message) {
  return LoadError(path, message).explain();
}

Result<void*> find_function(void* library, const std::string& path, const char* name) {
  void* const function = ::dlsym(library, name);
  if (function == nullptr) {
    ::dlerror();
    return Error{
        BH_ERROR_UNSUPPORTED,
        fmt::format("{} is not a Bulkhead plugin: it does not export {}", path, name),
        "define the entry function with BH_PLUGIN_ENTRY, without BH_PLUGIN_STATIC, and let "
        "no version script hide it"};
  }
  return function;
}

} // namespace bulkhead::os
