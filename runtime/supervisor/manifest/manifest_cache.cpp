#include "supervisor/manifest/manifest_cache.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "os/file.hpp"
#include "os/raw_file.hpp"
#include "supervisor/manifest/cache_file.hpp"
#include "value/binary.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t largest_cache = std::size_t{16} << 20U;

// Other configs may share the home, so entries that this one has not used are kept, up to here.
constexpr std::size_t most_unused_entries = 1000;

bool are_current(View stamps) {
  return std::ranges::all_of(stamps.members(), [](const bh_member& each) {
    const std::string path(View(each.key).string());
    const Result<bh_file_info> file = os::stat_path({nullptr, path.c_str()});
    return View(each.value).bytes() == (file ? stamp_of(*file) : "");
  });
}

// The first line of the file. The rest is one encoded map, from keys to encoded manifests.
std::string heading_for(std::string_view body) {
  return fmt::format("bulkhead {} {:016x}\n", BULKHEAD_VERSION,
                     std::hash<std::string_view>()(body));
}

} // namespace

std::string stamp_of(const bh_file_info& file) {
  const std::array<std::uint64_t, 5> numbers{file.device, file.inode, file.bytes,
                                             static_cast<std::uint64_t>(file.modified_ns),
                                             static_cast<std::uint64_t>(file.changed_ns)};
  return {reinterpret_cast<const char*>(numbers.data()), sizeof numbers};
}

Value stamps_of(std::span<const std::string> paths, std::int64_t since_ns) {
  Value stamps = bh::map();
  for (const std::string& path : paths) {
    const Result<bh_file_info> file = os::stat_path({nullptr, path.c_str()});
    if (file && file->changed_ns >= since_ns) {
      return {};
    }
    stamps.add(path, Value::from_bytes(file ? stamp_of(*file) : ""));
  }
  return stamps;
}

void ManifestCache::read() try {
  if (std::exchange(was_read_, true) || path_.empty()) {
    return;
  }
  const std::string_view text = texts_.emplace_back(*os::raw::read(path_, largest_cache));
  const std::string_view body = text.substr(text.find('\n') + 1);
  if (!text.starts_with(heading_for(body))) {
    return;
  }
  const View entries = decode_value(body, decoded_);
  by_key_.reserve(entries.size());
  for (const auto& [key, manifest] : entries.members()) {
    by_key_.emplace(View(key).string(), Entry{View(manifest).bytes()});
  }
} catch (const bh::Exception&) {
  // It is missing or damaged.
}

std::optional<Manifest> ManifestCache::find(std::string_view key) {
  read();
  const auto found = by_key_.find(key);
  if (found == by_key_.end()) {
    return std::nullopt;
  }
  try {
    const View entry = decode_value(found->second.encoded(), decoded_);
    if (are_current(entry["stamps"])) {
      found->second.is_used = true;
      return manifest_from(entry);
    }
  } catch (const bh::Exception&) {
    // It is damaged.
  }
  by_key_.erase(found);
  return std::nullopt;
}

void ManifestCache::add(std::string_view key, const Manifest& manifest, View stamps) {
  read();
  std::string encoded = encode_value(describe_manifest(manifest).add("stamps", stamps));
  auto place = by_key_.find(key);
  if (place == by_key_.end()) {
    place = by_key_.emplace(texts_.emplace_back(key), Entry{}).first;
  }
  place->second.is_used = true;
  if (place->second.encoded() != encoded) {
    place->second.newer = std::move(encoded);
    has_news_ = true;
  }
}

void ManifestCache::update(std::string_view key, const Manifest& manifest) {
  if (find(key)) {
    add(key, manifest, Value(decode_value(by_key_.at(key).encoded(), decoded_)["stamps"]));
  }
}

void ManifestCache::store() {
  if (!std::exchange(has_news_, false) || path_.empty()) {
    return;
  }
  Value entries = bh::map();
  std::size_t unused = 0;
  for (const auto& [key, entry] : by_key_) {
    if (entry.is_used || ++unused <= most_unused_entries) {
      entries.add(key, Value::from_bytes(entry.encoded()));
    }
  }
  const std::string body = encode_value(entries);
  replace_cache_file(path_, heading_for(body) + body);
}

} // namespace bulkhead
