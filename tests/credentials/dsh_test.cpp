// One flat credentials file, shared with the real credentials plugin of dsh 0.1.0.
#include <boost/test/unit_test.hpp>

#include <deque>

#include "credentials/home.hpp"
#include "credentials/random_store.hpp"
#include "support/platform.hpp"
#include "support/program.hpp"
#include "value/json.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

namespace {

Value visit_of(const Home& home, const Value& names, const Value& edits = bh::list()) {
  return bh::map({{"home", home.directory.path()}, {"names", names}, {"edits", edits}});
}

Value run_dsh(const Value& visits, std::vector<std::string> environment = {}) {
  return run({"node", source("tests/peers/dsh_credentials.mjs"), built("peers")},
             {.input = write_json(visits), .environment = std::move(environment)})
      .json();
}

// A home that both programs edit in turn, and what it should hold.
class SharedHome : public Home {
public:
  explicit SharedHome(unsigned seed) : random_(seed) {
    const char* const beginnings[] = {nullptr,        "",          "# mine\n",
                                      "---\nK0: a\n", "{K0: a}\n", "K0: a # mine\r\n"};
    if (const char* const text = beginnings[seed % std::size(beginnings)]) {
      write_file(file, text);
      expected_ = *entries_in(text);
    }
  }

  // The last four are no plain words to YAML, or mean something in the newer form.
  static Value names() { return bh::list({"K0", "K1", "K2", "null", "version", "refs", "true"}); }

  [[nodiscard]] Value expected() const {
    Value map = bh::map();
    for (const auto& [name, value] : expected_) {
      map.add(name, value);
    }
    return map;
  }

  void expect(View values) {
    expected_.clear();
    for (const auto& [name, value] : values.members()) {
      expected_.emplace(View(name).string(), View(value));
    }
  }

  Value next_edits() {
    Value edits = bh::list();
    for (std::size_t count = 1 + random_.below(3); count > 0; --count) {
      const std::string name(names().at(random_.below(names().size())).string());
      const Value value = random_.below(3) == 0 ? Value() : Value(random_.long_text());
      expected_.erase(name);
      if (!value.is_null()) {
        expected_.emplace(name, value);
      }
      edits.push(bh::list({name, value}));
    }
    return edits;
  }

  void check_and_edit_here() {
    const Writer writer(*this);
    Value read = bh::map();
    const Value listed = *writer.call("credentials", "list", {});
    for (const View name : listed["refs"].items()) {
      read.add(name.string(),
               (*writer.call("credentials", "get", bh::map({{"name", name}})))["value"]);
    }
    BOOST_REQUIRE_EQUAL(read, expected());
    const Value edits = next_edits();
    for (const View edit : edits.items()) {
      const Value arguments = bh::map({{"name", edit.at(0)}, {"value", edit.at(1)}});
      writer.call("credentials", edit.at(1).is_null() ? "unset" : "set", arguments).check();
    }
  }

private:
  RandomStore random_;
  credentials::Entries expected_;
};

} // namespace

BOOST_AUTO_TEST_SUITE(
    credentials_beside_dsh,
    *skipped_if(!exists(built("peers/node_modules/@deepseek-ai/dsh-credentials-local")),
                "the npm packages that `./dev test` installs are missing"))

BOOST_AUTO_TEST_CASE(each_reads_what_the_other_wrote_through_random_edits) {
  const char* const wanted = std::getenv("BULKHEAD_SEEDS");
  std::deque<SharedHome> homes;
  for (unsigned seed = 0; seed < (wanted != nullptr        ? std::stoul(wanted)
                                  : processes_start_slowly ? 10
                                                           : 30);
       ++seed) {
    homes.emplace_back(seed);
  }
  for (int round = 0; round < 6; ++round) {
    Value visits = bh::list();
    Value expected = bh::list();
    for (SharedHome& home : homes) {
      BOOST_TEST_CONTEXT("seed " << visits.size() << ":\n"
                                 << (exists(home.file) ? read_file(home.file) : "")) {
        home.check_and_edit_here();
      }
      expected.push(bh::map({{"values", home.expected()}}));
      visits.push(visit_of(home, SharedHome::names(), home.next_edits()));
    }
    // The npm package `yaml` garbles a line of one space in a long text as it writes it. So what
    // dsh wrote is held against what dsh itself reads on its next boot.
    for (const SharedHome& home : homes) {
      visits.push(visit_of(home, SharedHome::names()));
    }
    const Value results = run_dsh(visits);
    for (std::size_t seed = 0; seed < homes.size(); ++seed) {
      BOOST_TEST_INFO("seed " << seed << ", round " << round);
      BOOST_REQUIRE_EQUAL(results.at(seed), expected.at(seed));
      const View reread = results.at(homes.size() + seed)["values"];
      BOOST_REQUIRE_EQUAL(reread.size(), homes[seed].expected().size());
      homes[seed].expect(reread);
    }
  }
}

BOOST_AUTO_TEST_CASE(environment_first_gives_the_value_that_dsh_takes) {
  const Home home;
  write_file(home.file, "BOTH: stored\nSTORED: stored\nEMPTY: stored\n");
  const std::vector<std::string> environment{"BOTH=exported", "EXPORTED=exported", "EMPTY="};
  const Value names = bh::list({"BOTH", "STORED", "EXPORTED", "EMPTY"});
  const Value theirs = run_dsh(bh::list({visit_of(home, names)}), environment).at(0)["values"];
  for (const View name : names.items()) {
    const Ended ours = run_command({"credentials", "get", std::string(name.string()),
                                    "--environment", "first", "--home", home.directory.path()},
                                   {.environment = environment});
    BOOST_CHECK_EQUAL(ours.out, std::string(theirs[name.string()].string()) + "\n");
  }
}

// The steps of docs/bundled/dsh.md.
BOOST_AUTO_TEST_CASE(a_home_that_dsh_cannot_boot_or_write_is_mended_by_the_recipe) {
  const Home home;
  write_file(home.file, "# mine\nversion: 1\nrefs:\n  KEY: one # note\n");
  open_to_others(home.file);
  write_file(home.marker, "");
  set_age(home.marker, 7 * 86'400);
  const Value visits = bh::list({visit_of(home, bh::list({"KEY"}), yaml("[[NEW, two]]"))});
  const auto complaint = [&] { return std::string(run_dsh(visits).at(0)["error"].string()); };

  BOOST_CHECK(contains(complaint(), "readable beyond its owner"));
  keep_private(home.file);
  BOOST_CHECK(contains(complaint(), "the value for \"version\""));
  write_file(home.file, "KEY: one\n");
  BOOST_CHECK(contains(complaint(), "timed out"));

  write_file(home.file, "# mine\nversion: 1\nrefs:\n  KEY: one # note\n");
  open_to_others(home.file);
  BOOST_CHECK_EQUAL(run_command({"doctor", "--fix", "--home", home.directory.path()}).status, 0);
  BOOST_CHECK_EQUAL(run_command({"credentials", "flatten", "--home", home.directory.path()}).status,
                    0);
  BOOST_CHECK_EQUAL(run_dsh(visits).at(0), yaml("values: {KEY: one}"));
  BOOST_CHECK_EQUAL(read_file(home.file), "# mine\nKEY: one # note\nNEW: two\n");
}

BOOST_AUTO_TEST_SUITE_END()
