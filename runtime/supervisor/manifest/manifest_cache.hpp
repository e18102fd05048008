// The manifests of plugins that start on demand, kept in the home so that a boot needs no helper to
// learn them.
//
// It is only a cache. An entry counts while the files that it was made from have the same device,
// inode, size and times. A cache that is damaged, or from another release, is ignored whole and
// written again.
#pragma once

#include <bulkhead/ext/fs.h>

#include <list>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "supervisor/manifest/manifest.hpp"

namespace bulkhead {

// Bytes that differ for each state of a file.
std::string stamp_of(const bh_file_info& file);

// A map from each path to its present stamp, which is empty for a file that is not there. Null if
// one has changed at or after `since_ns`, by the wall clock.
Value stamps_of(std::span<const std::string> paths, std::int64_t since_ns = INT64_MAX);

class ManifestCache : Pinned {
public:
  // Without this, nothing is read or stored.
  void use_home(const std::string& home) { path_ = home + "/.bulkhead/manifests"; }

  // `key` has all that a manifest depends on, but for the files in `stamps`.
  [[nodiscard]] std::optional<Manifest> find(std::string_view key);
  void add(std::string_view key, const Manifest& manifest, View stamps);

  // Changes an entry's manifest, if it has one, and leaves its stamps.
  void update(std::string_view key, const Manifest& manifest);

  // Writes the file if something has changed. A failure costs the next boot time, and nothing else.
  void store();

private:
  struct Entry {
    std::string_view stored; // encoded, so that only those are decoded that a boot asks for
    std::string newer{};     // in its place, unless this is empty
    bool is_used = false;    // in this run

    [[nodiscard]] std::string_view encoded() const { return newer.empty() ? stored : newer; }
  };

  void read();

  std::string path_;
  bool was_read_ = false;
  bool has_news_ = false;
  std::list<std::string> texts_; // what `by_key_` points into
  std::unordered_map<std::string_view, Entry> by_key_;
  std::vector<bh_value> decoded_;
};

} // namespace bulkhead
