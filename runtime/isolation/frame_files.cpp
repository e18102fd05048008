#include "isolation/frame_files.hpp"

#include <algorithm>
#include <array>

namespace bulkhead {

void send_files(os::Doorbell& doorbell, const FilesInValue& files) {
  std::array<std::intptr_t, BH_VALUE_MAX_FILES> natives{};
  std::ranges::transform(files, natives.begin(), [](const bh_lent_file* file) {
    return static_cast<std::intptr_t>(file->descriptor);
  });
  doorbell.send_files(std::span(natives).first(files.size())).check();
}

std::vector<LentFile::Reference> attach_files(const FrameReader& reader, os::Doorbell& doorbell,
                                              FilesFrom from) {
  std::vector<LentFile::Reference> attached;
  if (reader.files().empty()) {
    return attached;
  }
  std::vector<os::SystemFile> come = *doorbell.take_files();
  if (come.size() != reader.files().size()) {
    Frame::refuse("a message came with other files than it lends");
  }
  for (bh_value* const place : reader.files()) {
    LentFile& file = *attached.emplace_back(
        LentFile::make({std::move(come[attached.size()]), place->as.integer}, place->size));
    file.is_for_receiver = from == FilesFrom::host;
    *place = bh_lend(&file);
  }
  return attached;
}

} // namespace bulkhead
