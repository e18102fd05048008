#include "os/location.hpp"

#include <dlfcn.h>
#include <fcntl.h>

#include <array>
#include <climits>
#include <cstdlib>

#include "os/error.hpp"
#include "os/posix/descriptor.hpp"

namespace bulkhead::os {
namespace {

std::string resolved_or_empty(const char* path) {
  std::array<char, PATH_MAX> buffer{};
  return ::realpath(path, buffer.data()) != nullptr ? buffer.data() : "";
}

} // namespace

Result<std::string> absolute_path(std::string_view path, std::string_view base) {
  std::string whole(path.starts_with('/') ? "" : base);
  if (!path.starts_with('/') && base.empty()) {
    std::array<char, PATH_MAX> buffer{};
    if (::getcwd(buffer.data(), buffer.size()) == nullptr) {
      return system_error(errno, "cannot find the working directory");
    }
    whole = buffer.data();
  }
  whole.reserve(whole.size() + 1 + path.size());
  while (!path.empty()) {
    const std::string_view part = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(part.size() + 1, path.size()));
    if (!part.empty() && part != ".") {
      whole.append(whole.ends_with('/') ? "" : "/").append(part);
    }
  }
  return whole.empty() ? "/" : whole;
}

std::string parent_directory(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  return std::string(slash == std::string_view::npos ? "."
                                                     : path.substr(0, slash == 0 ? 1 : slash));
}

std::string file_name(std::string_view path) {
  return std::string(path.substr(path.rfind('/') + 1));
}

bool looks_like_path(std::string_view text) {
  return text.find_first_of("/.") != std::string_view::npos;
}

Result<std::string> read_input(const std::string& path, std::size_t most) {
  const Descriptor file(uninterrupted([&] { return ::open(path.c_str(), O_RDONLY | O_CLOEXEC); }));
  if (!file) {
    return system_error(errno, "cannot open " + path);
  }
  std::string text;
  std::array<char, 16384> buffer{};
  while (text.size() < most) {
    const ssize_t count =
        uninterrupted([&] { return ::read(file.get(), buffer.data(), buffer.size()); });
    if (count < 0) {
      return system_error(errno, "cannot read " + path);
    }
    if (count == 0) {
      break;
    }
    text.append(buffer.data(), count);
  }
  return text;
}

std::string program_path() {
  return resolved_or_empty("/proc/self/exe");
}

std::string own_binary_path() {
  Dl_info info{};
  const bool found = ::dladdr(reinterpret_cast<void*>(&own_binary_path), &info) != 0;
  // For the program itself, dladdr gives argv[0], which need not be a path.
  const bool library = found && std::string_view(info.dli_fname).find(".so") != std::string::npos;
  return library ? resolved_or_empty(info.dli_fname) : program_path();
}

} // namespace bulkhead::os
