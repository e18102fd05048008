// Gives what root creates in a user's directory to that user, who could not use it otherwise.
//
// The user can change any link or name on the way at any moment. So the change of owner goes
// through a descriptor, and only to something that the user could have made as well: it is empty,
// has a single name, and that name is in a directory of the user's. [any thread]
#pragma once

#include <sys/stat.h>
#include <sys/types.h>

#include <optional>
#include <string>

namespace bulkhead::os {

// Paths start at the descriptor `start`, as for openat(2). Unless root runs it, nothing is given.
class OwnershipTransfer {
public:
  static OwnershipTransfer to_any_user();

  // Gives to the owner of `home`. Gives nothing away if `home` is null, empty or root's.
  static OwnershipTransfer to_owner_of(const char* home);

  // Whether something new at `path` would be given away.
  [[nodiscard]] bool applies_at(int start, const std::string& path) const;

  // The name that an open with O_CREAT is about to make, if that is to be given away.
  [[nodiscard]] std::optional<std::string> file_to_give(int start, const std::string& path) const;

  // Call it before the first write. It opens the file's directory for a moment.
  void give_file(int descriptor, int start, const std::string& path) const;

  // As mkdirat(2), for a path at which it applies.
  [[nodiscard]] int make_directory(int start, const std::string& path, mode_t mode) const;

private:
  OwnershipTransfer(bool active, std::optional<uid_t> only) : active_(active), only_(only) {}

  [[nodiscard]] bool is_recipient(uid_t user) const;
  void give_directory(int start, const std::string& path) const;

  bool active_;
  std::optional<uid_t> only_;
};

} // namespace bulkhead::os
