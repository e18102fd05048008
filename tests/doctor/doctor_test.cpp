#include <boost/test/unit_test.hpp>
#include <bulkhead/ext/lock.h>

#include <filesystem>
#include <map>

#include "support/host.hpp"
#include "support/platform.hpp"
#include "support/program.hpp"
#include "value/json.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

namespace {

constexpr const char* patient_secret = "correct-horse-battery";

struct Patient {
  TemporaryDirectory directory;
  std::string home = directory / "home";
  std::string credentials = home + "/.credentials.yaml";
  std::string records = home + "/storages/session_projcache/sessions/";

  Patient() {
    write_file(credentials, std::string("refs: {KEY: ") + patient_secret + "}\nversion: 1\n");
    write_file(records + "kept.json",
               R"({"version": 7, "record": {"identity": {"createdAt": 1}}})");
    write_file(home + "/sessions/project/kept/session.jsonl", "");
  }

  static void write_old(const std::string& path, std::string_view content) {
    write_file(path, content);
    std::filesystem::last_write_time(path, std::filesystem::last_write_time(path) -
                                               std::chrono::hours(48));
  }

  [[nodiscard]] Ended doctor(std::vector<std::string> options = {}) const {
    options.insert(options.begin(), {"doctor", "--home", home});
    return run_command(options);
  }

  // Each finding about the home that is not `ok`, as "<level> <check>; ".
  [[nodiscard]] std::string findings(std::vector<std::string> options = {}) const {
    options.emplace_back("--json");
    const Ended ended = doctor(options);
    const Value result = ended.json();
    BOOST_CHECK_EQUAL(ended.status, result["problems"].integer_or(-1) == 0 ? 0 : 1);
    std::string text;
    for (const View finding : result["findings"].items()) {
      const bool is_of_machine =
          finding["check"].string() == "limits" || finding["check"].string() == "sandbox";
      if (finding["level"].string() != "ok" && !is_of_machine) {
        text.append(finding["level"].string()).append(" ").append(finding["check"].string()) +=
            "; ";
      }
    }
    return text;
  }

  [[nodiscard]] std::map<std::string, std::string> contents() const {
    std::map<std::string, std::string> all;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(home)) {
      all[entry.path().string()] = entry.is_regular_file() ? read_file(entry.path().string()) : "";
    }
    return all;
  }

  // Stores the report of a host that did not know the secret, and so could not hide it.
  void boot_and_leak() const {
    TestHost host({.home = home});
    const auto start = [this](bh::Context context, bh::Request request) {
      context.set_details(bh::map({{"rows", 3}, {"title", "a private title"}}));
      context.set_degraded(Error{BH_ERROR_FAILED, home + "/cache refused " + patient_secret});
      request.reply();
    };
    host.add({.id = "leaky", .version = "1"}, {.start = start});
    host.boot_yaml("plugins: [{id: leaky, use: leaky}]");
  }
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(doctor_command, Patient)

BOOST_AUTO_TEST_CASE(a_sound_home_has_no_problems_and_a_mistyped_one_is_an_error) {
  BOOST_CHECK_EQUAL(findings(), "");
  BOOST_CHECK(doctor().out.starts_with("no problems"));
  home += "-typo";
  BOOST_CHECK(doctor().status == 1 && contains(doctor().err, "there is no directory"));
  BOOST_CHECK(!exists(home));
}

BOOST_AUTO_TEST_CASE(it_changes_nothing_unasked_and_fix_makes_only_safe_repairs) {
  write_old(credentials + ".lock", "");
  write_old(credentials + ".0123456789ab.tmp", patient_secret);
  write_old(home + "/plugin/state.json.guard", "");
  write_old(home + "/plugin/state.json.lock", "");
  write_old(home + "/yarn.lock", "not a lock of ours");
  write_old(records + "torn.json", R"({"version": 7, "rec)");
  write_old(records + "orphan.json", read_file(records + "kept.json"));
  auto expected = contents();

  const std::string lasting = "problem sessions; note sessions; ";
  BOOST_CHECK_EQUAL(findings(), "problem locks; problem locks; problem locks; " + lasting);
  BOOST_CHECK(contains(doctor().out, "torn.json") && contains(doctor().out, "doctor --fix"));
  BOOST_CHECK(contents() == expected);

  BOOST_CHECK_EQUAL(findings({"--fix"}), "fixed locks; fixed locks; fixed locks; " + lasting);
  BOOST_CHECK_EQUAL(findings(), lasting);
  const auto after = contents();
  std::erase_if(expected, [&](const auto& file) {
    return file.first.ends_with(".guard") ||
           (after.contains(file.first) && after.at(file.first) == file.second);
  });
  BOOST_CHECK_EQUAL(expected.size(), 3U);
  BOOST_CHECK(!exists(credentials + ".lock") && !exists(credentials + ".0123456789ab.tmp") &&
              !exists(home + "/plugin/state.json.lock"));
}

BOOST_AUTO_TEST_CASE(a_machine_without_a_sandbox_gets_a_note,
                     *skipped_if(!on_windows && !emulated,
                                 "sandbox/systems_test.cpp imitates one")) {
  BOOST_CHECK(contains(doctor().out, "note     sandbox      no sandboxed plugin can start here: "));
}

BOOST_AUTO_TEST_CASE(a_held_lock_is_named_and_left_alone) {
  const TestHost holder;
  const bh::Context context = holder.context();
  const bh::Resource lock = *holder.await<bh::Resource>(
      context, context.extension<bh_lock_ext>(BH_EXT_LOCK).acquire, credentials.c_str(), nullptr);
  BOOST_CHECK_EQUAL(findings({"--fix"}), "note locks; ");
  const auto pid = holder.report()["instance"]["pid"].integer_or(0);
  BOOST_CHECK(contains(doctor().out, "process " + std::to_string(pid)));
  BOOST_CHECK(exists(credentials + ".lock"));
}

BOOST_AUTO_TEST_CASE(damaged_credentials_are_placed_never_quoted_and_never_touched) {
  const std::string damaged = std::string("version: 1\nrefs:\n  KEY: \"") + patient_secret + "\n";
  write_file(credentials, damaged);
  BOOST_CHECK_EQUAL(findings({"--fix"}), "problem credentials; ");
  BOOST_CHECK(contains(doctor().out, ".credentials.yaml:3:") &&
              !contains(doctor().out, patient_secret));
  BOOST_CHECK_EQUAL(read_file(credentials), damaged);
}

BOOST_AUTO_TEST_CASE(credentials_that_we_read_and_dsh_refuses_are_a_problem) {
  for (const auto& [text, expected] : std::vector<std::pair<std::string, std::string>>{
           {"version: \"1\"\nKEY: SLIP\n", "line 1, `version` is text"},
           {"---\nKEY: SLIP\n", "line 1, a file without `version: 1` has a directive"},
           {"version: 1\nother: {a: SLIP}\n", "line 2, other is an unknown top-level key"},
           {"version: 1\nSLIP-key: []\n", "line 2, there is an unknown top-level key"},
           {"version: 1\nrecords:\n  a/b: {kind: api-key, kye: SLIP}\n",
            "line 3, the record a/b has a field"},
           {"version: 1\nrecords:\n  a/b: {kind: api-key, key: null}\n",
            "the `key` of the record a/b is empty"},
           {"version: 1\nrecords:\n  a/b: {kind: grant, payload: [.inf]}\n", "not finite"},
           {std::string("\xFF\xFEK\0:\0 \0v\0", 10), "in UTF-16"}}) {
    write_file(credentials, text);
    const Ended ended = doctor({"--fix"});
    BOOST_CHECK_MESSAGE(ended.status == 1 && contains(ended.out, expected), ended.out);
    BOOST_CHECK(!contains(ended.out, "SLIP") && read_file(credentials) == text);
  }
  for (const char* const text :
       {"KEY: a-value\n", "---\nversion: 1\nrecords: {a/b: {kind: grant, payload: null}}\n"}) {
    write_file(credentials, text);
    BOOST_CHECK_EQUAL(findings(), "");
  }
}

BOOST_AUTO_TEST_CASE(fix_leaves_a_lock_file_that_holds_data) {
  write_old(home + "/Gemfile.guard", "");
  write_old(home + "/Gemfile.lock", "GEM\n  specs:\n");
  write_old(credentials + ".lock", "{}");
  const auto before = contents();
  BOOST_CHECK_EQUAL(findings({"--fix"}), "problem locks; note locks; ");
  BOOST_CHECK(contents() == before);
}

BOOST_AUTO_TEST_CASE(each_bad_record_has_a_line_and_the_named_command_clears_the_corrupt_ones) {
  write_file(records + "a-newer.json", R"({"version": 99})");
  for (int number = 10; number < 35; ++number) {
    write_file(records + "torn" + std::to_string(number) + ".json", "{}");
  }
  const std::string out = doctor().out;
  BOOST_CHECK(contains(out, "  torn10.json is corrupt: it has no version stamp\n") &&
              contains(out, "  corrupt records that are not named here: 6\n") &&
              contains(out, "  a-newer.json is unsupported: version stamp 99 is not accepted\n") &&
              contains(out, "bulkhead sessions prune --damaged"));
  BOOST_CHECK(run_command({"sessions", "prune", "--damaged", "--home", home})
                  .out.starts_with("moved 25 damaged records"));
  BOOST_CHECK_EQUAL(findings(), "problem sessions; ");
}

BOOST_AUTO_TEST_CASE(a_single_file_that_changed_after_its_unpacking_is_noted) {
  const std::string single_file = home + "/storages/session_projcache.json";
  remove_file(records + "kept.json");
  write_file(single_file, R"({"unit": {"version": 7}, "tables": {"sessions": {"a": {}}}})");
  BOOST_CHECK_EQUAL(run_command({"sessions", "delete", "a", "--home", home}).status, 0);
  BOOST_CHECK_EQUAL(findings(), "");
  write_file(single_file, read_file(single_file) + "\n");
  BOOST_CHECK_EQUAL(findings(), "note sessions; ");
  BOOST_CHECK(contains(run_command({"sessions", "list", "--home", home}).err,
                       "has changed since it was unpacked"));
}

BOOST_AUTO_TEST_CASE(a_lock_that_cannot_be_taken_is_a_problem) {
  make_irregular(credentials + ".guard");
  BOOST_CHECK_EQUAL(findings(), "problem locks; ");
  BOOST_CHECK(contains(doctor().out, "cannot be taken"));
}

BOOST_AUTO_TEST_CASE(a_repair_that_does_not_take_is_not_claimed) {
  std::filesystem::create_directories(credentials + ".0123456789ab.tmp/in-the-way");
  BOOST_CHECK_EQUAL(findings({"--fix"}), "problem locks; ");
  BOOST_CHECK(contains(doctor({"--fix"}).out, "the repair had no effect"));
}

BOOST_AUTO_TEST_CASE(open_permissions_are_found) {
  open_to_others(credentials);
  BOOST_CHECK_EQUAL(findings(), "problem permissions; note credentials; ");
  BOOST_CHECK_EQUAL(findings({"--fix"}), "fixed permissions; ");
  BOOST_CHECK(is_private(credentials));

  // It may be meant that way, so it is not for --fix.
  open_to_all(home);
  BOOST_CHECK_EQUAL(findings({"--fix"}), "problem permissions; ");
}

BOOST_AUTO_TEST_CASE(a_low_limit_is_noted, *posix_only("Windows has no such limit")) {
  const Ended ended = run_command({"doctor", "--home", home}, {.descriptor_limit = 64});
  BOOST_CHECK_EQUAL(ended.status, 0);
  BOOST_CHECK(contains(ended.out, "may have 64 descriptors") && contains(ended.out, "ulimit -n"));
}

BOOST_AUTO_TEST_CASE(the_bundle_has_the_reports_without_secrets_paths_or_details) {
  boot_and_leak();
  BOOST_CHECK_EQUAL(findings({"--bundle", directory / "bundle.json"}), "note boots; ");
  const std::string text = read_file(directory / "bundle.json");
  BOOST_CHECK(!contains(text, patient_secret) && !contains(text, "bulkhead-test-") &&
              !contains(text, "private title"));
  const Value bundle = *parse_json(text);
  const View plugin = bundle["reports"].at(0)["plugins"].at(0);
  BOOST_CHECK_EQUAL(plugin["cause"]["message"].string(), "<home>/cache refused [secret]");
  BOOST_CHECK_EQUAL(plugin["details"], yaml("{rows: 3}"));
  BOOST_CHECK_GE(bundle["findings"].size(), 6U);
}

BOOST_AUTO_TEST_CASE(the_bundle_withholds_messages_if_the_secrets_cannot_be_read) {
  boot_and_leak();
  write_file(credentials, read_file(credentials) + "[");
  BOOST_CHECK_EQUAL(doctor({"--bundle", directory / "bundle.json"}).status, 1);
  const std::string text = read_file(directory / "bundle.json");
  BOOST_CHECK(!contains(text, patient_secret) && contains(text, "[withheld]"));
  BOOST_CHECK(contains(text, "reduced_function"));
}

BOOST_AUTO_TEST_SUITE_END()
