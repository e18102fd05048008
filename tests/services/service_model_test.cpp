// Random providers of one shared service, under random changes and calls, against a small model.
#include <boost/test/unit_test.hpp>

#include <random>
#include <set>

#include "services/counter_host.hpp"
#include "support/platform.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(random_services)

struct ModelProvider {
  std::string id;
  bool isolated = false;
  bool on_demand = false;
  bool holds = false;
  int rank = 0;

  std::string state{};
  std::int64_t count = 0; // what it has added since its state was last lost

  [[nodiscard]] bool is_up() const { return state == "active" || state == "idle"; }
};

class ServiceTrial {
public:
  explicit ServiceTrial(unsigned seed) : random_(seed) {
    std::string entries = "{id: any, use: user}, {id: bound, use: user, bind: {counter: a}}";
    for (const char* const id : {"a", "b", "c", "d"}) {
      ModelProvider& made = providers_.emplace_back(ModelProvider{
          id, below(3) != 0, below(2) == 0, below(2) == 0, static_cast<int>(below(3))});
      made.state = made.on_demand ? "idle" : "active";
      entries +=
          ", " +
          host_.counter(
              id,
              fmt::format("shared: counter, isolation: {}, start: {}, hold_calls: {}, rank: {}, "
                          "start_timeout: 1m, stop_timeout: 1m, heartbeat_timeout: 1m",
                          made.isolated ? "process" : "none", made.on_demand ? "on-demand" : "boot",
                          made.holds ? "1m" : "off", made.rank));
    }
    host_.boot_with(entries);
  }

  // One change for each provider, all under way at once.
  void disturb() {
    host_.trace.clear();
    upgrades_fail_ = below(3) == 0;
    bound_must_stay_ = providers_[0].is_up();
    for (ModelProvider& provider : providers_) {
      change_one(provider);
      for (unsigned steps = below(3); steps != 0; --steps) {
        host_.step(below(2));
      }
    }
    host_.wait_for([this] { return under_way_ == 0; });
  }

  // Empty if all has settled as predicted.
  std::string differences() {
    host_.run(BH_PHASE_SETTLED);
    const ModelProvider* best = nullptr;
    for (const ModelProvider& provider : providers_) {
      expect(provider.id + " is", host_.state(provider.id), provider.state);
      if (provider.state == "active") {
        expect(provider.id + " has counted",
               std::to_string(host_.call("counter@" + provider.id, "count")->integer_or(-1)),
               std::to_string(provider.count));
      }
      best = provider.is_up() && (best == nullptr || provider.rank > best->rank) ? &provider : best;
    }
    expect("any is", host_.state("any"), best != nullptr ? "active" : "waiting");
    expect("bound is", host_.state("bound"), providers_[0].is_up() ? "active" : "waiting");
    if (best == nullptr || best->state == "active") {
      expect("a plain name reaches", host_.who(), best != nullptr ? best->id : "unavailable");
    }
    if (bound_must_stay_ && std::ranges::count(host_.trace, "stop bound") != 0) {
      faults_ += "bound was stopped, although its calls were held\n";
    }
    return faults_.empty() ? "" : faults_ + host_.report_text();
  }

private:
  unsigned below(unsigned bound) { return static_cast<unsigned>(random_() % bound); }

  void expect(const std::string& what, const std::string& seen, const std::string& wanted) {
    faults_ += seen == wanted ? "" : fmt::format("{} {}, and not {}\n", what, seen, wanted);
  }

  void add_one(ModelProvider& provider) {
    ++under_way_;
    host_.context().call(
        "counter@" + provider.id, "add", {}, [this, id = provider.id](const auto& reply) {
          --under_way_;
          expect("a call to " + id + " gave", bh_status_name(reply.status()), "ok");
        });
    ++provider.count;
    provider.state = "active";
  }

  void upgrade(ModelProvider& provider) {
    host_.call("counter@" + provider.id, "saving", bh::Value(upgrades_fail_ ? "fails" : "works"))
        .check();
    ++under_way_;
    host_.upgrade(provider.id).then([this, fails = upgrades_fail_](const auto& outcome) {
      --under_way_;
      expect("an upgrade gave", bh_status_name(outcome.status()), fails ? "busy" : "ok");
    });
    for (unsigned calls = below(12); calls != 0; --calls) {
      add_one(provider);
      host_.step(below(3));
    }
  }

  void change_one(ModelProvider& provider) {
    const unsigned choice = below(8);
    const bool is_bound_one = &provider == providers_.data();
    if (!provider.is_up()) {
      // One that has never been called is idle again. Any other starts at once.
      provider.state == "disabled" ? host_.enable(provider.id) : host_.restart(provider.id);
      provider.state =
          provider.on_demand && !was_started_.contains(provider.id) ? "idle" : "active";
      return;
    }
    if (choice == 0) {
      host_.disable(provider.id);
      provider.state = "disabled";
    } else if (choice == 1) {
      was_started_.insert(provider.id);
      static_cast<void>(host_.call("counter@" + provider.id, "give_up"));
      host_.await_state(provider.id, provider.state = "failed");
    } else if (choice < 4 && provider.state == "active") {
      host_.restart(provider.id);
      provider.count = 0;
      bound_must_stay_ = bound_must_stay_ && (!is_bound_one || provider.holds);
      if (provider.holds) {
        add_one(provider); // it must reach the next instance
      }
    } else if (choice < 7 && provider.state == "active" && provider.isolated) {
      upgrade(provider);
    } else {
      was_started_.insert(provider.id);
      add_one(provider);
    }
    if (!provider.is_up()) {
      provider.count = 0;
      bound_must_stay_ = bound_must_stay_ && !is_bound_one;
    }
  }

  std::mt19937 random_;
  std::vector<ModelProvider> providers_;
  std::set<std::string> was_started_;
  bool upgrades_fail_ = false;
  bool bound_must_stay_ = false;
  int under_way_ = 0;
  std::string faults_;
  CounterHost host_;
};

BOOST_AUTO_TEST_CASE(they_settle_as_the_model_predicts) {
  for (unsigned seed = 1; seed <= (processes_start_slowly ? 2 : 8); ++seed) {
    ServiceTrial trial(seed);
    for (int round = 0; round < 12; ++round) {
      const std::string differences = trial.differences();
      BOOST_REQUIRE_MESSAGE(differences.empty(), "seed " << seed << ", round " << round << ":\n"
                                                         << differences);
      trial.disturb();
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
