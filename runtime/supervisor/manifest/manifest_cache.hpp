// The manifests of plugins that start on demand, kept in the home so that a boot needs no helper to
// learn them.
//
// It is only a cache. An entry counts for one library file, by its device, inode, size and times.
// A file that is damaged, or from another release, is ignored whole and written again.
#pragma once

#include <bulkhead/ext/fs.h>

#include <list>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "supervisor/manifest/manifest.hpp"

namespace bulkhead {

class ManifestCache : Pinned {
public:
  // Without this, nothing is read or stored.
  void use_home(const std::string& home) { path_ = home + "/.bulkhead/manifests"; }

  [[nodiscard]] std::optional<Manifest> find(const bh_file_info& library);
  void add(const bh_file_info& library, const Manifest& manifest);

  // Writes the file if something was added. A failure costs the next boot time, and nothing else.
  void store();

private:
  struct Entry {
    std::string_view manifest; // encoded, so that only those are decoded that a boot asks for
    bool is_used = false;      // in this run
  };

  void read();

  std::string path_;
  bool was_read_ = false;
  bool has_news_ = false;
  std::list<std::string> texts_; // what `by_identity_` points into
  std::unordered_map<std::string_view, Entry> by_identity_;
  std::vector<bh_value> decoded_;
};

} // namespace bulkhead
