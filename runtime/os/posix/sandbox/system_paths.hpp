// What a sandboxed plugin may read of the system with no grant: code, and facts that are the same
// for every user.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "os/posix/sandbox/landlock.hpp"
#include "os/sandbox.hpp"

namespace bulkhead::os {

struct ImpliedPath {
  std::string path; // a real one, except for /proc/self
  landlock::Rights rights;
};

// Those of the system that exist, and those that the rules imply. None reaches a secret.
std::vector<ImpliedPath> find_implied_paths(const SandboxRules& rules);

// For a plugin with a port: the files elsewhere to which the system's certificates are links.
std::vector<ImpliedPath> find_linked_certificates(const SandboxRules& rules);

// Without a broker, a plugin with a port looks up names itself.
std::vector<ImpliedPath> find_resolver_files();

// Whether a path, as a program spells it, is one of those facts or below one.
bool is_system_fact(const std::string& path);

// Whether it is a regular file that every user may read.
bool is_public_file(const std::string& path);

} // namespace bulkhead::os
