// What a sandbox's grant must not cover by the way: secrets, and the means to get out.
//
// The kernel grants a directory with all below it, and knows no exceptions. So a grant that is too
// wide is refused. The user can still hand over any of these places, with a grant that names it.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "config/config.hpp"
#include "os/sandbox.hpp"

namespace bulkhead {

struct ResolvedGrant {
  os::ResolvedPath place;
  bool is_writable = false;
};

// What $BULKHEAD_HOME stands for. A dry run without a home gets one that does not exist, so that
// its grants are judged all the same.
std::string home_of_grants(const std::string& home, bool is_dry_run);

// The paths, with that home in place of $BULKHEAD_HOME. Without a home, those below it are left
// out.
std::vector<std::string> with_home(const std::vector<std::string>& paths, const std::string& home);

class ProtectedPlaces {
public:
  enum class Kind : std::uint8_t {
    secret, // it may be neither read nor written
    config, // these two may be read
    code
  };

  struct Place {
    os::ResolvedPath where;
    Kind kind;
    const char* what; // such as "the credentials"
  };

  struct OwnCode {
    std::vector<std::string>
        files;          // the host's programs and libraries; an empty one is passed over
    std::string python; // the interpreter, if the host or a plugin has one
  };

  static ProtectedPlaces of(const Config& config, const std::string& home, const OwnCode& own_code);

  void add(Place place) { places_.push_back(std::move(place)); }

  // One of the places from which Python imports.
  void add_python_path(os::ResolvedPath directory);

  // A directory in which some sandboxed plugin can make links. It is a real path.
  void add_plugins_directory(std::string path) { plugins_directories_.push_back(std::move(path)); }

  // Real paths.
  [[nodiscard]] std::vector<std::string> secrets() const;

  // Whether one plugin may have all these grants.
  Result<void> check(std::span<const ResolvedGrant> grants);

  // What the first place is that a grant would reach, by name or by the way. Null if there is none.
  const char* reached_by(const ResolvedGrant& grant);

private:
  void add_libraries();

  std::vector<Place> places_;
  std::vector<std::string> plugins_directories_;

  // They may be many, so they are looked at only when a grant to write is.
  std::vector<std::string> pending_libraries_;
  bool needs_their_dependencies_ = false;
};

} // namespace bulkhead
