#include "os/frozen_file.hpp"

#include <cstring>

#include "os/library.hpp"
#include "os/raw_file.hpp"
#include "os/windows/error.hpp"
#include "os/windows/handle.hpp"
#include "os/windows/path.hpp"

namespace bulkhead::os {
namespace {

// The loader hands out the library that it has under a path, even if another file lies there now.
bool is_image_of(HMODULE library, std::string_view content) {
  const auto* const base = reinterpret_cast<const char*>(library);
  const auto start =
      static_cast<std::size_t>(reinterpret_cast<const IMAGE_DOS_HEADER*>(base)->e_lfanew);
  IMAGE_NT_HEADERS in_file{};
  if (content.size() < start + sizeof in_file) {
    return false;
  }
  std::memcpy(&in_file, content.data() + start, sizeof in_file);
  const auto* const loaded = reinterpret_cast<const IMAGE_NT_HEADERS*>(base + start);
  in_file.OptionalHeader.ImageBase = loaded->OptionalHeader.ImageBase;
  return std::memcmp(&in_file, loaded, sizeof in_file) == 0;
}

class UnsharedFile final : public FrozenFile {
public:
  UnsharedFile(std::string content, Handle file, std::string final_path)
      : FrozenFile(std::move(content)), file_(std::move(file)), path_(std::move(final_path)) {}

  [[nodiscard]] std::string path() const override { return path_; }

  Result<void*> load_function(const std::string& original, const char* name) override {
    Result<void*> function = os::load_function(path_, name);
    HMODULE library = nullptr;
    if (function && (::GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS,
                                          static_cast<LPCWSTR>(*function), &library) == 0 ||
                     !is_image_of(library, content()))) {
      return Error{BH_ERROR_CONFLICT, "this process has loaded another build of " + original,
                   "restart the host, or add `isolation: process`"};
    }
    return function;
  }

private:
  Handle file_;
  std::string path_; // through no link, which someone could point elsewhere
};

} // namespace

Result<std::unique_ptr<FrozenFile>> FrozenFile::open(const std::string& path,
                                                     std::size_t at_most) try {
  Handle file(::CreateFileW(system_path(path, "open")->c_str(), GENERIC_READ, FILE_SHARE_READ,
                            nullptr, OPEN_EXISTING, 0, nullptr));
  if (!file) {
    return last_error("open", path);
  }
  std::wstring name(32'768, L'\0');
  name.resize(
      ::GetFinalPathNameByHandleW(file.get(), name.data(), static_cast<DWORD>(name.size()), 0));
  if (name.empty()) {
    return last_error("resolve", path);
  }
  std::string final_path = portable_path(name);
  std::string content = *raw::read(final_path, at_most);
  return std::unique_ptr<FrozenFile>(
      std::make_unique<UnsharedFile>(std::move(content), std::move(file), std::move(final_path)));
} catch (const bh::Exception& failure) {
  return failure.error();
}

} // namespace bulkhead::os
