// `new`
#include <fmt/format.h>

#include "frame/command.hpp"
#include "frame/output.hpp"
#include "frame/replaced.hpp"
#include "scaffold.hpp"

namespace bulkhead::cli {
namespace {

// The directory's own name, in lower case, with `-` for whatever else an id should not have.
std::string plugin_id_for(std::string_view directory) {
  directory = directory.substr(0, directory.find_last_not_of("/\\") + 1);
  std::string id(directory.substr(directory.find_last_of("/\\") + 1));
  for (char& letter : id) {
    const bool kept =
        (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9') || letter == '_';
    letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a')
             : kept                         ? letter
                                            : '-';
  }
  if (id.empty() || id[0] < 'a' || id.size() > 64) {
    throw bh::Exception(BH_ERROR_ARGUMENT,
                        "the directory's name becomes the plugin's id, so it must begin with a "
                        "letter from a to z, and have at most 64",
                        "give a path such as ./my-plugin");
  }
  return id;
}

int write_scaffold(const Arguments& arguments) {
  const std::string language = arguments.get("--lang", "c");
  if (language != "c" && language != "cpp" && language != "python" && language != "rust") {
    throw bh::Exception(BH_ERROR_ARGUMENT, "--lang takes c, cpp, python or rust");
  }
  const std::string directory = arguments.get("DIR");
  const std::string id = plugin_id_for(directory);
  const bh::Host host(host_options(""));
  const bh::Files files(host.context());
  if (const auto entries = host.wait(files.list(directory));
      entries ? !entries->empty() : entries.status() != BH_ERROR_NOT_FOUND) {
    throw bh::Exception(BH_ERROR_EXISTS,
                        entries ? directory + " is not empty" : entries.error().reason,
                        "name a directory that is new or empty");
  }
  host.wait(files.make_directory(directory)).check();
  // A language's own file replaces the common one of that name, which comes first.
  for (const auto& [source, text] : scaffold_files) {
    const std::size_t slash = source.find('/');
    if (slash != source.npos && source.substr(0, slash) != language) {
      continue;
    }
    const std::string name = replaced(std::string(source.substr(slash + 1)), ".in", "");
    // The templates are a working plugin with this id, and this name in its entry function.
    const std::string filled =
        replaced(replaced(std::string(text), "scaffold", id), "SCAFFOLD", replaced(id, "-", "_"));
    const std::string path = fmt::format("{}/{}", directory, name);
    host.wait(files.make_directory(path.substr(0, path.rfind('/')))).check();
    host.wait(files.replace_file(path, filled)).check();
  }
  print(fmt::format("wrote the plugin `{}`. To build and test it:\n\n  cd '{}'\n  {}\n", id,
                    printable_line(directory),
                    language == "rust"     ? "cargo test"
                    : language == "python" ? "python3 -m unittest"
                                           : "meson setup build\n  meson test -C build"));
  return exit_done;
}

} // namespace

Commands new_commands() {
  return {
      {"new",
       "Write a plugin, with its tests, as a project",
       {{"DIR", Parameter::required, "A new or empty directory, whose name becomes the id", true},
        {"--lang", Parameter::optional, "c, cpp, python or rust (c)"}},
       write_scaffold}};
}

} // namespace bulkhead::cli
