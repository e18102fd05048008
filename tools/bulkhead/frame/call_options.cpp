#include "call_options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <filesystem>

#include "output.hpp"
#include "system/console.hpp"
#include "text/paths.hpp"

namespace bulkhead::cli {
namespace {

std::filesystem::path as_path(const std::string& text) {
  return std::u8string(text.begin(), text.end());
}

std::optional<unsigned> descriptor_named_by(std::string_view path) {
  if (path == "/dev/stdin" || path == "/dev/stdout" || path == "/dev/stderr") {
    return path == "/dev/stdin" ? 0 : path == "/dev/stdout" ? 1 : 2;
  }
  for (const std::string_view folder : {"/dev/fd/", "/proc/self/fd/"}) {
    const char* const end = path.data() + path.size();
    unsigned number = 0;
    if (path.starts_with(folder) && path.size() > folder.size()) {
      const auto [stop, failure] = std::from_chars(path.data() + folder.size(), end, number);
      return stop == end && failure == std::errc() ? std::optional(number) : std::nullopt;
    }
  }
  return std::nullopt;
}

FileOption read_file_option(const std::string& option, const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == text.npos || equals == 0 || equals + 1 == text.size()) {
    throw bh::Exception(BH_ERROR_ARGUMENT, fmt::format("{} takes KEY=PATH, not `{}`", option, text),
                        fmt::format("name the member of the arguments, as in `{} {}`", option,
                                    option == "--lend" ? "input=a.png" : "output=a.jpg"));
  }
  const std::string path = *expand_tilde(text.substr(equals + 1));
  if (path == "-") {
    throw bh::Exception(BH_ERROR_ARGUMENT, option + " does not take `-` for a path",
                        "give /dev/stdin or /dev/stdout");
  }
  const std::optional<unsigned> descriptor = descriptor_named_by(path);
  if (descriptor && !os::native_descriptor(*descriptor)) {
    throw bh::Exception(BH_ERROR_ARGUMENT, path + " is not open");
  }
  std::error_code ignored;
  if (std::filesystem::is_directory(as_path(path), ignored)) {
    throw bh::Exception(BH_ERROR_ARGUMENT, path + " is a directory", "lend its files one by one");
  }
  const std::u8string whole = std::filesystem::absolute(as_path(path)).generic_u8string();
  return {text.substr(0, equals), {whole.begin(), whole.end()}, option != "--lend", descriptor};
}

// Under any names, and also if it is yet to be made. A device or a pipe has no content to lose.
bool is_one_regular_file(const FileOption& one, const FileOption& other) {
  const std::filesystem::path first = as_path(one.path);
  const std::filesystem::path second = as_path(other.path);
  std::error_code failure;
  if (std::filesystem::exists(first, failure)) {
    return std::filesystem::is_regular_file(first, failure) &&
           std::filesystem::equivalent(first, second, failure);
  }
  const std::filesystem::path place = std::filesystem::weakly_canonical(first, failure);
  return !failure && place == std::filesystem::weakly_canonical(second, failure);
}

void check_against_earlier(const std::vector<FileOption>& earlier, const FileOption& file) {
  for (const FileOption& other : earlier) {
    if (other.key == file.key) {
      throw bh::Exception(BH_ERROR_ARGUMENT, fmt::format("two files are lent as `{}`", file.key));
    }
    if (file.is_written && is_one_regular_file(file, other)) {
      throw bh::Exception(BH_ERROR_ARGUMENT,
                          fmt::format("{} is lent as `{}`, and would be overwritten as `{}`",
                                      other.path, other.key, file.key),
                          "write to another file");
    }
  }
}

std::vector<FileOption> read_file_options(const Arguments& arguments) {
  std::vector<FileOption> files;
  for (const char* const option : {"--lend", "--lend-write"}) {
    for (const std::string& text : arguments.all(option)) {
      FileOption file = read_file_option(option, text);
      check_against_earlier(files, file);
      if (file.descriptor == 0U && arguments.get("JSON") == "-") {
        throw bh::Exception(BH_ERROR_ARGUMENT, "stdin cannot both be lent and hold the arguments");
      }
      files.push_back(std::move(file));
    }
  }
  if (files.size() > BH_VALUE_MAX_FILES) {
    throw bh::Exception(BH_ERROR_ARGUMENT,
                        fmt::format("a call can lend at most {} files", BH_VALUE_MAX_FILES));
  }
  return files;
}

std::string read_stdin() {
  std::string text;
  for (int byte = 0; text.size() <= BH_VALUE_MAX_SIZE && (byte = std::getchar()) != EOF;) {
    text += static_cast<char>(byte);
  }
  return text;
}

} // namespace

std::vector<Parameter> with_call(const std::vector<Parameter>& others) {
  std::vector<Parameter> all{
      {"SERVICE", Parameter::required, "The service"},
      {"METHOD", Parameter::required, "Its method"},
      {"JSON", Parameter::optional, "The arguments, or - to read them from stdin"},
      {"--lend", Parameter::many,
       "KEY=PATH: lend that file for reading, as that member of the arguments; may be repeated"},
      {"--lend-write", Parameter::many,
       "KEY=PATH: create or empty that file, and lend it for writing; may be repeated"}};
  all.insert(all.end(), others.begin(), others.end());
  return all;
}

void CallOptions::print_result(std::string_view text) const {
  const auto is_stdout = [](const FileOption& file) {
    return file.is_written && file.descriptor == 1U;
  };
  if (std::ranges::any_of(files, is_stdout)) {
    os::write_text(stderr, text);
  } else {
    print(text);
  }
}

CallOptions read_call_options(const Arguments& arguments) {
  std::vector<FileOption> files = read_file_options(arguments);
  const std::string json = arguments.get("JSON", "null");
  bh::Result<bh::Value> value = bh::Host::from_json(json == "-" ? read_stdin() : json);
  if (!value) {
    throw unreadable_arguments(value.error());
  }
  for (const FileOption& file : files) {
    if (!value->is_null() && !value->is(BH_MAP)) {
      throw bh::Exception(BH_ERROR_ARGUMENT,
                          "a lent file is a member of the arguments, so they must be a map",
                          "give a JSON object, or no arguments");
    }
    if (value->find(file.key) != nullptr) {
      throw bh::Exception(BH_ERROR_ARGUMENT,
                          fmt::format("`{}` is lent, and is in the JSON too", file.key));
    }
  }
  return {*std::move(value), std::move(files)};
}

} // namespace bulkhead::cli
