// The lent files of a frame. Their descriptors go by the doorbell, just ahead of it.
#pragma once

#include "isolation/wire.hpp"
#include "os/doorbell.hpp"
#include "services/lent_file.hpp"

namespace bulkhead {

// Throws if they cannot be sent.
void send_files(os::Doorbell& doorbell, const FilesInValue& files);

// Whether they come from the host, which has checked each and made it for its receiver.
enum class FilesFrom : std::uint8_t { host, helper };

// Makes the reader's latest frame whole. It must not be used once the result is gone. Throws as
// Frame does.
[[nodiscard]] std::vector<LentFile::Reference> attach_files(const FrameReader& reader,
                                                            os::Doorbell& doorbell, FilesFrom from);

} // namespace bulkhead
