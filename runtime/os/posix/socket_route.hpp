// Keeps a user from steering root to somebody else's socket.
//
// Root may connect to anything, and a user can turn any name in a directory of theirs into a link
// at any moment. So the path is walked by descriptors, which notes who has had a say in where it
// leads. Root then connects to the very file that the walk found, and asks the kernel who listens.
#pragma once

#include <sys/types.h>

#include <set>
#include <string>

#include "base/result.hpp"
#include "os/posix/thread_descriptor.hpp"

namespace bulkhead::os {

class SocketRoute {
public:
  static Result<SocketRoute> walk(const std::string& path);

  // A path that leads to the same socket, whatever a user changes meanwhile.
  [[nodiscard]] std::string pinned_path() const;

  // Whether a listener of this user is what the path stands for. It must be root or the owner of
  // the socket's directory, and no other user may have made a link on the way.
  [[nodiscard]] bool may_lead_to(uid_t listener) const;

private:
  explicit SocketRoute(std::string path) : path_(std::move(path)) {}

  std::string path_;
  ThreadDescriptor end_;
  uid_t directory_owner_ = 0;
  std::set<uid_t> link_makers_; // without root
  bool is_all_roots_ = true;
};

} // namespace bulkhead::os
