#include "system/permissions.hpp"

#include "os/location.hpp"
#include "os/windows/disk.hpp"
#include "os/windows/security.hpp"

namespace bulkhead::os {
namespace {

Result<FileAccess> access_of(const std::string& path) {
  const Result<Handle> opened = open_handle(path, "examine", {.access = READ_CONTROL});
  return opened ? FileAccess::read(opened->get(), path) : opened.error();
}

// A user may put a link, or a second name, of someone else's file into a directory of their own.
// This looks at the open file, so nothing can be swapped afterwards.
Result<> refuse_file_of_another(HANDLE file, const std::string& path) {
  const std::string directory = parent_directory(path);
  const Result<Handle> holder = open_handle(directory, "examine", {.access = READ_CONTROL});
  const Result<FileAccess> its =
      holder ? FileAccess::read(holder->get(), directory) : holder.error();
  const Result<FileAccess> own = FileAccess::read(file, path);
  if (!its || !own || !is_personal(its->owner()) || its->owner() == own->owner()) {
    return {};
  }
  BY_HANDLE_FILE_INFORMATION facts{};
  if (::GetFileInformationByHandle(file, &facts) != 0 && facts.nNumberOfLinks == 1 &&
      parent_directory(path_of_handle(file)) == path_of_handle(holder->get())) {
    return {};
  }
  return Error{BH_ERROR_DENIED, path + " is a link to a file that belongs to someone else",
               "see where it leads, and remove it"};
}

// Of a directory, this leaves the lists of what is in it as they are.
Result<> set_access_list(const std::string& path, Result<PrivateAccess> access) {
  const char* const verb = "change the access list of";
  const Result<Handle> file =
      access ? open_handle(path, verb, {.access = READ_CONTROL | WRITE_DAC}) : access.error();
  if (!file) {
    return file.error();
  }
  if (Result<> allowed = refuse_file_of_another(file->get(), path); !allowed) {
    return allowed;
  }
  if (::SetKernelObjectSecurity(file->get(),
                                DACL_SECURITY_INFORMATION | PROTECTED_DACL_SECURITY_INFORMATION,
                                access->attributes()->lpSecurityDescriptor) == 0) {
    return last_error(verb, path);
  }
  return {};
}

} // namespace

bh::Result<void> check_writable(const std::string& directory) {
  const Result<Handle> opened = open_handle(directory, "write in", {.access = FILE_ADD_FILE});
  return opened ? Result<>() : opened.error();
}

bool is_writable_by_all(const std::string& directory) {
  const Result<FileAccess> access = access_of(directory);
  return access && access->grants_to_all(FILE_DELETE_CHILD | DELETE | WRITE_DAC);
}

std::string advice_to_protect(const std::string& directory) {
  return "take Everyone, Users and Authenticated Users off the access list of " + directory;
}

bh::Result<void> make_private(const std::string& path) {
  return set_access_list(path, PrivateAccess::create(path, false));
}

bool directory_would_expose(const std::string& path) {
  const Result<FileAccess> access = access_of(parent_directory(path));
  return access && access->would_expose(path);
}

bh::Result<void> protect_directory_of(const std::string& path) {
  const std::string directory = parent_directory(path);
  const Result<FileAccess> access = access_of(directory);
  return set_access_list(directory, access ? access->without_exposure(path) : access.error());
}

} // namespace bulkhead::os
