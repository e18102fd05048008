// The file of a helper's plugin, as it was when it was loaded. The host asks for it when an upgrade
// finds that another file has taken its place.
#pragma once

#include "config/config.hpp"
#include "isolation/wire.hpp"
#include "os/file.hpp"

namespace bulkhead::helper {

class LoadedCode {
public:
  // Before the plugin's own code runs.
  explicit LoadedCode(const PluginSettings& settings);

  // Answers the message send_code.
  void send_piece(const Frame& request) const;

private:
  [[nodiscard]] Result<std::string> read_piece(std::uint64_t offset) const;

  // A library is replaced by renaming, so keeping it open is enough. Editors write a Python file in
  // place, so its text is kept.
  Result<os::SystemFile> file_;
  std::int64_t modified_ns_ = 0;
  std::optional<std::string> text_;
};

} // namespace bulkhead::helper
