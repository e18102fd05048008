#include "config/credentials_files.hpp"

#include "os/location.hpp"

namespace bulkhead {

void add_credentials_files(const PluginSettings& plugin, View settings,
                           std::set<std::string>& files) {
  const std::string library = os::file_name(plugin.use);
  if (library.substr(0, library.find('.')) != "credentials") {
    return;
  }
  for (const auto& [key, value] : settings.members()) {
    if (!View(value).string().empty() && View(key).string() != "environment") {
      files.emplace(View(value).string());
    }
  }
}

std::set<std::string> credentials_files_of(const Config& config) {
  std::set<std::string> files = config.other_credentials_files;
  for (const PluginConfig& plugin : config.plugins) {
    add_credentials_files(plugin.settings, plugin.settings.config, files);
  }
  return files;
}

} // namespace bulkhead
