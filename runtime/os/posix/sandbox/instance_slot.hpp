// What keeps one instance of a pool from the others: a TMPDIR, and a Landlock domain inside the
// template's. A process cannot trace, or where the kernel has scopes signal, one outside its
// domain.
//
// Landlock can only allow, so the rules name all that lies beside the way to the template's TMPDIR
// and is of any use. The template's own rules still apply. Instances use a slot one after another.
#pragma once

#include "os/posix/sandbox/linux_sandbox.hpp"

namespace bulkhead::os {

// What the rules of all slots have in common.
std::vector<ImpliedPath> paths_beside_temporary_directory(const LinuxSandbox& sandbox);

class InstanceSlot : Pinned {
public:
  // Throws.
  InstanceSlot(const LinuxSandbox& sandbox, const std::vector<ImpliedPath>& beside,
               std::uint32_t number);

  // Removes what an instance has left. False if the next one would find some of it.
  [[nodiscard]] bool clear() const { return !directory_.handle || directory_.clear(); }

  // In the new process.
  [[nodiscard]] bool enter() const;

private:
  const LinuxSandbox& sandbox_;
  std::uint32_t number_;
  PrivateDirectory directory_; // none if the template has none
  landlock::Ruleset rules_{0, true, landlock::truncate_file};
};

} // namespace bulkhead::os
