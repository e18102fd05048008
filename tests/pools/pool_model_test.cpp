// Random calls, files and changes against what a pool promises:
//
// - each call ends once, as its own act says and whatever the others do;
// - a lent file is the one that its caller lent;
// - no process gets more calls than `recycle` allows, and no more run than `instances`;
// - afterwards every descriptor has been given back.
#include <boost/test/unit_test.hpp>

#include <random>

#include "pools/risky_host.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(pool_model)

class ModelledPool {
public:
  explicit ModelledPool(unsigned seed)
      : random_(seed), instances_(1 + seed % 3), recycle_(seed % 2 == 0 ? 1 + below(6) : 1000),
        host_(fmt::format(
            "instances: {}, recycle: {{calls: {}}}, hold_calls: 2m, stop_timeout: 1m, {}",
            instances_, recycle_, kinds_of_pool().at(seed / 2 % kinds_of_pool().size()))) {}

  void run(int acts) {
    while (acts-- != 0) {
      act();
      if (below(4) == 0) {
        host_.pass(below(8));
        BOOST_CHECK_LE(host_.instances("idle").size() + host_.instances("busy").size(), instances_);
      }
    }
    host_.wait_for([&] { return changes_ == 0; });
    check_outcomes(host_.collect());
    host_.await_idle(instances_);
    BOOST_CHECK_MESSAGE(host_.state("risky") == "active", host_.report_text());
    BOOST_CHECK_EQUAL(host_.counted("failed"), 0);
    host_.wait(host_.begin_change(bh::Change::disable("risky"))).check();
    BOOST_CHECK_EQUAL(host_.report()["descriptors"]["in_use"].integer_or(-1), 0);
  }

private:
  struct Expected {
    bh_status status;
    std::string text{};
    bh_status or_else = status; // if its caller may give up first
  };

  unsigned below(unsigned bound) { return static_cast<unsigned>(random_() % bound); }

  void act() {
    bh::Value arguments = bh::map({{"ms", below(4)}, {"job", below(2) == 0}});
    const unsigned choice = below(20);
    if (choice < 8) {
      const std::string text = fmt::format("page {}", expected_.size());
      const bh::File file = host_.open(text, text);
      host_.begin("read", arguments.add("file", host_.lending(file)["file"]), BH_FOREVER);
      expected_.push_back({BH_OK, text});
    } else if (choice < 12) {
      host_.begin("wait", arguments, BH_FOREVER);
      expected_.push_back({BH_OK});
    } else if (choice < 14) {
      host_.begin(choice == 12 ? "crash" : "exit", arguments, BH_FOREVER);
      expected_.push_back({BH_ERROR_CRASHED});
    } else if (choice < 16) {
      host_.begin("sleep", arguments, 1 + below(4));
      expected_.push_back({BH_OK, "", BH_ERROR_TIMEOUT});
    } else if (choice < 18) {
      const bh::File file = host_.open("cancelled", "");
      const bh_handle call =
          host_.begin("read", arguments.add("file", host_.lending(file)["file"]));
      host_.pass(below(2));
      host_.context().cancel(call);
      expected_.push_back({BH_OK, "", BH_ERROR_CANCELLED});
    } else if (changes_ == 0) {
      ++changes_;
      host_.begin_change(choice == 18 ? bh::Change::upgrade("risky") : bh::Change::restart("risky"))
          .then([this](const bh::Result<bh::Value>& result) {
            BOOST_CHECK_MESSAGE(result, reason_of(result));
            --changes_;
          });
    }
  }

  void check_outcomes(const std::vector<bh::Result<bh::Value>>& outcomes) const {
    std::map<std::int64_t, unsigned> served;
    for (std::size_t index = 0; index < outcomes.size(); ++index) {
      const bh::Result<bh::Value>& outcome = outcomes[index];
      const Expected& expected = expected_[index];
      BOOST_CHECK_MESSAGE(outcome.status() == expected.status ||
                              outcome.status() == expected.or_else,
                          "call " << index << ": " << reason_of(outcome));
      if (outcome) {
        BOOST_CHECK_EQUAL((*outcome)["text"].string(), expected.text);
        // Windows uses an id again at once.
        BOOST_CHECK(++served[(*outcome)["pid"].integer_or(0)] <= recycle_ || on_windows);
      }
    }
  }

  std::mt19937 random_;
  unsigned instances_;
  unsigned recycle_;
  int changes_ = 0;
  std::vector<Expected> expected_;
  RiskyHost host_;
};

BOOST_AUTO_TEST_CASE(each_call_ends_as_its_own_act_says) {
  const char* const wanted = std::getenv("BULKHEAD_SEEDS");
  const unsigned seeds = wanted != nullptr        ? static_cast<unsigned>(std::stoul(wanted))
                         : processes_start_slowly ? 2
                                                  : 12;
  for (unsigned seed = 1; seed <= seeds; ++seed) {
    BOOST_TEST_CONTEXT("seed " << seed) {
      ModelledPool(seed).run(processes_start_slowly ? 30 : 80);
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
