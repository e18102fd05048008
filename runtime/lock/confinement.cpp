#include "lock/confinement.hpp"

#include <fmt/format.h>

#include "lock/names.hpp"

namespace bulkhead::lock {

Result<void> run_step(const Confinement* confinement, const std::string& path, Use use,
                      const std::function<Result<void>()>& step) {
  if (confinement == nullptr) {
    return step();
  }
  const bool writes = use != Use::read && use != Use::inspect;
  os::FileRights rights = confinement->rights;
  for (const Confinement::GrantedFile& file : confinement->files) {
    if (writes ? file.writable && path == file.path
               : path == file.path || path == marker_of(file.path)) {
      std::vector<std::string>& granted = writes ? rights.write : rights.read;
      granted.insert(granted.end(), file.directories.begin(), file.directories.end());
    }
  }
  // The kernel would refuse it too, but in words that do not mention the sandbox.
  if (const std::string real = use != Use::release ? os::real_path(path) : "";
      use != Use::release && !is_within(rights.write, real) &&
      (writes || !is_within(rights.read, real))) {
    return Error{BH_ERROR_DENIED,
                 fmt::format("its sandbox does not let it {} {}", writes ? "write" : "read", path),
                 "see the report for the line of config that would grant it"};
  }
  if (use == Use::acquire || use == Use::inspect) {
    rights.read.emplace_back("/proc"); // to see whether a marker's holder lives
  }
  return os::run_within(rights, step);
}

void run_release(const Confinement* confinement, const std::string& path,
                 const std::function<void()>& release) {
  bool released = false;
  try {
    static_cast<void>(run_step(confinement, path, Use::release, [&]() -> Result<void> {
      released = true;
      release();
      return {};
    }));
  } catch (const std::bad_alloc&) {
    // It is made up for below.
  }
  if (!released) {
    release();
  }
}

} // namespace bulkhead::lock
