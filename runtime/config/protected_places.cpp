#include "config/protected_places.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "config/credentials_files.hpp"
#include "config/program_files.hpp"
#include "config/python_path.hpp"
#include "os/location.hpp"
#include "text/paths.hpp"

namespace bulkhead {
namespace {

using GuardedKind = ProtectedPlaces::Kind;
using GuardedPlace = ProtectedPlaces::Place;

bool lies_in(const std::string& path, const std::string& root) {
  return is_within(std::span(&root, 1), path);
}

// A part of a secret is one too. And whoever can change a link on the way to a place can put
// something else there.
bool reaches(const ResolvedGrant& grant, const GuardedPlace& place) {
  const auto is_granted_path = [&](const std::string& path) {
    return lies_in(path, grant.place.real);
  };
  if (place.kind == GuardedKind::secret &&
      (is_granted_path(place.where.real) || lies_in(grant.place.real, place.where.real))) {
    return true;
  }
  return grant.is_writable && (is_granted_path(place.where.real) ||
                               std::ranges::any_of(place.where.steering, is_granted_path));
}

// A link with another name leads there, but does not name it.
bool spells_out(const ResolvedGrant& grant, const GuardedPlace& place) {
  const auto has_name_of = [written = grant.place.path + "/"](const std::string& path) {
    return written.find("/" + os::file_name(path) + "/") != std::string::npos;
  };
  return lies_in(grant.place.real, place.where.real) &&
         (has_name_of(place.where.path) || has_name_of(place.where.real));
}

Error too_wide(const ResolvedGrant& grant, const GuardedPlace& place) {
  return {BH_ERROR_DENIED,
          fmt::format("the grant of {} would let it {} {}: {}", grant.place.path,
                      grant.is_writable ? "change" : "read", place.what, place.where.path),
          "grant only the files or subdirectories that it needs, or move them to a directory of "
          "their own"};
}

} // namespace

std::string home_of_grants(const std::string& home, bool is_dry_run) {
  return home.empty() && is_dry_run ? "/" + std::string(home_in_grants) : home;
}

std::vector<std::string> with_home(const std::vector<std::string>& paths, const std::string& home) {
  std::vector<std::string> filled;
  for (const std::string& path : paths) {
    if (!path.starts_with(home_in_grants)) {
      filled.push_back(path);
    } else if (!home.empty()) {
      filled.push_back(home + path.substr(home_in_grants.size()));
    }
  }
  return filled;
}

ProtectedPlaces ProtectedPlaces::of(const Config& config, const std::string& home,
                                    const OwnCode& own_code) {
  ProtectedPlaces all;
  const auto add = [&](const std::string& path, Kind kind, const char* what) {
    all.add({os::ResolvedPath::of(path), kind, what});
  };
  if (!home.empty()) {
    add(home + "/.credentials.yaml", Kind::secret, "the credentials");
    add(home + "/.bulkhead", Kind::secret, "the runtime's own files");
    add(home + "/plugin-data", Kind::secret, "the data of other plugins");
    all.add_plugins_directory(all.places_.back().where.real + "/"); // those below it
  }
  for (const std::string& file : credentials_files_of(config)) {
    const Result<std::string> expanded = expand_tilde(file);
    if (const Result<std::string> whole =
            expanded ? os::absolute_path(*expanded, home) : expanded) {
      add(*whole, Kind::secret, "the credentials");
    }
  }
  for (const LayerFile& file : config.files) {
    add(file.path, Kind::config, "the config");
  }
  for (const PluginFolder& folder : config.folders) {
    for (const std::string& path : folder.names) {
      add(path, Kind::code, "a plugin folder");
    }
  }
  std::set<std::string> libraries;
  std::set<std::string> interpreters{own_code.python};
  std::set<std::string> writable;
  for (const auto& [id, settings, policy] : config.plugins) {
    libraries.insert(settings.path);
    interpreters.insert(settings.python);
    if (settings.program) {
      std::ranges::move(code_of_program(settings), std::inserter(libraries, libraries.end()));
    }
    if (settings.sandbox) {
      writable.insert(settings.sandbox->write.begin(), settings.sandbox->write.end());
      std::ranges::copy_if(settings.sandbox->listen, std::inserter(writable, writable.end()),
                           [](const std::string& item) { return !Port::parse(item); });
    }
  }
  for (const std::string& path : with_home({writable.begin(), writable.end()}, home)) {
    all.add_plugins_directory(os::real_path(path));
  }
  libraries.insert(own_code.files.begin(), own_code.files.end());
  libraries.erase("");
  interpreters.erase("");
  for (const std::string& python : writable.empty() ? std::set<std::string>() : interpreters) {
    for (const std::string& directory : guess_python_path(python)) {
      all.add_python_path(os::ResolvedPath::of(directory));
    }
  }
  all.pending_libraries_.assign(libraries.begin(), libraries.end());
  all.needs_their_dependencies_ = !writable.empty();
  return all;
}

// Python would run a new file there, so to name the directory is not to name the code.
void ProtectedPlaces::add_python_path(os::ResolvedPath directory) {
  directory.real += "/sitecustomize.py";
  add({std::move(directory), Kind::code, "code that Python runs"});
}

void ProtectedPlaces::add_libraries() {
  for (const std::string& path : pending_libraries_) {
    add({os::ResolvedPath::of(path), Kind::code, "code that the host or a plugin runs"});
    if (needs_their_dependencies_) {
      for (const std::string& needed : os::libraries_brought_by(std::span(&path, 1))) {
        add({{needed, needed, {}}, Kind::code, "code that the host or a plugin runs"});
      }
    }
  }
  pending_libraries_.clear();
}

std::vector<std::string> ProtectedPlaces::secrets() const {
  std::vector<std::string> paths;
  for (const Place& place : places_) {
    if (place.kind == Kind::secret) {
      paths.push_back(place.where.real);
    }
  }
  return paths;
}

Result<void> ProtectedPlaces::check(std::span<const ResolvedGrant> grants) {
  for (const ResolvedGrant& grant : grants) {
    if (grant.is_writable) {
      add_libraries();
    }
    if (std::ranges::any_of(grant.place.steering, [this](const std::string& directory) {
          return is_within(plugins_directories_, directory);
        })) {
      return Error{BH_ERROR_DENIED,
                   fmt::format("the grant of {} leads to {}, by a link or a `..` in a directory "
                               "that a sandboxed plugin may change",
                               grant.place.path, grant.place.real),
                   "if that is where it should lead, grant that path itself"};
    }
    // A grant of a plugin folder is one of the libraries in it.
    const bool names_code = std::ranges::any_of(places_, [&](const Place& place) {
      return place.kind == Kind::code && place.where.real == grant.place.real &&
             spells_out(grant, place);
    });
    for (const Place& place : places_) {
      if (!reaches(grant, place) || spells_out(grant, place) ||
          (names_code && place.kind == Kind::code)) {
        continue;
      }
      const auto names_it = [&](const ResolvedGrant& other) {
        return other.place.real == place.where.real && spells_out(other, place) &&
               (other.is_writable || !grant.is_writable);
      };
      if (std::ranges::none_of(grants, names_it)) {
        return too_wide(grant, place);
      }
    }
  }
  return {};
}

const char* ProtectedPlaces::reached_by(const ResolvedGrant& grant) {
  if (grant.is_writable) {
    add_libraries();
  }
  const auto found =
      std::ranges::find_if(places_, [&](const Place& place) { return reaches(grant, place); });
  return found != places_.end() ? found->what : nullptr;
}

} // namespace bulkhead
