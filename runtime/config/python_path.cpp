#include "config/python_path.hpp"

#include <algorithm>
#include <cstdlib>

#include "os/file.hpp"
#include "os/location.hpp"
#include "os/raw_file.hpp"
#include "os/sandbox.hpp"
#include "text/paths.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t largest_pth_file = std::size_t{64} * 1024;

// Those items of a list that are there. A relative one starts at `base`.
void add_existing(std::vector<std::string>& paths, std::string_view list, const char* separators,
                  const std::string& base) {
  while (!list.empty()) {
    const std::string_view item = list.substr(0, list.find_first_of(separators));
    list.remove_prefix(std::min(item.size() + 1, list.size()));
    const Result<std::string> path = os::absolute_path(item, base);
    if (!item.empty() && path && os::stat_path({nullptr, path->c_str()})) {
      paths.push_back(*path);
    }
  }
}

std::vector<std::string> directories_in_variable(const char* name) {
  const char* const list = std::getenv(name);
  std::vector<std::string> paths;
  add_existing(paths, list != nullptr ? list : "", ":", "");
  return paths;
}

std::vector<std::string> names_in(const std::string& directory, std::string_view prefix) {
  Result<std::vector<std::string>> names = os::raw::list(directory, prefix);
  return names ? *std::move(names) : std::vector<std::string>();
}

void add_installation(std::vector<std::string>& paths, const std::string& prefix) {
  const std::string lib = prefix + "/lib";
  std::vector<std::string> found;
  for (const std::string& version : names_in(lib, "python3")) {
    add_existing(found, ".:site-packages:dist-packages", ":", *os::absolute_path(version, lib));
  }
  for (const std::string& directory : found) {
    paths.push_back(directory);
    for (const std::string& name : names_in(directory, "")) {
      const Result<std::string> lines =
          name.ends_with(".pth")
              ? os::read_input(*os::absolute_path(name, directory), largest_pth_file)
              : std::string();
      add_existing(paths, lines ? std::string_view(*lines) : "", "\r\n", directory);
    }
  }
}

} // namespace

std::vector<std::string> guess_python_path(const std::string& interpreter) {
  std::vector<std::string> programs;
  for (const std::string& directory : directories_in_variable("PATH")) {
    add_existing(programs, interpreter, "", directory);
  }
  add_existing(programs, os::looks_like_path(interpreter) ? interpreter : "", "", "");
  std::vector<std::string> paths = directories_in_variable("PYTHONPATH");
  if (!programs.empty()) {
    // In a virtual environment it is a link to the one that the environment was made from.
    for (const std::string& program : {programs.front(), os::real_path(programs.front())}) {
      paths.push_back(os::parent_directory(program));
      add_installation(paths, os::parent_directory(os::parent_directory(program)));
    }
  }
  if (const Result<std::string> users = expand_tilde("~/.local")) {
    add_installation(paths, *users);
  }
  return paths;
}

} // namespace bulkhead
