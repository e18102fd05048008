#include <boost/test/unit_test.hpp>

#include "credentials/home.hpp"
#include "support/platform.hpp"
#include "support/program.hpp"

using namespace bulkhead;
using namespace bulkhead::test;
using namespace std::string_literals;

namespace {

struct Commanded : Home {
  Ended credentials(std::vector<std::string> arguments, const std::string& input = "") const {
    arguments.insert(arguments.begin(), "credentials");
    arguments.insert(arguments.end(), {"--home", directory.path()});
    return run_command(arguments, {.input = input});
  }
};

// From ASCII, and "é".
std::string saved_as_utf16(std::string text) {
  std::string bytes = "\xFF\xFE";
  text.replace(text.find("é"), 2, "\xE9");
  for (const char character : text) {
    bytes += {character, '\0'};
  }
  return bytes;
}

// `clean` is indented by two spaces, and has one "é".
std::vector<std::string> ways_to_save(const std::string& clean) {
  const auto replaced = [&](std::string_view from, std::string_view to) {
    std::string text = clean;
    for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
      text.replace(at, from.size(), to);
    }
    return text;
  };
  const std::string windows = replaced("\n", "\r\n");
  return {clean,
          windows,
          "\xEF\xBB\xBF" + windows,
          saved_as_utf16(windows),
          replaced("  ", "     "),
          replaced("\n", " \t\n\n"),
          "# caf\xE9 in Windows-1252\n" + clean,
          clean.substr(0, clean.size() - 1)};
}

} // namespace

BOOST_FIXTURE_TEST_SUITE(credentials_command, Commanded)

BOOST_AUTO_TEST_CASE(any_text_round_trips) {
  for (const std::string& value :
       {"12345678e123"s, "-----BEGIN-----\r\n  a\r\n\r\n-----END-----\r\n"s, " é😀\0\t'\"\\ "s}) {
    BOOST_CHECK_EQUAL(credentials({"set", "KEY"}, value + "\n").status, 0);
    BOOST_CHECK_EQUAL(credentials({"get", "KEY"}).out, value + "\n");
  }
}

BOOST_AUTO_TEST_CASE(lists_and_unsets_and_takes_a_record_as_json) {
  BOOST_CHECK_EQUAL(credentials({"set", "KEY"}, "no newline").status, 0);
  BOOST_CHECK_EQUAL(credentials({"set", "a/b"}, R"({"kind": "api-key"})").status, 0);
  BOOST_CHECK_EQUAL(credentials({"list"}).out, "KEY\na/b\n");
  BOOST_CHECK_EQUAL(credentials({"get", "a/b"}).json(), yaml("kind: api-key"));
  BOOST_CHECK_EQUAL(credentials({"unset", "KEY"}).status, 0);
  BOOST_CHECK_EQUAL(credentials({"get", "KEY"}).status, 1);
  BOOST_CHECK_EQUAL(names(), ".credentials.yaml .credentials.yaml.guard");
}

BOOST_AUTO_TEST_CASE(leaving_the_flat_form_is_announced_once_and_can_be_undone) {
  BOOST_CHECK_EQUAL(credentials({"set", "KEY"}, "one").err, "");
  const Ended upgrade = credentials({"set", "a/b"}, R"({"kind": "api-key"})");
  BOOST_CHECK_MESSAGE(contains(upgrade.err, "now has `version: 1`"), upgrade.err);
  BOOST_CHECK_EQUAL(credentials({"set", "a/b"}, R"({"kind": "api-key", "key": "k"})").err, "");
  BOOST_CHECK(contains(credentials({"flatten"}).err, "unset each record"));
  BOOST_CHECK_EQUAL(credentials({"unset", "a/b"}).status, 0);
  BOOST_CHECK_EQUAL(credentials({"flatten"}).status, 0);
  BOOST_CHECK_EQUAL(read_file(file), "KEY: one\n");
}

BOOST_AUTO_TEST_CASE(the_environment_stands_behind_the_file_unless_it_is_put_first) {
  write_file(file, "KEY: stored-one\n");
  const auto exporting = [this](std::vector<std::string> words) {
    words.insert(words.end(), {"--home", directory.path()});
    return run_command(words, {.input = "new-one", .environment = {"KEY=exported-one", "ONLY=é"}});
  };
  BOOST_CHECK_EQUAL(exporting({"credentials", "get", "KEY"}).out, "stored-one\n");
  BOOST_CHECK_EQUAL(exporting({"credentials", "get", "ONLY"}).out, "é\n");
  BOOST_CHECK_EQUAL(exporting({"credentials", "get", "ONLY", "--environment", "false"}).status, 1);
  BOOST_CHECK_EQUAL(exporting({"credentials", "get", "KEY", "--environment", "first"}).out,
                    "exported-one\n");
  BOOST_CHECK(contains(exporting({"credentials", "set", "KEY", "--environment", "first"}).err,
                       "hides the stored one"));
  BOOST_CHECK_EQUAL(read_file(file), "KEY: new-one\n");

  write_file(directory / "c.yaml",
             "plugins: [{id: c, use: credentials, config: {environment: first}}]");
  BOOST_CHECK_EQUAL(
      exporting({"call", directory / "c.yaml", "credentials", "get", R"({"name": "KEY"})"}).json(),
      yaml("{value: exported-one, source: environment}"));
  const Ended doctor = exporting({"doctor"});
  BOOST_CHECK_MESSAGE(contains(doctor.out, "KEY is exported") && !contains(doctor.out, "-one"),
                      doctor.out);
}

BOOST_AUTO_TEST_CASE(doctor_names_an_entry_at_the_wrong_level) {
  write_file(
      file, "version: 1\nrefs:\n  A: a\ntheirs: kept\nLATE_KEY: sk-SECRET\na/b: {kind: api-key}\n");
  const Ended doctor = run_command({"doctor", "--home", directory.path()});
  BOOST_CHECK(doctor.status == 1 && doctor.out.starts_with("3 problems"));
  for (const char* part :
       {"LATE_KEY, on line 5", "under `refs:`", "a/b, on line 6", "under `records:`", "theirs"}) {
    BOOST_CHECK_MESSAGE(contains(doctor.out, part), doctor.out);
  }
  BOOST_CHECK(!contains(doctor.out, "SECRET"));
}

BOOST_AUTO_TEST_CASE(a_secret_in_the_wrong_place_is_refused_and_not_repeated) {
  for (const Ended& ended :
       {credentials({"set", "KEY", "sk-SECRET"}), credentials({"set", "KEY=sk-SECRET"}, "x"),
        credentials({"set", "a/b"}, "sk-SECRET"), credentials({"set", "KEY"}, "\n")}) {
    BOOST_CHECK_EQUAL(ended.status, 2);
    BOOST_CHECK_MESSAGE(!contains(ended.err, "SECRET"), ended.err);
  }
}

BOOST_AUTO_TEST_CASE(a_damaged_or_exposed_file_is_refused_and_left_alone) {
  const std::string damaged = "version: 1\nrefs:\n  KEY: sk-SECRET: x\n";
  write_file(file, damaged);
  const Ended ended = credentials({"set", "OTHER"}, "x");
  BOOST_CHECK_EQUAL(ended.status, 1);
  BOOST_CHECK_MESSAGE(contains(ended.err, ".yaml:3:17: ") && !contains(ended.err, "SECRET"),
                      ended.err);
  BOOST_CHECK_EQUAL(read_file(file), damaged);

  write_file(file, "KEY: x\n");
  open_to_others(file);
  BOOST_CHECK(contains(credentials({"get", "KEY"}).err,
                       on_windows ? "doctor --fix" : "chmod 600 '" + file + "'"));
}

BOOST_AUTO_TEST_CASE(a_link_into_a_dotfiles_repository_stays,
                     *posix_only("Wine 8 cannot make symbolic links")) {
  write_file(directory / "dotfiles/secrets.yaml", "version: 1\n");
  std::filesystem::create_symlink("dotfiles/secrets.yaml", file);
  BOOST_CHECK_EQUAL(credentials({"set", "KEY"}, "one").status, 0);
  BOOST_CHECK(std::filesystem::is_symlink(file));
  BOOST_CHECK_EQUAL(read_file(directory / "dotfiles/secrets.yaml"),
                    "version: 1\nrefs:\n  KEY: one\n");
}

BOOST_AUTO_TEST_CASE(credentials_as_people_save_them_read_alike_and_stay_as_saved) {
  for (const std::string& saved : ways_to_save("version: 1\nrefs:\n  KEY: café\n")) {
    write_file(file, saved);
    BOOST_CHECK_EQUAL(credentials({"set", "NEW"}, "x").status, 0);
    BOOST_CHECK_EQUAL(credentials({"get", "KEY"}).out, "café\n");
    BOOST_CHECK_EQUAL(credentials({"unset", "NEW"}).status, 0);
    BOOST_CHECK_EQUAL(read_file(file), saved);
  }
}

BOOST_AUTO_TEST_CASE(configs_as_people_save_them_read_alike) {
  write_file(directory / "café", "KEY: one\n");
  const std::string config = directory / "bulkhead.yaml";
  const auto list = [&](const std::string& saved) {
    write_file(config, saved);
    return run_command({"call", config, "credentials", "list", "--home", directory.path()});
  };
  for (const std::string& saved : ways_to_save(
           "plugins:\n  -\n    id: c\n    use: credentials\n    config:\n      file: café\n")) {
    BOOST_CHECK_EQUAL(list(saved).json()["refs"], yaml("[KEY]"));
  }
  const Ended tabs = list("plugins:\n\t- id: c\n");
  BOOST_CHECK_MESSAGE(tabs.status == 2 && contains(tabs.err, "tab"), tabs.err);
}

BOOST_AUTO_TEST_SUITE_END()
