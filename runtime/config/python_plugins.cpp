#include "config/python_plugins.hpp"

#include "os/file.hpp"
#include "os/location.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t most_python_text = std::size_t{4} << 20U;

// What follows each `class` at the start of a line, up to the end of its bases.
bool derives_from_plugin(std::string_view text) {
  for (std::size_t at = text.find("\nclass "); at != text.npos;
       at = text.find("\nclass ", at + 1)) {
    const std::string_view heading = text.substr(at, text.find_first_of("):", at) - at);
    const std::size_t bases = heading.find('(');
    if (bases != heading.npos && heading.find("Plugin", bases) != heading.npos) {
      return true;
    }
  }
  return false;
}

} // namespace

bool defines_python_plugin(const std::string& path) {
  const Result<bh_file_info> file = os::stat_path({nullptr, path.c_str()});
  if (!file || file->type != BH_FILE_REGULAR) {
    return false;
  }
  // One that cannot be read may be a plugin, and its load then says what is wrong.
  const Result<std::string> text = os::read_input(path, most_python_text);
  return !text || ((text->find("import bulkhead") != std::string::npos ||
                    text->find(", bulkhead") != std::string::npos ||
                    text->find("from bulkhead") != std::string::npos) &&
                   derives_from_plugin(*text));
}

} // namespace bulkhead
