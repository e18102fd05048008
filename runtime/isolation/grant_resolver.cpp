#include "isolation/grant_resolver.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "os/file.hpp"
#include "os/location.hpp"
#include "os/raw_file.hpp"

namespace bulkhead {
namespace {

constexpr std::array kinds_of_rule{std::pair("files", &os::SandboxGaps::files),
                                   std::pair("network", &os::SandboxGaps::network),
                                   std::pair("spawn", &os::SandboxGaps::spawn),
                                   std::pair("processes", &os::SandboxGaps::processes),
                                   std::pair("env", &os::SandboxGaps::env),
                                   std::pair("services", &os::SandboxGaps::services),
                                   std::pair("topics", &os::SandboxGaps::topics)};

// A Unix socket's path has at most 107 bytes, and Python makes one 39 bytes below this.
constexpr std::size_t longest_place_for_tmpdir = 64;

bool leads_to_directory(const std::string& path) {
  const Result<bh_file_info> info = os::stat_path({nullptr, path.c_str()});
  return info && info->type == BH_FILE_DIRECTORY;
}

bool is_python_module(const std::string& path) {
  const std::string package_file = path + "/__init__.py";
  return path.ends_with(".py") || path.ends_with(".so") || path.ends_with(".dist-info") ||
         path.ends_with(".egg-info") || os::stat_path({nullptr, package_file.c_str()});
}

} // namespace

GrantResolver::GrantResolver(const HelperLaunch& launch, Warn warn)
    : launch_(launch), warn_(std::move(warn)) {
  rules_.spawn = launch.spawn;
  rules_.runs_program = launch.runs_program;
  rules_.forks = launch.limits.forks;
  rules_.explain = launch.explain;
  rules_.libraries = launch.libraries;
  rules_.secrets = launch.secrets;
  for (const std::string& path : launch.write) {
    add(rules_.files.write, path, true);
  }
  for (const std::string& path : launch.read) {
    add(rules_.files.read, path, false);
  }
  add_listening();
  const std::size_t grants_of_files = grants_.size();
  add_connecting();
  for (const ResolvedGrant& grant : grants_) {
    check_links(grant.place);
  }
  for (const ResolvedGrant& grant : grants_) {
    prepare(grant);
  }
  grants_.resize(grants_of_files);
  choose_own_directories();

  for (const std::string& path : launch.python_libraries) {
    if (std::string real = os::real_path(path); !is_within(rules_.secrets, real)) {
      rules_.implied.push_back(std::move(real));
    }
  }
  for (const auto* const directories : {&launch.modules, &launch.python_projects}) {
    std::ranges::for_each(*directories, [this](const std::string& path) { add_modules(path); });
  }
  // So that a file that is no library is refused as that, and not as unreadable.
  for (const std::string& path : launch.libraries) {
    const os::ResolvedPath library = os::ResolvedPath::of(path);
    if (!is_steerable(rules_.files, library) && !leads_to_directory(library.real) &&
        std::ranges::count(rules_.secrets, library.real) == 0) {
      rules_.files.read.push_back(library.real);
    }
  }
}

// One in a directory that the plugin can change needs no entry, and must have none, since it could
// be made to lead elsewhere.
Value GrantResolver::single_files() const {
  Value files = bh::list();
  for (const bool writable : {false, true}) {
    for (const std::string& path : writable ? launch_.write : launch_.read) {
      const std::string real = os::real_path(path);
      const std::string directory = os::parent_directory(real);
      if (!path.ends_with('/') && !leads_to_directory(real) &&
          !is_within(rules_.files.write, directory)) {
        files.push(
            bh::list({*os::absolute_path(path),
                      bh::list({directory, os::real_path(os::parent_directory(path))}), writable}));
      }
    }
  }
  return files;
}

void GrantResolver::add(std::vector<std::string>& list, const std::string& path, bool is_writable) {
  grants_.push_back({os::ResolvedPath::of(path), is_writable});
  list.push_back(grants_.back().place.real);
}

void GrantResolver::add_listening() {
  for (const std::string& place : launch_.listen) {
    if (const std::optional<Port> port = Port::parse(place)) {
      rules_.listen_ports.push_back(*port);
    } else {
      add_sockets(rules_.listen_paths, place, true);
      rules_.files.write.push_back(rules_.listen_paths.back());
    }
  }
}

void GrantResolver::add_connecting() {
  for (const std::string& place : launch_.connect) {
    if (const Result<NetworkGrant> grant = NetworkGrant::parse(place)) {
      rules_.connect.push_back(*grant);
    } else {
      add_sockets(rules_.connect_paths, place, false);
    }
  }
}

void GrantResolver::add_sockets(std::vector<std::string>& list, const std::string& path,
                                bool is_writable) {
  add(list, path, is_writable);
  const std::string own = launch_.home.empty() ? "" : os::real_path(launch_.home + "/.bulkhead");
  if (!own.empty() &&
      (is_within(std::span(&list.back(), 1), own) || is_within(std::span(&own, 1), list.back()))) {
    throw bh::Exception(BH_ERROR_CONFIG,
                        fmt::format("the grant of {} would reach the control socket", path),
                        "grant a directory that neither holds the home nor is in .bulkhead");
  }
}

// No grant reaches into .bulkhead, while another plugin may well have one for all of /tmp.
void GrantResolver::choose_own_directories() {
  rules_.kept_variables = launch_.kept_variables;
  rules_.hosts_home = launch_.home;
  rules_.temporary_prefix = os::real_path(launch_.system_temporary) + "/bulkhead-";
  if (launch_.home.empty() || launch_.dry_run) {
    return;
  }
  rules_.own_home = launch_.data_directory;
  const std::string in_home = launch_.home + "/.bulkhead/tmp";
  const std::string real = os::real_path(in_home);
  if (real.size() <= longest_place_for_tmpdir &&
      os::make_directories({nullptr, in_home.c_str(), launch_.home.c_str()}, 0700)) {
    rules_.temporary_prefix = real + "/";
  }
}

// A project's directory also has its settings and keys. A link among its files is not followed.
void GrantResolver::add_modules(const std::string& directory) {
  const os::ResolvedPath resolved = os::ResolvedPath::of(directory);
  check_links(resolved);
  const Result<std::vector<std::string>> names = os::raw::list(resolved.real, "");
  if (!names && !launch_.dry_run && std::ranges::count(launch_.modules, directory) != 0) {
    warn_("an item of `modules` gives nothing, since it is no directory that can be read: " +
          directory);
  }
  if (!names || is_within(rules_.secrets, resolved.real)) {
    return;
  }
  rules_.listable.push_back(resolved.real);
  for (const std::string& name : *names) {
    if (std::string path = *os::absolute_path(name, resolved.real);
        !name.starts_with('.') && is_python_module(path)) {
      rules_.implied.push_back(std::move(path));
    }
  }
}

// An earlier instance could have left a link there, for this one.
void GrantResolver::check_links(const os::ResolvedPath& granted) const {
  if (is_steerable(rules_.files, granted)) {
    throw bh::Exception(
        BH_ERROR_DENIED,
        fmt::format("the grant of {} leads to {}, by a link or a `..` in a directory that the "
                    "plugin may change",
                    granted.path, granted.real),
        "if that is where it should lead, grant that path itself");
  }
}

void GrantResolver::prepare(const ResolvedGrant& grant) const {
  if (launch_.dry_run && grant.is_writable) {
    return;
  }
  const char* const real = grant.place.real.c_str();
  if (grant.is_writable && grant.place.path.ends_with('/')) {
    const char* const home = launch_.home.empty() ? nullptr : launch_.home.c_str();
    if (const Result<void> made = os::make_directories({nullptr, real, home}, 0700); !made) {
      warn_("a grant gives nothing: " + made.error().reason);
    }
  } else if (const auto found = os::stat_path({nullptr, real}); !grant.is_writable && !found) {
    const bool has_wildcard = grant.place.path.find('*') != std::string::npos;
    warn_(found.status() == BH_ERROR_NOT_FOUND
              ? fmt::format(
                    "{} is granted, but is not there, so the plugin will not be able to open it{}",
                    grant.place.path, has_wildcard ? "; a path has no wildcards" : "")
              : "a grant gives nothing: " + found.error().reason);
  }
}

bool is_steerable(const os::FileRights& files, const os::ResolvedPath& path) {
  return std::ranges::any_of(path.steering, [&](const std::string& directory) {
    return is_within(files.write, directory);
  });
}

Value describe_enforcement(const os::SandboxGaps& gaps) {
  Value enforced = bh::map();
  for (const auto& [kind, gap] : kinds_of_rule) {
    enforced.add(kind, (gaps.*gap).empty());
  }
  return enforced;
}

std::string describe_gaps(const os::SandboxGaps& gaps) {
  std::string kinds;
  std::string reason;
  for (const auto& [kind, member] : kinds_of_rule) {
    if (const std::string& gap = gaps.*member; !gap.empty()) {
      kinds.append(kinds.empty() ? "" : ", ").append(kind);
      reason += reason.find(gap) != std::string::npos ? "" : (reason.empty() ? "" : "; ") + gap;
    }
  }
  if (kinds.empty()) {
    return gaps.withheld;
  }
  return fmt::format("its sandbox cannot be enforced for {}: {}{}{}", kinds, reason,
                     gaps.withheld.empty() ? "" : "; ", gaps.withheld);
}

} // namespace bulkhead
