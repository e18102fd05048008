#include "os/windows/security.hpp"

#include <algorithm>
#include <array>

#include "os/location.hpp"
#include "os/windows/disk.hpp"
#include "os/windows/path.hpp"

namespace bulkhead::os {
namespace {

PSID sid_of(const Account& account) {
  return const_cast<char*>(account.data());
}

Account account_of(PSID sid) {
  return sid != nullptr ? Account(static_cast<const char*>(sid), ::GetLengthSid(sid)) : Account();
}

Account well_known(WELL_KNOWN_SID_TYPE type) {
  alignas(SID) std::array<char, SECURITY_MAX_SID_SIZE> buffer{};
  DWORD size = buffer.size();
  return account_of(::CreateWellKnownSid(type, nullptr, &buffer, &size) != 0 ? &buffer : nullptr);
}

// Empty if it cannot be told.
Account this_user() {
  HANDLE opened = nullptr;
  ::OpenProcessToken(::GetCurrentProcess(), TOKEN_QUERY, &opened);
  const Handle token(opened);
  struct {
    TOKEN_USER head;
    std::array<char, SECURITY_MAX_SID_SIZE> room;
  } user{};
  DWORD size = 0;
  ::GetTokenInformation(token.get(), TokenUser, &user, sizeof user, &size);
  return account_of(user.head.User.Sid);
}

// The account that should own a new file at `path`.
Account user_served_at(const std::string& path) {
  BOOL elevated = FALSE;
  ::CheckTokenMembership(nullptr, sid_of(well_known(WinBuiltinAdministratorsSid)), &elevated);
  if (elevated != 0) {
    const auto holder = open_handle(parent_directory(path), "examine", {.access = READ_CONTROL});
    const auto access = holder ? FileAccess::read(holder->get(), path) : holder.error();
    if (access && is_personal(access->owner())) {
      return access->owner();
    }
  }
  return this_user();
}

// The rights with which one can learn or change what a file holds.
constexpr ACCESS_MASK telling_rights = FILE_READ_DATA | FILE_WRITE_DATA | FILE_APPEND_DATA |
                                       WRITE_DAC | WRITE_OWNER | GENERIC_READ | GENERIC_WRITE;

// Every kind of entry begins with a header and a mask, as this one does.
bool allows(const ACCESS_ALLOWED_ACE& entry, ACCESS_MASK rights) {
  return (entry.Header.AceType == ACCESS_ALLOWED_ACE_TYPE ||
          entry.Header.AceType == ACCESS_ALLOWED_CALLBACK_ACE_TYPE) &&
         (entry.Mask & (rights | GENERIC_ALL)) != 0;
}

std::vector<ACCESS_ALLOWED_ACE*> entries_of(ACL* list) {
  std::vector<ACCESS_ALLOWED_ACE*> entries;
  void* entry = nullptr;
  for (DWORD index = 0; list != nullptr && ::GetAce(list, index, &entry) != 0; ++index) {
    entries.push_back(static_cast<ACCESS_ALLOWED_ACE*>(entry));
  }
  return entries;
}

} // namespace

bool is_personal(const Account& account) {
  if (account.empty() || *::GetSidSubAuthorityCount(sid_of(account)) < 2) {
    return false;
  }
  const BYTE authority = ::GetSidIdentifierAuthority(sid_of(account))->Value[5];
  const DWORD first = *::GetSidSubAuthority(sid_of(account), 0);
  return (authority == 5 && first == 21) || (authority == 12 && first == 1);
}

Result<PrivateAccess> PrivateAccess::create(const std::string& path, bool directory) {
  PrivateAccess access;
  access.owner_ = this_user();
  std::vector<Account> admitted{user_served_at(path)};
  if (admitted.front() != access.owner_) {
    admitted.push_back(well_known(WinBuiltinAdministratorsSid));
  }
  constexpr DWORD room = sizeof(ACL) + 2 * (sizeof(ACCESS_ALLOWED_ACE) + SECURITY_MAX_SID_SIZE);
  access.list_.resize(room / sizeof(DWORD));
  ::InitializeAcl(access.list(), room, ACL_REVISION);
  for (const Account& account : admitted) {
    if (::AddAccessAllowedAceEx(
            access.list(), ACL_REVISION, directory ? OBJECT_INHERIT_ACE | CONTAINER_INHERIT_ACE : 0,
            FILE_ALL_ACCESS & ~(directory ? 0 : FILE_EXECUTE), sid_of(account)) == 0) {
      return last_error("keep other users out of", path);
    }
  }
  return access;
}

Result<> PrivateAccess::append(const ACE_HEADER& entry, const std::string& path) {
  list_.resize(list_.size() + entry.AceSize / sizeof(DWORD));
  list()->AclSize += entry.AceSize;
  std::string copy(reinterpret_cast<const char*>(&entry), entry.AceSize);
  reinterpret_cast<ACE_HEADER*>(copy.data())->AceFlags &= static_cast<BYTE>(~INHERITED_ACE);
  void* added = nullptr;
  if (::AddAce(list(), ACL_REVISION, MAXDWORD, copy.data(), entry.AceSize) == 0 ||
      ::GetAce(list(), list()->AceCount - 1U, &added) == 0) {
    return last_error("keep the access list for", path);
  }
  // Entries that deny belong in front. Wine's AddAce ignores the place that it is given.
  if (entry.AceType == ACCESS_DENIED_ACE_TYPE) {
    char* const last = static_cast<char*>(added);
    std::rotate(reinterpret_cast<char*>(list() + 1), last, last + entry.AceSize);
  }
  return {};
}

SECURITY_ATTRIBUTES* PrivateAccess::attributes() {
  ::InitializeSecurityDescriptor(&descriptor_, SECURITY_DESCRIPTOR_REVISION);
  // An elevated process would otherwise leave the file to the administrators.
  ::SetSecurityDescriptorOwner(&descriptor_, sid_of(owner_), FALSE);
  ::SetSecurityDescriptorDacl(&descriptor_, TRUE, list(), FALSE);
  ::SetSecurityDescriptorControl(&descriptor_, SE_DACL_PROTECTED, SE_DACL_PROTECTED);
  attributes_ = {sizeof attributes_, &descriptor_, FALSE};
  return &attributes_;
}

Result<FileAccess> FileAccess::read(HANDLE file, const std::string& path) {
  std::string bytes(512, '\0');
  for (DWORD needed = 0;
       ::GetKernelObjectSecurity(file, OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION,
                                 bytes.data(), static_cast<DWORD>(bytes.size()), &needed) == 0;) {
    if (::GetLastError() != ERROR_INSUFFICIENT_BUFFER || needed <= bytes.size()) {
      return last_error("read the access list of", path);
    }
    bytes.resize(needed);
  }
  return FileAccess(std::move(bytes));
}

Result<FileAccess> FileAccess::read(const std::string& path) {
  const char* const verb = "read the access list of";
  const Result<std::wstring> wide = system_path(path, verb);
  if (!wide) {
    return wide.error();
  }
  std::string bytes(512, '\0');
  for (DWORD needed = 0;
       ::GetFileSecurityW(wide->c_str(), OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION,
                          bytes.data(), static_cast<DWORD>(bytes.size()), &needed) == 0;) {
    if (::GetLastError() != ERROR_INSUFFICIENT_BUFFER || needed <= bytes.size()) {
      return last_error(verb, path);
    }
    bytes.resize(needed);
  }
  return FileAccess(std::move(bytes));
}

bool FileAccess::has_own_entries() const {
  return std::ranges::any_of(entries_of(list()), [](const ACCESS_ALLOWED_ACE* entry) {
    return (entry->Header.AceFlags & INHERITED_ACE) == 0;
  });
}

Account FileAccess::owner() const {
  PSID sid = nullptr;
  BOOL defaulted = FALSE;
  ::GetSecurityDescriptorOwner(descriptor(), &sid, &defaulted);
  return account_of(sid);
}

ACL* FileAccess::list() const {
  ACL* found = nullptr;
  BOOL present = FALSE;
  BOOL defaulted = FALSE;
  ::GetSecurityDescriptorDacl(descriptor(), &present, &found, &defaulted);
  return present != 0 ? found : nullptr;
}

// An entry that denies is not weighed against one that allows, so this may report access that
// nobody has.
std::vector<Account> FileAccess::holders_of(ACCESS_MASK rights) const {
  if (list() == nullptr) {
    return {well_known(WinWorldSid)};
  }
  std::vector<Account> holders;
  for (ACCESS_ALLOWED_ACE* const entry : entries_of(list())) {
    if (allows(*entry, rights) && (entry->Header.AceFlags & INHERIT_ONLY_ACE) == 0) {
      holders.push_back(account_of(&entry->SidStart));
    }
  }
  return holders;
}

bool FileAccess::is_stranger(const Account& account, const std::string& path) const {
  const std::array trusted{owner(), well_known(WinLocalSystemSid),
                           well_known(WinBuiltinAdministratorsSid), well_known(WinCreatorOwnerSid),
                           well_known(WinCreatorOwnerRightsSid)};
  return std::ranges::count(trusted, account) == 0 && account != this_user() &&
         account != user_served_at(path);
}

bool FileAccess::is_exposed(const std::string& path) const {
  return std::ranges::any_of(holders_of(telling_rights),
                             [&](const Account& holder) { return is_stranger(holder, path); });
}

bool FileAccess::hands_down_to_stranger(ACCESS_ALLOWED_ACE& entry, const std::string& file) const {
  return (entry.Header.AceFlags & OBJECT_INHERIT_ACE) != 0 && allows(entry, telling_rights) &&
         is_stranger(account_of(&entry.SidStart), file);
}

bool FileAccess::would_expose(const std::string& file) const {
  return std::ranges::any_of(entries_of(list()), [&](ACCESS_ALLOWED_ACE* entry) {
    return hands_down_to_stranger(*entry, file);
  });
}

Result<PrivateAccess> FileAccess::without_exposure(const std::string& file) const {
  Result<PrivateAccess> access = PrivateAccess::create(file, true);
  for (ACCESS_ALLOWED_ACE* const entry : entries_of(list())) {
    if (access && !hands_down_to_stranger(*entry, file)) {
      if (const Result<> kept = access->append(entry->Header, parent_directory(file)); !kept) {
        return kept.error();
      }
    }
  }
  return access;
}

bool FileAccess::grants_to_all(ACCESS_MASK rights) const {
  const std::array everyone{well_known(WinWorldSid), well_known(WinAuthenticatedUserSid),
                            well_known(WinBuiltinUsersSid)};
  const std::vector<Account> holders = holders_of(rights);
  return std::ranges::find_first_of(holders, everyone) != holders.end();
}

Result<> FileAccess::copy_to(HANDLE file, const std::string& path) const {
  if (::SetKernelObjectSecurity(file, DACL_SECURITY_INFORMATION, descriptor()) == 0) {
    return last_error("keep the access list for", path);
  }
  return {};
}

} // namespace bulkhead::os
