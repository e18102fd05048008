#include "os/posix/sandbox/instance_slot.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "os/error.hpp"
#include "os/posix/broker/instances.hpp"

namespace bulkhead::os {
namespace {

constexpr landlock::Rights every_right = ~landlock::Rights{0};

} // namespace

std::vector<ImpliedPath> paths_beside_temporary_directory(const LinuxSandbox& sandbox) {
  const std::string& temporary = sandbox.temporary_directory();
  const auto leads_there = [&](const std::string& path) {
    return !temporary.empty() && is_within(std::span(&path, 1), temporary);
  };
  std::map<std::string, landlock::Rights> found{{"/dev", every_right}};
  const auto add = [&](const std::string& path, landlock::Rights rights) {
    if (leads_there(path)) {
      found[path] |= path != temporary ? rights : 0; // the user has granted all below it
      return;
    }
    std::size_t end = path.find('/', 1);
    while (leads_there(path.substr(0, end))) {
      end = path.find('/', end + 1);
    }
    found[path.substr(0, end)] = every_right;
  };
  const FilePolicy& files = sandbox.files();
  for (const auto& [paths, rights] : {std::pair(&files.readable, landlock::reading),
                                      {&files.listable, landlock::read_directory},
                                      {&files.writable, every_right}}) {
    for (const std::string& path : *paths) {
      add(path, rights);
    }
  }
  for (const ImpliedPath& certificate : find_linked_certificates(sandbox.rules())) {
    add(certificate.path, certificate.rights);
  }
  std::vector<ImpliedPath> paths;
  paths.reserve(found.size());
  for (const auto& [path, rights] : found) {
    paths.push_back({path, rights});
  }
  return paths;
}

InstanceSlot::InstanceSlot(const LinuxSandbox& sandbox, const std::vector<ImpliedPath>& beside,
                           std::uint32_t number)
    : sandbox_(sandbox), number_(number) {
  for (const auto& [path, rights] : beside) {
    if (const Descriptor file(::open(path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC)); file) {
      rules_.allow_open_file(file.get(), rights);
    }
  }
  if (sandbox.temporary_directory().empty()) {
    return;
  }
  directory_.path = sandbox.temporary_directory() + "/" + std::to_string(number);
  ::mkdir(directory_.path.c_str(), S_IRWXU);
  directory_.handle =
      Descriptor(::open(directory_.path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!directory_.handle) {
    throw bh::Exception(system_error(errno, "cannot make a temporary directory for an instance"));
  }
  rules_.allow_open_file(directory_.handle.get(), every_right);
}

bool InstanceSlot::enter() const {
  for (const char* const name : {"TMPDIR", "HOME"}) {
    const char* const value = std::getenv(name);
    if (directory_.handle && value != nullptr && value == sandbox_.temporary_directory()) {
      ::setenv(name, directory_.path.c_str(), 1);
    }
  }
  return broker::mark_as_instance(number_) && rules_.enforce();
}

} // namespace bulkhead::os
