#include "supervisor/health/loaded_libraries.hpp"

#include "os/file.hpp"

namespace bulkhead {
namespace {

constexpr std::uint32_t library_check_ms = 2000;

} // namespace

void LoadedLibraries::check() {
  for (auto& [path, library] : by_path_) {
    const Result<bh_file_info> now = os::stat_path({nullptr, path.c_str()});
    const bh_file_info& loaded = library.file;
    if (now && now->device == loaded.device && now->inode == loaded.inode &&
        (now->modified_ns != loaded.modified_ns || now->bytes != loaded.bytes) &&
        !std::exchange(library.is_reported, true)) {
      journal_.add(BH_LOG_ERROR, "library_overwritten", library.plugin,
                   path +
                       " was changed in place while it is loaded, so the host may crash. Restart "
                       "the host, and replace libraries by renaming, as `install` and `mv` do");
    }
  }
  if (!by_path_.empty()) {
    next_.start(library_check_ms);
  }
}

bh_file_info LoadedLibraries::add(const std::string& path, const bh_file_info& file,
                                  const std::string& plugin) {
  if (!next_.running()) {
    next_.start(library_check_ms);
  }
  return by_path_.try_emplace(path, Library{file, plugin}).first->second.file;
}

} // namespace bulkhead
