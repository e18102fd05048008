#include "config/folder_restrictions.hpp"

#include <set>
#include <utility>

#include "config/program_files.hpp"
#include "config/restrictions.hpp"
#include "os/file.hpp"
#include "os/location.hpp"
#include "os/raw_file.hpp"
#include "os/sandbox.hpp"
#include "text/words.hpp"

namespace bulkhead {
namespace {

// Knows a folder's files by what they are, since a link can give one any name.
class FolderContent {
public:
  explicit FolderContent(const std::string& folder) : folder_(folder) {}

  bool has(const PluginConfig& plugin) {
    if (plugin.settings.program) {
      return std::ranges::any_of(code_of_program(plugin.settings),
                                 [&](const std::string& file) { return has(plugin, file); });
    }
    return !plugin.settings.path.empty() && has(plugin, plugin.settings.path);
  }

private:
  bool has(const PluginConfig& plugin, const std::string& library) {
    for (const std::string& directory : {os::real_path(os::parent_directory(library)),
                                         os::parent_directory(os::real_path(library))}) {
      if (directory == folder_ || (!plugin.policy.discovered && is_meant_for(directory))) {
        return true;
      }
    }
    if (!std::exchange(is_listed_, true)) {
      list();
    }
    const Result<bh_file_info> file = os::stat_path({nullptr, library.c_str()});
    return file && files_.contains({file->device, file->inode});
  }

  // A plugin that another folder has brought goes by that one.
  [[nodiscard]] bool is_meant_for(const std::string& directory) const {
    return is_within(std::span(&folder_, 1), directory) ||
           (may_be_same_folder(folder_, directory) && !os::stat_path({nullptr, folder_.c_str()}));
  }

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
  const bool recycle = folder.pool.recycles() && !own.pool.recycles() && !waived.recycle;
  const bool timeout =
      folder.pool.call_timeout_ms != 0 && own.pool.call_timeout_ms == 0 && !waived.call_timeout;
  if (!(sandbox || memory || cpu || descriptors || recycle || timeout) || !is_in_folder()) {
    return;
  }
  own.sandbox = sandbox ? folder.sandbox : own.sandbox;
  own.memory_limit = memory ? folder.memory_limit : own.memory_limit;
  own.cpu_percent = cpu ? folder.cpu_percent : own.cpu_percent;
  own.limit = descriptors ? folder.limit : own.limit;
  if (recycle) {
    own.pool.recycle_calls = folder.pool.recycle_calls;
    own.pool.recycle_memory = folder.pool.recycle_memory;
  }
  own.pool.call_timeout_ms = timeout ? folder.pool.call_timeout_ms : own.pool.call_timeout_ms;
  if (own.reserve && own.limit && *own.reserve > *own.limit) {
    own.reserve = own.limit;
  }
  isolate_if_restricted(own);
}

} // namespace

bool may_be_same_folder(const std::string& missing, const std::string& other) {
  constexpr std::size_t most_edits = 2;
  return edits_between(missing, other) <= most_edits;
}

void apply_folder_restrictions(Config& config) {
  for (const PluginFolder& folder : config.folders) {
    FolderContent content(folder.path);
    for (PluginConfig& plugin : config.plugins) {
      inherit_restrictions(plugin, folder.defaults.settings, [&] { return content.has(plugin); });
    }
  }
}

} // namespace bulkhead
