// Random changes of hosts that never rest. Each must end once, in time, and with the result that a
// model of one page predicts.
//
// A host has a few groups of plugins, with needs only within a group. In each round every group may
// get a change, all at once. So changes overlap, and what each should give is still known.
#include <boost/test/unit_test.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <random>

#include "supervision/changing_host.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(random_changes)

constexpr unsigned groups = 4;
constexpr unsigned group_size = 3;
constexpr unsigned patience_ms = 400; // the `start_timeout` of each
constexpr unsigned longest_start_ms = 8;

// A chain of slow plugins, twice for a rollback; and the same if none is in trouble.
constexpr unsigned longest_change_ms = 2 * 2 * group_size * patience_ms;
constexpr unsigned longest_calm_change_ms = 2 * group_size * longest_start_ms;

struct Entry {
  std::string does = "starts";
  bool always = true;
  bool needs_previous = false;
  bool holds_calls = false;
  bool is_disabled = false; // by an operator
  unsigned start_ms = 0;
  unsigned delay_ms = 1;
  unsigned edition = 0;
};

enum class Expect { success, failure, either };

struct Expectation {
  std::string what;
  BegunChange change;
  Expect result;
  unsigned within_ms;
};

class ChangeTrial {
public:
  explicit ChangeTrial(unsigned seed) : random_(seed) {
    for (unsigned index = 1; index < entries_.size(); ++index) {
      entries_[index] = draw(index);
    }
    host_.begin_boot(config(entries_));
    host_.advance(longest_change_ms / 2);
    BOOST_REQUIRE(host_.has_booted());
  }

  void play_round() {
    std::vector<Expectation> open;
    for (unsigned group = 0; group < groups; ++group) {
      if (below(4) != 0) {
        open.push_back(begin_change(group * group_size + below(group_size)));
      }
    }
    for (unsigned passed_ms = 0; !open.empty(); passed_ms += step_ms(passed_ms)) {
      std::erase_if(open, [&](const Expectation& each) { return check(each, passed_ms); });
      host_.advance(open.empty() ? 0 : step_ms(passed_ms));
    }
    host_.advance(below(100));
    BOOST_REQUIRE_EQUAL(host_.phase(), BH_PHASE_SETTLED);
    check_calm_plugins();
  }

  [[nodiscard]] bool has_each_ended_once() const {
    return std::ranges::all_of(ended_,
                               [](const BegunChange& each) { return each.completions() == 1; });
  }

  std::array<int, 3> seen{}; // by Expect

private:
  using Entries = std::array<Entry, std::size_t{groups} * group_size>;

  static unsigned step_ms(unsigned passed_ms) {
    return passed_ms < longest_calm_change_ms ? 4 : 100;
  }
  static std::string id(unsigned index) { return fmt::format("p{}", index); }
  unsigned below(unsigned bound) { return static_cast<unsigned>(random_() % bound); }

  // The first of all is required. The last never rests.
  Entry draw(unsigned index) {
    static constexpr std::array conducts{"starts", "starts", "starts", "starts",
                                         "fails",  "hangs",  "flaps"};
    Entry entry{index + 1 == entries_.size() ? "flaps" : conducts.at(below(index == 0 ? 6 : 7))};
    entry.always = entry.does == "flaps" || below(3) != 0;
    entry.needs_previous = index % group_size != 0 && index + 1 != entries_.size() && below(2) == 0;
    entry.holds_calls = below(4) == 0;
    entry.start_ms = 1 + below(longest_start_ms);
    entry.delay_ms = entry.does == "fails" ? 20 + below(100) : 1 + 10 * below(3);
    entry.edition = ++editions_;
    return entry;
  }

  static std::string config(const Entries& entries) {
    std::string text;
    for (unsigned index = 0; index < entries.size(); ++index) {
      const Entry& entry = entries.at(index);
      text +=
          fmt::format("{{id: {}, use: actor, required: {}, restart: {}, restart_delay: {}ms, "
                      "start_timeout: {}ms,"
                      " needs: [{}], hold_calls: {}, config: {{does: {}, start_ms: {}, up_ms: 30, "
                      "edition: {}}}}},",
                      id(index), index == 0, entry.always ? "always" : "never", entry.delay_ms,
                      patience_ms, entry.needs_previous ? id(index - 1) : "",
                      entry.holds_calls ? "1s" : "off", entry.does, entry.start_ms, entry.edition);
    }
    return text;
  }

  // Whether it comes up. One whose calls are held counts as up for its dependents once it has been.
  [[nodiscard]] Expect comes_up(unsigned index) const {
    const Entry& entry = entries_.at(index);
    if (entry.is_disabled || entry.does == "fails" || entry.does == "hangs") {
      return Expect::failure;
    }
    if (!entry.needs_previous) {
      return Expect::success;
    }
    const Entry& need = entries_.at(index - 1);
    const Expect of_need = comes_up(index - 1);
    const bool is_unsure = need.does == "flaps" || (need.holds_calls && of_need != Expect::success);
    return is_unsure && !need.is_disabled ? Expect::either : of_need;
  }

  // None that it needs, and none that needs it, is in trouble.
  [[nodiscard]] bool is_calm_around(unsigned index) const {
    unsigned first = index;
    while (entries_.at(first).needs_previous) {
      --first;
    }
    for (unsigned each = first;
         each < entries_.size() && (each == first || entries_.at(each).needs_previous); ++each) {
      if (entries_.at(each).does != "starts") {
        return false;
      }
    }
    return true;
  }

  Expectation begin_change(unsigned index) {
    Entry& entry = entries_.at(index);
    const auto expecting = [&](const char* verb, const bh::Change& change, Expect result,
                               bool is_calm) {
      return Expectation{fmt::format("{} {}", verb, id(index)), BegunChange(host_, change), result,
                         is_calm && is_calm_around(index) ? longest_calm_change_ms
                                                          : longest_change_ms};
    };
    const unsigned choice = below(6);
    if (choice < 2) {
      Entries next = entries_;
      next.at(index) = draw(index);
      const bool is_rolled_back = index == 0 && next[0].does != "starts";
      const bool was_calm = is_calm_around(index);
      // Until the rollback, later reloads must not take this one's place.
      written_first_ = index == 0 ? std::optional(next[0]) : written_first_;
      entries_ = is_rolled_back ? entries_ : next;
      next[0] = written_first_.value_or(next[0]);
      return expecting(
          "reload", bh::Change::reload({{.value = yaml("plugins: [" + config(next) + "]")}}),
          is_rolled_back ? Expect::failure : Expect::success, was_calm && !is_rolled_back);
    }
    if (entry.is_disabled) {
      entry.is_disabled = false;
      return expecting("enable", bh::Change::enable(id(index)), comes_up(index), true);
    }
    if (choice == 2 && index != 0 && index + 1 != entries_.size()) {
      entry.is_disabled = true;
      return expecting("disable", bh::Change::disable(id(index)), Expect::success, true);
    }
    return expecting("restart", bh::Change::restart(id(index)), comes_up(index), true);
  }

  // True if it has ended.
  bool check(const Expectation& expected, unsigned passed_ms) {
    const auto context = [&] {
      return fmt::format("{} after {} ms: {}\n{}\n{}", expected.what, passed_ms,
                         expected.change.text(), config(entries_), host_.report_text());
    };
    if (!expected.change.has_ended()) {
      if (passed_ms >= expected.within_ms) {
        BOOST_FAIL(context());
      }
      return false;
    }
    const Expect got = expected.change.result() ? Expect::success : Expect::failure;
    if (expected.result != Expect::either && expected.result != got) {
      BOOST_FAIL(context());
    }
    ++seen.at(static_cast<std::size_t>(expected.result));
    ended_.push_back(expected.change);
    return true;
  }

  // No change, and no rollback, has undone another.
  void check_calm_plugins() {
    written_first_.reset();
    for (unsigned index = 0; index < entries_.size(); ++index) {
      const Entry& entry = entries_.at(index);
      if (entry.is_disabled) {
        BOOST_REQUIRE_EQUAL(host_.state(id(index)), "disabled");
      } else if (comes_up(index) == Expect::success && entry.does == "starts") {
        std::int64_t edition = -1;
        host_.context().call("act@" + id(index), "config", {}, [&](const auto& reply) {
          edition = reply ? (*reply)["edition"].integer_or(-1) : -1;
        });
        host_.advance(0);
        BOOST_REQUIRE_EQUAL(edition, entry.edition);
      }
    }
  }

  std::mt19937 random_;
  unsigned editions_ = 0;
  Entries entries_;
  std::optional<Entry>
      written_first_; // what the latest reload of this round has for the required one
  std::vector<BegunChange> ended_;
  ChangingHost host_;
};

BOOST_AUTO_TEST_CASE(each_ends_once_in_time_with_the_predicted_result) {
  const char* const wanted = std::getenv("BULKHEAD_SEEDS");
  const unsigned seeds = wanted != nullptr ? static_cast<unsigned>(std::stoul(wanted)) : 12;
  std::array<int, 3> seen{};
  for (unsigned seed = 1; seed <= seeds; ++seed) {
    BOOST_TEST_CONTEXT("seed " << seed) {
      ChangeTrial trial(seed);
      for (int round = 0; round < 12; ++round) {
        trial.play_round();
      }
      BOOST_CHECK(trial.has_each_ended_once());
      std::ranges::transform(seen, trial.seen, seen.begin(), std::plus());
    }
  }
  BOOST_CHECK(seen[0] > 50 && seen[1] > 20 && seen[2] < seen[1]);
}

BOOST_AUTO_TEST_SUITE_END()
