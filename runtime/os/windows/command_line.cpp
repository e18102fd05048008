#include "os/windows/command_line.hpp"

#include <algorithm>
#include <optional>

#include "os/location.hpp"
#include "os/windows/error.hpp"
#include "os/windows/path.hpp"
#include "os/windows/wide.hpp"

namespace bulkhead::os {
namespace {

constexpr std::size_t longest_command_line = 32766;

// The names of the variables that hold each drive's directory begin with '='.
std::wstring_view variable_name(std::wstring_view entry) {
  return entry.substr(0, entry.find(L'=', 1));
}

std::optional<std::string> value_in(const std::vector<std::string>& entries,
                                    std::wstring_view name) {
  for (const std::string& entry : entries) {
    if (compare_without_case(variable_name(to_wide(entry)), name) == 0) {
      return entry.substr(std::min(name.size() + 1, entry.size()));
    }
  }
  return std::nullopt;
}

bool has_extension(std::wstring_view path, std::wstring_view extension) {
  return path.size() >= extension.size() &&
         compare_without_case(path.substr(path.size() - extension.size()), extension) == 0;
}

// Windows has no bit for "executable", so a file without an extension is the last resort. Batch
// files are looked for only so that the refusal can say why.
std::optional<std::wstring> program_at(const std::string& path) {
  const Result<std::wstring> stem = system_path(path, "run");
  const bool complete = file_name(path).find('.') != std::string::npos;
  for (const wchar_t* const extension :
       {complete ? L"" : L".exe", L".exe", L".com", L".bat", L".cmd", L""}) {
    const DWORD attributes = stem ? ::GetFileAttributesW((*stem + extension).c_str()) : ~DWORD{0};
    if (attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_DIRECTORY) == 0) {
      return *stem + extension;
    }
  }
  return std::nullopt;
}

// Unlike Windows, it does not look in the working directory unless PATH says so.
Result<std::wstring> locate_program(const Command& command) {
  const std::string& name = command.arguments.front();
  if (Result<std::wstring> valid = system_path(name, "run"); !valid) {
    return valid;
  }
  if (file_name(name) != name) {
    const std::optional<std::wstring> found = program_at(joined_path(command.directory, name));
    return found ? Result<std::wstring>(*found)
                 : windows_error(ERROR_FILE_NOT_FOUND, "cannot run " + name);
  }
  std::optional<std::string> search = value_in(command.environment, L"PATH");
  if (!search) {
    search = value_in(current_environment(), L"PATH");
  }
  std::string directory;
  bool quoted = false;
  for (const char letter : search.value_or("") + ";") {
    if (letter == '"') {
      quoted = !quoted;
    } else if (letter != ';' || quoted) {
      directory += letter;
    } else if (!directory.empty()) {
      const std::string seen = joined_path(command.directory, std::exchange(directory, {}));
      if (const std::optional<std::wstring> found = program_at(joined_path(seen, name))) {
        return *found;
      }
    }
  }
  return Error{BH_ERROR_NOT_FOUND, "cannot run " + name + ": it is in no directory of PATH",
               "install it, or give its full path"};
}

// Backslashes are literal unless a quote follows them. Wildcards, braces and single quotes are
// quoted for the sake of the runtimes that would expand them.
void append_argument(std::wstring& line, const std::wstring& argument) {
  if (!argument.empty() && argument.find_first_of(L" \t\n\v\r\"*?'{[") == std::wstring::npos) {
    line += argument;
    return;
  }
  line += L'"';
  std::size_t backslashes = 0;
  for (const wchar_t letter : argument) {
    line.append(letter == L'"' ? backslashes + 1 : 0, L'\\') += letter;
    backslashes = letter == L'\\' ? backslashes + 1 : 0;
  }
  line.append(backslashes, L'\\') += L'"';
}

} // namespace

Result<std::wstring> find_program(const Command& command) {
  Result<std::wstring> program = locate_program(command);
  if (!program) {
    return program;
  }
  // Only a verbatim path can end like this, but CreateProcessW would drop the end even then.
  const std::wstring bare = program->substr(0, program->find_last_not_of(L". ") + 1);
  if (has_extension(bare, L".bat") || has_extension(bare, L".cmd")) {
    return Error{BH_ERROR_UNSUPPORTED,
                 "cannot run " + portable_path(*program) +
                     ": it is a batch file, whose arguments cmd.exe would take for commands",
                 "run the program that it starts, or run cmd.exe yourself"};
  }
  return program;
}

Result<std::string> locate(const Command& command) {
  const Result<std::wstring> program = find_program(command);
  return program ? Result<std::string>(portable_path(*program)) : program.error();
}

Result<std::wstring> command_line_of(const std::vector<std::string>& arguments) {
  // The program's name is read without escapes. No path has a quote in it.
  std::wstring line = L'"' + to_wide(arguments.front()) + L'"';
  for (const std::string& argument : std::span(arguments).subspan(1)) {
    append_argument(line += L' ', to_wide(argument));
  }
  if (line.size() > longest_command_line) {
    return Error{BH_ERROR_TOO_LARGE, "cannot run " + arguments.front() +
                                         ": Windows allows a command line of 32,766 characters"};
  }
  return line;
}

std::wstring environment_block(const std::vector<std::string>& entries) {
  std::vector<std::wstring> sorted;
  for (const std::string& entry : entries) {
    if (!entry.empty()) { // it would end the block
      sorted.push_back(to_wide(entry));
    }
  }
  if (!value_in(entries, L"SystemRoot")) {
    sorted.push_back(L"SystemRoot=" + fetch_text(::GetSystemWindowsDirectoryW));
  }
  std::ranges::stable_sort(sorted, [](const std::wstring& left, const std::wstring& right) {
    return compare_without_case(variable_name(left), variable_name(right)) < 0;
  });
  std::wstring block;
  for (const std::wstring& entry : sorted) {
    block.append(entry) += L'\0';
  }
  return block; // the string's own terminator ends it
}

std::vector<std::string> current_environment() {
  const std::unique_ptr<wchar_t, decltype(&::FreeEnvironmentStringsW)> block(
      ::GetEnvironmentStringsW(), ::FreeEnvironmentStringsW);
  std::vector<std::string> entries;
  for (const wchar_t* entry = block.get(); entry != nullptr && *entry != L'\0';
       entry += std::wcslen(entry) + 1) {
    entries.push_back(to_narrow(entry));
  }
  return entries;
}

} // namespace bulkhead::os
