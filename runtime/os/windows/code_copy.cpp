#include "os/code_copy.hpp"

#include <fmt/format.h>
#include <uv.h>

#include <array>

#include "os/file.hpp"
#include "os/location.hpp"
#include "os/raw_process.hpp"
#include "os/windows/handle.hpp"
#include "os/windows/path.hpp"

namespace bulkhead::os {
namespace {

// The loader takes only a file that has a name, and that nobody has open for writing.
class CodeInTemporaryFile final : public CodeCopy {
public:
  CodeInTemporaryFile(std::string path, SystemFile file)
      : path_(std::move(path)), file_(std::move(file)) {}
  ~CodeInTemporaryFile() override {
    file_ = {};
    static_cast<void>(remove_path({nullptr, path_.c_str()}));
    static_cast<void>(remove_path({nullptr, parent_directory(path_).c_str()}));
  }

  Result<void> append(std::string_view bytes) override {
    return file_.write(std::exchange(size_, size_ + bytes.size()), bytes);
  }

  Result<void> finish() override {
    file_ = {};
    return {};
  }

  [[nodiscard]] std::string path() const override { return path_; }
  std::string lend_to(Command&) const override { return path_; }

private:
  std::string path_;
  SystemFile file_;
  std::uint64_t size_ = 0;
};

} // namespace

Result<std::unique_ptr<CodeCopy>> CodeCopy::create(std::uint64_t) {
  std::array<char, 4096> directory{};
  std::size_t size = directory.size();
  if (uv_os_tmpdir(directory.data(), &size) != 0) {
    return Error{BH_ERROR_NOT_FOUND, "there is no directory for temporary files"};
  }
  // A directory of its own, since the loader looks for other libraries beside it.
  const std::string own =
      fmt::format("{}/bulkhead-{:016x}", directory.data(), raw::random_number());
  if (const Result<void> made = make_directories({nullptr, own.c_str()}, 0700); !made) {
    return made.error();
  }
  std::string path = own + "/kept-code.dll";
  Result<SystemFile> file = SystemFile::open(
      {nullptr, path.c_str()}, BH_OPEN_WRITE | BH_OPEN_CREATE | BH_OPEN_EXCLUSIVE, 0600);
  if (!file) {
    return file.error();
  }
  return std::unique_ptr<CodeCopy>(
      std::make_unique<CodeInTemporaryFile>(std::move(path), *std::move(file)));
}

std::vector<std::string> libraries_of_copy(const std::string&, const std::string&) {
  return {}; // there is no sandbox that would need them
}

void prepare_load_of_copy(const std::string&, const std::string& original) {
  if (const Result<std::wstring> directory = system_path(parent_directory(original), "search")) {
    ::AddDllDirectory(plain_path(*directory).c_str());
  }
}

} // namespace bulkhead::os
