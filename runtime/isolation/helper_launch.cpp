#include "isolation/helper_launch.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cstdlib>

#include "config/data_directory.hpp"
#include "config/program_files.hpp"
#include "config/protected_places.hpp"
#include "supervisor/life/plugin.hpp"

namespace bulkhead {
namespace {

constexpr std::array launch_flags{std::pair("--sandbox", &HelperLaunch::sandboxed),
                                  std::pair("--best-effort", &HelperLaunch::best_effort),
                                  std::pair("--spawn", &HelperLaunch::spawn),
                                  std::pair("--program", &HelperLaunch::runs_program),
                                  std::pair("--explain", &HelperLaunch::explain),
                                  std::pair("--dry-run", &HelperLaunch::dry_run)};

constexpr std::array launch_texts{std::pair("--home", &HelperLaunch::home),
                                  std::pair("--data", &HelperLaunch::data_directory),
                                  std::pair("--temporary", &HelperLaunch::system_temporary)};

constexpr std::array launch_lists{std::pair("--code-copy", &HelperLaunch::code_copy),
                                  std::pair("--keep", &HelperLaunch::kept_variables),
                                  std::pair("--read", &HelperLaunch::read),
                                  std::pair("--write", &HelperLaunch::write),
                                  std::pair("--connect", &HelperLaunch::connect),
                                  std::pair("--listen", &HelperLaunch::listen),
                                  std::pair("--modules", &HelperLaunch::modules),
                                  std::pair("--library", &HelperLaunch::libraries),
                                  std::pair("--secret", &HelperLaunch::secrets),
                                  std::pair("--python-library", &HelperLaunch::python_libraries),
                                  std::pair("--python-project", &HelperLaunch::python_projects)};

} // namespace

HelperLaunch HelperLaunch::of(const SandboxGrants& grants, const std::string& home) {
  HelperLaunch launch;
  launch.sandboxed = true;
  launch.best_effort = grants.best_effort;
  launch.spawn = grants.spawn;
  launch.explain = grants.explain;
  launch.home = home;
  launch.system_temporary = os::system_temporary_directory();
  for (const char* const name : {"HOME", "TMPDIR"}) {
    if (is_granted(grants.env, name) && std::getenv(name) != nullptr) {
      launch.kept_variables.emplace_back(name);
    }
  }
  launch.read = with_home(grants.read, home);
  launch.write = with_home(grants.write, home);
  launch.modules = with_home(grants.modules, home);
  launch.connect = with_home(grants.connect, home);
  launch.listen = with_home(grants.listen, home);
  return launch;
}

HelperLaunch HelperLaunch::of(const Plugin& plugin) {
  const Rare<SandboxGrants>& grants = plugin.settings().sandbox;
  HelperLaunch launch =
      grants ? of(*grants, home_of_grants(plugin.shared().home, plugin.sandbox.dry_run))
             : HelperLaunch();
  launch.limits = {plugin.settings().cpu_percent, plugin.settings().memory_limit};
  if (!grants) {
    return launch;
  }
  launch.dry_run = plugin.sandbox.dry_run;
  launch.secrets = plugin.parts().protected_places.secrets();
  if (!launch.home.empty()) {
    launch.data_directory = data_directory_of(launch.home, plugin.id());
    launch.write.push_back(launch.data_directory + "/");
  }
  if (!plugin.settings().path.empty()) {
    launch.libraries.push_back(plugin.settings().path);
  }
  if (plugin.settings().program) {
    launch.runs_program = true;
    if (Result<std::string> program = locate_program(plugin.settings())) {
      launch.libraries.push_back(*std::move(program));
    }
  }
  const Value extensions = plugin.shared().host_extensions.libraries();
  for (const bh_member& extension : extensions.members()) {
    if (extension.value.size != 0) {
      launch.libraries.emplace_back(View(extension.value).string());
    }
  }
  return launch;
}

std::vector<std::string> HelperLaunch::arguments() const {
  std::vector<std::string> words;
  if (limits.cpu_percent != 0) {
    words.push_back(fmt::format("--cpu={}", limits.cpu_percent));
  }
  if (limits.memory_bytes != 0) {
    words.push_back(fmt::format("--memory={}", limits.memory_bytes));
  }
  if (limits.forks != 0) {
    words.push_back(fmt::format("--forks={}", limits.forks));
  }
  for (const auto& [name, flag] : launch_flags) {
    if (this->*flag) {
      words.emplace_back(name);
    }
  }
  for (const auto& [name, text] : launch_texts) {
    if (!(this->*text).empty()) {
      words.push_back(fmt::format("{}={}", name, this->*text));
    }
  }
  for (const auto& [name, list] : launch_lists) {
    for (const std::string& item : this->*list) {
      words.push_back(fmt::format("{}={}", name, item));
    }
  }
  return words;
}

HelperLaunch HelperLaunch::from_arguments(std::span<char* const> arguments) {
  HelperLaunch launch;
  for (const std::string_view word : arguments) {
    const std::string_view given = word.substr(0, word.find('='));
    const std::string_view value = word.substr(std::min(given.size() + 1, word.size()));
    if (given == "--cpu") {
      std::from_chars(value.data(), value.data() + value.size(), launch.limits.cpu_percent);
    } else if (given == "--memory") {
      std::from_chars(value.data(), value.data() + value.size(), launch.limits.memory_bytes);
    } else if (given == "--forks") {
      std::from_chars(value.data(), value.data() + value.size(), launch.limits.forks);
    }
    for (const auto& [name, text] : launch_texts) {
      if (given == name) {
        launch.*text = value;
      }
    }
    for (const auto& [name, flag] : launch_flags) {
      launch.*flag = launch.*flag || given == name;
    }
    for (const auto& [name, list] : launch_lists) {
      if (given == name) {
        (launch.*list).emplace_back(value);
      }
    }
  }
  return launch;
}

} // namespace bulkhead
