#include <fcntl.h>
#include <sys/mman.h>
#include <sys/statfs.h>

#include <algorithm>
#include <array>

#include "os/posix/kernel.hpp"
#include "os/raw_file.hpp"

namespace bulkhead::os::raw {
namespace {

// Those that write a file's blocks in place: ext2 to ext4, XFS, tmpfs and overlayfs.
constexpr std::array<std::uint32_t, 4> in_place_file_systems{0xEF53, 0x5846'5342, 0x0102'1994,
                                                             0x794C'7630};

} // namespace

std::shared_ptr<void> RawFile::map_shared(std::size_t size) const {
  struct statfs file_system {};
  if (kernel(SYS_fstatfs, handle_, &file_system) != 0 ||
      std::ranges::count(in_place_file_systems, static_cast<std::uint32_t>(file_system.f_type)) ==
          0) {
    return nullptr;
  }
  const long address = kernel(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_SHARED, handle_, 0);
  if (address == -1) {
    return nullptr;
  }
  return {reinterpret_cast<void*>(address), [size](void* mapped) { ::munmap(mapped, size); }};
}

void overwrite(const std::string& path, std::string_view content) {
  const long file =
      kernel(SYS_openat, AT_FDCWD, path.c_str(), O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (file >= 0) {
    kernel(SYS_pwrite64, file, content.data(), content.size(), 0);
    kernel_once(SYS_close, file);
  }
}

} // namespace bulkhead::os::raw
