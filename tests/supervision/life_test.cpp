// The table of a plugin's life, and the rules that drive it, without a loop.
#include <boost/test/unit_test.hpp>

#include <set>
#include <utility>

#include "supervisor/rules.hpp"

using namespace bulkhead;

BOOST_AUTO_TEST_SUITE(life)

constexpr int stage_count = static_cast<int>(Stage::failed) + 1;

std::set<Stage> reachable(Stage from, std::initializer_list<Trigger> triggers) {
  std::set<Stage> found{from};
  for (int round = 0; round < stage_count; ++round) {
    for (const Stage stage : std::set(found)) {
      for (const Trigger trigger : triggers) {
        found.insert(next_stage(stage, trigger).value_or(stage));
      }
    }
  }
  return found;
}

BOOST_AUTO_TEST_CASE(no_trigger_has_two_meanings_in_one_stage) {
  std::set<std::pair<Stage, Trigger>> seen;
  for (const Transition& transition : transitions) {
    BOOST_CHECK(seen.emplace(transition.from, transition.trigger).second);
  }
}

BOOST_AUTO_TEST_CASE(every_stage_can_be_reached) {
  using enum Trigger;
  const auto all = {load, start, stop, succeed, fail, time_out, retry, clear_failure};
  BOOST_CHECK_EQUAL(reachable(Stage::unloaded, all).size(), stage_count);
}

// A stop and its deadlines must be enough, whatever the plugin's code does.
BOOST_AUTO_TEST_CASE(a_shutdown_comes_to_rest_from_every_stage_by_deadlines_alone) {
  for (int number = 0; number < stage_count; ++number) {
    Situation now{.stage = static_cast<Stage>(number), .shutting_down = true};
    for (int steps = 0; assess(now).has(Condition::busy) || next_order(now); ++steps) {
      BOOST_REQUIRE_LT(steps, 4);
      now.stage = next_stage(now.stage, next_order(now).value_or(Trigger::time_out)).value();
    }
    BOOST_CHECK(is_unloaded(now.stage) || is_stuck(now.stage));
  }
}

BOOST_AUTO_TEST_CASE(every_order_is_one_that_the_stage_takes) {
  int orders = 0;
  for (int number = 0; number < stage_count; ++number) {
    for (const Wish wish : {Wish::run, Wish::restart, Wish::off}) {
      for (const Availability needs :
           {Availability::up, Availability::pending, Availability::absent}) {
        const Situation now{.stage = static_cast<Stage>(number), .wish = wish, .needs = needs};
        if (const std::optional<Trigger> order = next_order(now)) {
          BOOST_CHECK(next_stage(now.stage, *order));
          BOOST_CHECK(order != Trigger::start || (wish == Wish::run && needs == Availability::up));
          ++orders;
        }
      }
    }
  }
  BOOST_CHECK_GT(orders, 20);
}

// `choice` has a digit for each of these fields.
Situation varied(Stage stage, unsigned choice) {
  const auto next = [&](unsigned count) { return std::exchange(choice, choice / count) % count; };
  Situation now{.stage = stage};
  now.wish = static_cast<Wish>(next(3));
  now.setback = static_cast<Setback>(next(3));
  now.needs = static_cast<Availability>(next(4));
  now.hold = static_cast<Hold>(next(4));
  for (bool* const flag :
       {&now.has_manifest, &now.has_plan_error, &now.awaits_demand, &now.needs_only_manifest}) {
    *flag = next(2) != 0;
  }
  return now;
}

BOOST_AUTO_TEST_CASE(a_plugin_that_nothing_will_move_is_at_rest_for_its_changes) {
  int at_rest = 0;
  for (int number = 0; number < stage_count; ++number) {
    for (unsigned choice = 0; choice < 3 * 3 * 4 * 4 * 16; ++choice) {
      const Situation now = varied(static_cast<Stage>(number), choice);
      const Progress progress = assess(now).progress;
      const std::optional<Trigger> order = next_order(now);
      const bool is_hopeless =
          now.wish == Wish::run && (now.setback == Setback::overdue || now.stage == Stage::failed);
      const bool is_right =
          (!order || next_stage(now.stage, *order)) &&
          (order != Trigger::load || !now.needs_only_manifest) &&
          (!is_hopeless || progress != Progress::under_way) &&
          (progress != Progress::off || (now.wish == Wish::off && is_unloaded(now.stage))) &&
          (progress != Progress::up || now.stage == Stage::running || now.awaits_demand);
      if (!is_right) {
        BOOST_FAIL("stage " << number << ", choice " << choice);
      }
      at_rest += progress != Progress::under_way ? 1 : 0;
    }
  }
  BOOST_CHECK_GT(at_rest, 1000);
}

BOOST_AUTO_TEST_CASE(a_provider_outlasts_its_dependents_unless_it_has_failed) {
  Situation now{.stage = Stage::running, .wish = Wish::off, .has_live_dependents = true};
  BOOST_CHECK(!next_order(now));
  now.stage = Stage::failing;
  BOOST_CHECK(next_order(now) == Trigger::stop);
}

BOOST_AUTO_TEST_SUITE_END()
