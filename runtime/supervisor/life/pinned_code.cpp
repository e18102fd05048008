#include "supervisor/life/pinned_code.hpp"

#include <fmt/format.h>

#include "base/sha256.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t largest_pinned_file = std::size_t{1} << 30U;

} // namespace

Result<std::unique_ptr<os::FrozenFile>> open_pinned(const PluginSettings& settings,
                                                    const std::string& file) {
  Result<std::unique_ptr<os::FrozenFile>> frozen = os::FrozenFile::open(file, largest_pinned_file);
  if (!frozen) {
    Error error = frozen.error();
    if (error.status == BH_ERROR_NOT_FOUND) {
      error.fix = "install the plugin or correct `use`";
    } else if (error.status == BH_ERROR_TOO_LARGE) {
      error.fix = "`sha256` can pin a file of up to 1 GiB";
    }
    return error;
  }
  const std::string found = fmt::format("{:02x}", fmt::join(sha256((*frozen)->content()), ""));
  if (found != settings.sha256) {
    return Error{BH_ERROR_DENIED,
                 fmt::format("{} is not the file that `sha256` pins: its digest is {}, not {}",
                             settings.path, found, settings.sha256),
                 "install the pinned build; or, if you trust this one, give `sha256` its digest"};
  }
  return frozen;
}

Result<void*> PinnedLibraries::load_function(const PluginSettings& settings,
                                             const std::string& file, const char* name) {
  void*& function = by_digest_and_path_[settings.sha256 + settings.path];
  if (function == nullptr) {
    const Result<std::unique_ptr<os::FrozenFile>> frozen = open_pinned(settings, file);
    Result<void*> loaded = frozen ? (*frozen)->load_function(settings.path, name) : frozen.error();
    if (!loaded) {
      return loaded;
    }
    function = *loaded;
  }
  return function;
}

} // namespace bulkhead
