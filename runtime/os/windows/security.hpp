// Access lists: making a file its owner's alone, and telling whether one is.
#pragma once

#include <string>
#include <vector>

#include "os/windows/error.hpp"

namespace bulkhead::os {

// The bytes of a SID.
using Account = std::string;

// Whether it is a person's, and not one that Windows brings: S-1-5-21-… on a machine or in a
// domain, and S-1-12-1-… in Entra ID.
bool is_personal(const Account& account);

// A protected DACL, so that nothing is inherited from the directory, which admits this user alone.
// An administrator who works in another user's directory admits that user and the administrators
// instead, or the user would be locked out.
class PrivateAccess {
public:
  // For what is to be made at `path`. A directory hands its access down to what is made in it.
  static Result<PrivateAccess> create(const std::string& path, bool directory);

  // Adds an entry of another list, as one that is not inherited.
  Result<> append(const ACE_HEADER& entry, const std::string& path);

  // They point into this object, so do not move it meanwhile.
  SECURITY_ATTRIBUTES* attributes();
  ACL* list() { return reinterpret_cast<ACL*>(list_.data()); }

private:
  Account owner_;
  std::vector<DWORD> list_;
  SECURITY_DESCRIPTOR descriptor_{};
  SECURITY_ATTRIBUTES attributes_{};
};

// Who owns a file, and who may use it.
class FileAccess {
public:
  // `file` needs READ_CONTROL.
  static Result<FileAccess> read(HANDLE file, const std::string& path);

  // Opens nothing that could be in the way of another program.
  static Result<FileAccess> read(const std::string& path);

  // A security descriptor with the owner and the DACL.
  explicit FileAccess(std::string bytes) : bytes_(std::move(bytes)) {}
  [[nodiscard]] const std::string& bytes() const { return bytes_; }

  [[nodiscard]] Account owner() const;

  // Whether anyone can read or change it but its owner, this user, and the system and its
  // administrators, who are to Windows what root is elsewhere.
  [[nodiscard]] bool is_exposed(const std::string& path) const;

  // Of a directory: whether a new `file` in it would be exposed by the entries that it inherits,
  // and the directory's list without those entries.
  [[nodiscard]] bool would_expose(const std::string& file) const;
  [[nodiscard]] Result<PrivateAccess> without_exposure(const std::string& file) const;

  // Whether its list has an entry that someone put there, and that was not just inherited.
  [[nodiscard]] bool has_own_entries() const;

  // Whether all users, or all who have logged in, have one of `rights`.
  [[nodiscard]] bool grants_to_all(ACCESS_MASK rights) const;

  // Gives `file`, which needs WRITE_DAC, the same DACL.
  Result<> copy_to(HANDLE file, const std::string& path) const;

private:
  [[nodiscard]] void* descriptor() const { return const_cast<char*>(bytes_.data()); }
  [[nodiscard]] ACL* list() const; // null if there is none, which admits everyone
  [[nodiscard]] std::vector<Account> holders_of(ACCESS_MASK rights) const;
  [[nodiscard]] bool is_stranger(const Account& account, const std::string& path) const;
  [[nodiscard]] bool hands_down_to_stranger(ACCESS_ALLOWED_ACE& entry,
                                            const std::string& file) const;

  std::string bytes_;
};

} // namespace bulkhead::os
