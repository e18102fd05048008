#include "os/lending.hpp"

#include "os/windows/error.hpp"

#include <winternl.h>

#include <algorithm>
#include <array>

#include "os/windows/wide.hpp"

namespace bulkhead::os {
namespace {

constexpr ACCESS_MASK any_writing = FILE_WRITE_DATA | FILE_APPEND_DATA;

ACCESS_MASK rights_of_handle(HANDLE handle) {
  using Query = NTSTATUS NTAPI(HANDLE, OBJECT_INFORMATION_CLASS, void*, ULONG, ULONG*);
  static Query* const query = system_function<Query>(L"ntdll.dll", "NtQueryObject");
  OBJECT_BASIC_INFORMATION facts{};
  query(handle, ObjectBasicInformation, &facts, sizeof facts, nullptr);
  return facts.GrantedAccess;
}

} // namespace

Result<FileToLend> copy_to_lend(const bh_lent_file& lent, Narrowing narrowing) {
  if (Result<void> sound = check_lent_file(lent); !sound) {
    return sound.error();
  }
  HANDLE given = as_handle(static_cast<std::intptr_t>(lent.descriptor));
  const DWORD type = lent.descriptor > 0 ? ::GetFileType(given) : FILE_TYPE_UNKNOWN;
  if (type == FILE_TYPE_UNKNOWN) {
    return lent_while_closed(lent.descriptor);
  }
  BY_HANDLE_FILE_INFORMATION facts{};
  const bool is_regular = type == FILE_TYPE_DISK;
  if (is_regular && ::GetFileInformationByHandle(given, &facts) != 0 &&
      (facts.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0) {
    return lent_wrong_kind();
  }
  const ACCESS_MASK held = rights_of_handle(given);
  const std::uint32_t allowed = ((held & FILE_READ_DATA) != 0 ? std::uint32_t{BH_LEND_READ} : 0U) |
                                ((held & any_writing) != 0 ? std::uint32_t{BH_LEND_WRITE} : 0U);
  if (const std::uint32_t missing = lent.access & ~allowed; missing != 0) {
    return lent_without_access(missing);
  }
  LARGE_INTEGER position{};
  position.QuadPart = is_regular ? lent.position : 0;
  if (position.QuadPart == BH_LENDERS_POSITION) {
    ::SetFilePointerEx(given, {}, &position, FILE_CURRENT);
  }
  const ACCESS_MASK rights = held & (SYNCHRONIZE | FILE_READ_ATTRIBUTES |
                                     ((lent.access & BH_LEND_READ) != 0 ? FILE_READ_DATA : 0) |
                                     ((lent.access & BH_LEND_WRITE) != 0 ? any_writing : 0));
  // A file that its lender does not share cannot be opened anew. They then have one position.
  Handle own(
      is_regular && narrowing == Narrowing::now
          ? ::ReOpenFile(given, rights, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, 0)
          : nullptr);
  if (HANDLE copy = nullptr; !own) {
    ::DuplicateHandle(::GetCurrentProcess(), given, ::GetCurrentProcess(), &copy, rights, FALSE, 0);
    own = Handle(copy);
  }
  if (!own) {
    return last_error("lend", "a file");
  }
  if (is_regular && narrowing == Narrowing::now) {
    ::SetFilePointerEx(own.get(), position, nullptr, FILE_BEGIN);
  }
  return FileToLend{
      SystemFile::adopt(as_native(own.release()), (rights & any_writing) == FILE_APPEND_DATA),
      std::max<std::int64_t>(position.QuadPart, 0)};
}

Result<void> guard_against_reopening(const SystemFile&, std::uint32_t) {
  return {};
}

std::string name_of_open_file(const SystemFile& file) {
  std::array<wchar_t, 1024> name{};
  const DWORD size = ::GetFileType(as_handle(file.native())) == FILE_TYPE_DISK
                         ? ::GetFinalPathNameByHandleW(as_handle(file.native()), name.data(),
                                                       static_cast<DWORD>(name.size()), 0)
                         : 0;
  std::string path = size < name.size() ? to_narrow({name.data(), size}) : "";
  std::ranges::replace(path, '\\', '/');
  return path.starts_with("//?/") ? path.substr(4) : path;
}

} // namespace bulkhead::os
