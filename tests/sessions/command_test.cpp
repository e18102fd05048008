// The `bulkhead` command.
#include <boost/test/unit_test.hpp>

#include <filesystem>

#include "sessions/commands.hpp"
#include "support/host.hpp"
#include "support/program.hpp"
#include "value/json.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

BOOST_FIXTURE_TEST_SUITE(session_commands, SessionCommands)

BOOST_AUTO_TEST_CASE(get_delete_prune_and_restore) {
  fill(4, 2);
  write_file(file_of("r0"), write_json(session_record("a private title", 0)));
  let_files_settle();
  BOOST_CHECK(sessions({"get", "r1"}).json() == session_record("r1", 1));
  BOOST_CHECK_EQUAL(sessions({"get", "absent"}).status, 1);
  BOOST_CHECK(sessions({"get", "../sessions/r1"}).err.find("has no record") != std::string::npos);
  BOOST_CHECK_EQUAL(sessions({"get", std::string(251, 'a')}).status, 2);

  BOOST_CHECK(contains(sessions({"prune", "--dry-run"}).out, "would move 2 orphans"));
  BOOST_CHECK_EQUAL(sessions({"prune", "--json"}).json()["pruned"].integer_or(0), 2);
  BOOST_CHECK_EQUAL(sessions({"restore", "r3"}).out, "restored 1 record\n");
  BOOST_CHECK(contains(read_file(index()), "a private title"));
  BOOST_CHECK_EQUAL(sessions({"delete", "r0"}).status, 0);
  BOOST_CHECK(!contains(read_file(index()), "a private title"));
  BOOST_CHECK(names_of(records()) == std::set<std::string>({"r1.json", "r3.json"}));
  BOOST_CHECK(sessions({"list", "--all", "--json"}).json() == fresh_list());
}

BOOST_AUTO_TEST_CASE(refusals_say_what_to_do) {
  fill(1, 0);
  std::filesystem::create_directory(store());
  const Ended refused = sessions({"prune"});
  BOOST_CHECK_EQUAL(refused.status, 1);
  BOOST_CHECK(contains(refused.err, "--force"));
  BOOST_CHECK_EQUAL(sessions({"prune", "--force"}).status, 0);

  const Ended mistyped = run_command({"sessions", "list", "--home", *this / "typo"});
  BOOST_CHECK_EQUAL(mistyped.status, 1);
  BOOST_CHECK(contains(mistyped.err, "--home") && !exists(*this / "typo"));
}

BOOST_AUTO_TEST_CASE(a_title_cannot_steer_the_terminal) {
  const std::string title =
      "a\x1B[2Jb\r\nc\xC2\x9B\x64\xE2\x80\xAE\x65\xED\xA0\xBD é🙂"; // NOLINT
  write_file(file_of("odd"), write_json(session_record(title, 86'460'000)));
  write_file(file_of("bad"), "{");
  const Ended listed = sessions({"list"});
  BOOST_CHECK_EQUAL(listed.out, "ID   ACTIVE (UTC)      DIRECTORY  TITLE\n"
                                "odd  1970-01-02 00:01  /work      a?[2Jb??c?d?e? é🙂\n");
  BOOST_CHECK(listed.status == 0 && contains(listed.err, "bad.json"));
}

BOOST_AUTO_TEST_SUITE_END()
