#include "config/folder_restrictions.hpp"

#include <set>
#include <utility>

#include "config/restrictions.hpp"
#include "os/file.hpp"
#include "os/location.hpp"
#include "os/raw_file.hpp"
#include "os/sandbox.hpp"

namespace bulkhead {
namespace {

// Knows a folder's files by what they are, since a link can give one any name.
class FolderContent {
public:
  explicit FolderContent(const std::string& folder) : folder_(folder) {}

  bool has(const std::string& library) {
    if (os::real_path(os::parent_directory(library)) == folder_ ||
        os::parent_directory(os::real_path(library)) == folder_) {
      return true;
    }
    if (!std::exchange(is_listed_, true)) {
      list();
    }
    const Result<bh_file_info> file = os::stat_path({nullptr, library.c_str()});
    return file && files_.contains({file->device, file->inode});
  }

private:
  void list() {
    const Result<std::vector<std::string>> names = os::raw::list(folder_, "");
    for (const std::string& name : names ? *names : std::vector<std::string>()) {
      const std::string path = folder_ + "/" + name;
      if (const Result<bh_file_info> file = os::stat_path({nullptr, path.c_str()})) {
        files_.emplace(file->device, file->inode);
      }
    }
  }

  const std::string& folder_;
  bool is_listed_ = false;
  std::set<std::pair<std::uint64_t, std::uint64_t>> files_;
};

// `is_in_folder` asks the disk, so it is asked last.
template <class Test>
void inherit_restrictions(PluginConfig& plugin, const PluginSettings& folder, Test is_in_folder) {
  PluginSettings& own = plugin.settings;
  const Waivers& waived = plugin.policy.waivers;
  const bool sandbox = folder.sandbox && !own.sandbox && !waived.sandbox;
  const bool memory = folder.memory_limit != 0 && own.memory_limit == 0 && !waived.memory_limit;
  const bool cpu = folder.cpu_percent != 0 && own.cpu_percent == 0 && !waived.cpu_limit;
  const bool descriptors = folder.limit && !own.limit;
  if (!(sandbox || memory || cpu || descriptors) || !is_in_folder()) {
    return;
  }
  own.sandbox = sandbox ? folder.sandbox : own.sandbox;
  own.memory_limit = memory ? folder.memory_limit : own.memory_limit;
  own.cpu_percent = cpu ? folder.cpu_percent : own.cpu_percent;
  own.limit = descriptors ? folder.limit : own.limit;
  if (own.reserve && own.limit && *own.reserve > *own.limit) {
    own.reserve = own.limit;
  }
  isolate_if_restricted(own);
}

} // namespace

void apply_folder_restrictions(Config& config) {
  for (const PluginFolder& folder : config.folders) {
    FolderContent content(folder.path);
    for (PluginConfig& plugin : config.plugins) {
      const std::string& library = plugin.settings.path;
      inherit_restrictions(plugin, folder.defaults.settings,
                           [&] { return !library.empty() && content.has(library); });
    }
  }
}

} // namespace bulkhead
