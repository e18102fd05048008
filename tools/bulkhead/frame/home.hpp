#pragma once

#include <bulkhead/cpp/fs.hpp>
#include <bulkhead/cpp/host.hpp>

namespace bulkhead::cli {

// Throws if the host's home is not a directory, so that a mistyped one cannot read as empty.
inline void require_home(const bh::Host& host) {
  const std::string home = host.context().home();
  const bh::Result<bh_file_info> info = host.wait(bh::Files(host.context()).stat(home));
  if (info ? info->type != BH_FILE_DIRECTORY : info.status() == BH_ERROR_NOT_FOUND) {
    throw bh::Exception(BH_ERROR_NOT_FOUND, "there is no directory " + home, "check --home");
  }
}

} // namespace bulkhead::cli
