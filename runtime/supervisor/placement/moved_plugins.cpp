#include "supervisor/placement/moved_plugins.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/sha256.hpp"
#include "os/raw_file.hpp"
#include "supervisor/manifest/library_identity.hpp"
#include "value/json.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t largest_move_record = 4096;

// A bundled plugin changes with the release.
std::string moved_library(const Plugin& plugin, const std::optional<bh_file_info>& file) {
  if (plugin.settings().path.empty()) {
    return plugin.settings().use + " " BULKHEAD_VERSION;
  }
  return file ? library_identity(*file) : library_identity(plugin.settings().path);
}

} // namespace

// An id may hold any character.
std::string MovedPlugins::path_of(const Plugin& plugin) const {
  const Digest digest = sha256(plugin.id());
  return fmt::format("{}/{:02x}.json", directory_,
                     fmt::join(digest.begin(), digest.begin() + 8, ""));
}

void MovedPlugins::add(const Plugin& plugin, std::string_view reason) const {
  if (directory_.empty() || !os::raw::make_directories(directory_, false)) {
    return;
  }
  static_cast<void>(os::raw::remove(path_of(plugin)));
  if (const Result<os::raw::RawFile> file = os::raw::RawFile::create(path_of(plugin))) {
    const Value record = bh::map({{"plugin", plugin.id()},
                                  {"library", moved_library(plugin, plugin.library_file)},
                                  {"reason", reason}});
    static_cast<void>(file->write(write_json(record) + "\n"));
  }
}

std::string MovedPlugins::reason_for(const Plugin& plugin) const {
  if (directory_.empty()) {
    return "";
  }
  const Result<std::string> text = os::raw::read(path_of(plugin), largest_move_record);
  const Result<Value> record = text ? parse_json(*text) : text.error();
  const bool holds = record && (*record)["library"].string() == moved_library(plugin, std::nullopt);
  return holds ? std::string((*record)["reason"].string()) : "";
}

} // namespace bulkhead
