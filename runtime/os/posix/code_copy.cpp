#include "os/code_copy.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "os/error.hpp"
#include "os/helper.hpp"
#include "os/posix/descriptor.hpp"

namespace bulkhead::os {
namespace {

constexpr std::uint32_t code_copy_in_child = helper_channel + 1;

class CodeInMemory final : public CodeCopy {
public:
  explicit CodeInMemory(Descriptor file) : file_(std::move(file)) {}

  Result<void> append(std::string_view bytes) override {
    while (!bytes.empty()) {
      const ssize_t count = ::write(file_.get(), bytes.data(), bytes.size());
      if (count < 0 && errno != EINTR) {
        return system_error(errno, "cannot write a file in memory");
      }
      bytes.remove_prefix(count < 0 ? 0 : static_cast<std::size_t>(count));
    }
    return {};
  }

  // Each helper gets the same file, and must not change it for the next.
  Result<void> finish() override {
    const int seals = F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL;
    return ::fcntl(file_.get(), F_ADD_SEALS, seals) == 0
               ? Result<void>()
               : system_error(errno, "cannot seal a file in memory");
  }

  [[nodiscard]] std::string path() const override {
    return "/proc/self/fd/" + std::to_string(file_.get());
  }

  std::string lend_to(Command& command) const override {
    command.descriptors.push_back(
        {code_copy_in_child, BH_CHILD_NATIVE, static_cast<std::uint64_t>(file_.get())});
    return "/proc/self/fd/" + std::to_string(code_copy_in_child);
  }

private:
  Descriptor file_;
};

} // namespace

Result<std::unique_ptr<CodeCopy>> CodeCopy::create(std::uint64_t size) {
  // A write past this limit would end the host with SIGXFSZ.
  if (rlimit limit{}; ::getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur) {
    return system_error(EFBIG, "cannot make a file in memory");
  }
  const int file = ::memfd_create("bulkhead-kept-code", MFD_CLOEXEC | MFD_ALLOW_SEALING);
  if (file < 0) {
    return system_error(errno, "cannot make a file in memory");
  }
  return std::unique_ptr<CodeCopy>(std::make_unique<CodeInMemory>(Descriptor(file)));
}

} // namespace bulkhead::os
