// Has root work in a user's home with that user's rights.
//
// The user can turn any name there into a link at any moment, so no check of a path would hold
// until the change. With the user's rights the kernel makes the check, as part of each call: a link
// leads only to what the user could have changed as well.
#pragma once

#include <memory>
#include <string>

namespace bulkhead::os {

class ActingAsOwner {
public:
  // Until it is destroyed, the process is the user who owns `directory`, or a link on the way to
  // it. It does nothing for anyone but root, in root's own directories, and on Windows. It throws
  // if root cannot become that user. Call it before there is a second thread.
  explicit ActingAsOwner(const std::string& directory);
  ~ActingAsOwner();

private:
  struct FormerIdentity;
  std::unique_ptr<FormerIdentity> former_;
};

} // namespace bulkhead::os
