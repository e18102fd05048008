#include "supervisor/manifest/manifest_cache.hpp"

#include <fmt/format.h>

#include <array>

#include "os/raw_file.hpp"
#include "supervisor/manifest/cache_file.hpp"
#include "value/binary.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t largest_cache = std::size_t{16} << 20U;

// Other configs may share the home, so entries that this one has not used are kept, up to here.
constexpr std::size_t most_unused_entries = 1000;

class CacheKey {
public:
  explicit CacheKey(const bh_file_info& file)
      : numbers_{file.device, file.inode, file.bytes, static_cast<std::uint64_t>(file.modified_ns),
                 static_cast<std::uint64_t>(file.changed_ns)} {}

  [[nodiscard]] std::string_view bytes() const {
    return {reinterpret_cast<const char*>(numbers_.data()), sizeof numbers_};
  }

private:
  std::array<std::uint64_t, 5> numbers_;
};

// The first line of the file. The rest is one encoded map, from keys to encoded manifests.
std::string heading_for(std::string_view body) {
  return fmt::format("bulkhead {} {:016x}\n", BULKHEAD_VERSION,
                     std::hash<std::string_view>()(body));
}

} // namespace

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
  by_identity_.reserve(entries.size());
  for (const auto& [key, manifest] : entries.members()) {
    by_identity_.emplace(View(key).string(), Entry{View(manifest).bytes()});
  }
} catch (const bh::Exception&) {
  // It is missing or damaged.
}

std::optional<Manifest> ManifestCache::find(const bh_file_info& library) {
  read();
  const auto found = by_identity_.find(CacheKey(library).bytes());
  if (found == by_identity_.end()) {
    return std::nullopt;
  }
  try {
    found->second.is_used = true;
    return manifest_from(decode_value(found->second.manifest, decoded_));
  } catch (const bh::Exception&) {
    by_identity_.erase(found);
    return std::nullopt;
  }
}

void ManifestCache::add(const bh_file_info& library, const Manifest& manifest) {
  read();
  if (const CacheKey key(library); !by_identity_.contains(key.bytes())) {
    const std::string& encoded = texts_.emplace_back(encode_value(describe_manifest(manifest)));
    by_identity_.emplace(texts_.emplace_back(key.bytes()), Entry{encoded, true});
    has_news_ = true;
  }
}

void ManifestCache::store() {
  if (!std::exchange(has_news_, false) || path_.empty()) {
    return;
  }
  Value entries = bh::map();
  std::size_t unused = 0;
  for (const auto& [identity, entry] : by_identity_) {
    if (entry.is_used || ++unused <= most_unused_entries) {
      entries.add(identity, Value::from_bytes(entry.manifest));
    }
  }
  const std::string body = encode_value(entries);
  replace_cache_file(path_, heading_for(body) + body);
}

} // namespace bulkhead
