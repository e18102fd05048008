// Remembers from boot to boot which services each entry has provided, in
// <home>/.bulkhead/services. So they stay its own at a boot in which its library is missing.
//
// The file has JSON: a map from an id to a map from a service to whether it was shared. It leaves
// out what goes without saying: an entry that provides nothing, or only the service that has its
// id.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "supervisor/plan/candidate.hpp"

namespace bulkhead {

class ClaimStore {
public:
  // Without this, nothing is read or stored. A file that is damaged counts as empty.
  void use_home(const std::string& home);

  [[nodiscard]] std::vector<ServiceClaim> find(std::string_view id);
  void set(const std::string& id, std::span<const ServiceClaim> claims);

  // Writes the file if something has changed.
  void store();

private:
  struct Entry {
    std::vector<ServiceClaim> claims;
    bool is_used = false; // in this run
  };

  std::string path_;
  std::map<std::string, Entry, std::less<>> by_id_;
  bool has_news_ = false;
};

} // namespace bulkhead
