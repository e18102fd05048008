// Random graphs, failures, timeouts and reloads, against a model that fits on a page.
#include <boost/test/unit_test.hpp>

#include <map>
#include <random>
#include <set>

#include "boot/scripts.hpp"
#include "support/platform.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(random_graphs)

enum class Conduct { starts, starts_late, starts_on_retry, fails, hangs };

struct Node {
  Conduct conduct = Conduct::starts;
  std::set<std::string> needs;
  int edition = 0; // in its config, so that a change is never undone
  bool disabled = false;
  bool gave_up = false;
};

struct Model {
  std::map<std::string, Node> nodes;

  [[nodiscard]] bool reaches(const std::string& from, const std::string& to,
                             std::set<std::string>& seen) const {
    return nodes.contains(from) && seen.insert(from).second &&
           std::ranges::any_of(nodes.at(from).needs, [&](const std::string& need) {
             return need == to || reaches(need, to, seen);
           });
  }

  // One that cannot start, and whose needs are down, has failed only if they were up before.
  [[nodiscard]] std::string predict(const std::string& id) const {
    const Node& node = nodes.at(id);
    std::set<std::string> seen;
    const auto absent = [&](const std::string& need) { return !nodes.contains(need); };
    if (node.disabled) {
      return "disabled";
    }
    if (node.gave_up || std::ranges::any_of(node.needs, absent) || reaches(id, id, seen)) {
      return "failed";
    }
    const bool ready = std::ranges::all_of(
        node.needs, [&](const auto& need) { return predict(need) == "active"; });
    if (node.conduct >= Conduct::fails) {
      return ready ? "failed" : "failed or waiting";
    }
    return ready ? "active" : "waiting";
  }

  [[nodiscard]] bh::Value config() const {
    bh::Value plugins = bh::list();
    for (const auto& [id, node] : nodes) {
      bh::Value needs = bh::list();
      std::ranges::for_each(node.needs, [&](const std::string& need) { needs.push(need); });
      plugins.push(bh::map({{"id", id},
                            {"use", "node"},
                            {"needs", needs},
                            {"disabled", node.disabled},
                            {"start_timeout", node.conduct == Conduct::hangs ? "2ms" : "1m"},
                            {"config", bh::map({{"edition", node.edition}})}}));
    }
    return bh::map({{"plugins", plugins}});
  }
};

class Trial {
public:
  explicit Trial(unsigned seed) : random_(seed) {
    host_.add({.id = "node"}, {.start = [this](auto... given) { start(given...); },
                               .stop =
                                   [this](bh::Context context, bh::Request request) {
                                     up_.erase(context.id());
                                     context.after(below(2), [request] { request.reply(); });
                                   },
                               .destroy =
                                   [this](bh::Context context) {
                                     up_.erase(context.id());
                                     alive_.erase(context.id());
                                   }});
    for (int count = 0; count < 14; ++count) {
      redraw(any_id());
    }
    host_.configure(model_.config());
    host_.start();
  }

  // Several changes, with the loop in the middle of the one before.
  void disturb() {
    if (const std::string id = any_id(); up_.contains(id) && below(2) == 0) {
      model_.nodes.at(id).gave_up = true;
      host_.context_of(id).give_up({});
    }
    for (unsigned left = below(4); left != 0; --left) {
      change_one(any_id());
      for (unsigned steps = below(4); steps != 0; --steps) {
        host_.step(below(2));
      }
    }
  }

  // Empty if it has settled as predicted.
  std::string differences() {
    host_.run(BH_PHASE_SETTLED);
    const bh::Value report = host_.report();
    std::string found = faults_;
    bool ready = true;
    for (const auto& [id, node] : model_.nodes) {
      const std::string state(plugin_entry(report, id)["state"].string());
      ready = ready && (state == "active" || state == "disabled");
      if (!contains(model_.predict(id), state) || alive_.contains(id) != (state == "active")) {
        found.append(id).append(" should be ").append(model_.predict(id)).append("\n");
      }
    }
    if (report["plugins"].size() != model_.nodes.size() ||
        ready != (host_.outcome() == BH_OUTCOME_READY)) {
      found += "the outcome or the list of plugins is wrong\n";
    }
    return found.empty() ? "" : found + host_.report_text();
  }

private:
  unsigned below(unsigned bound) { return static_cast<unsigned>(random_() % bound); }
  std::string any_id() { return {static_cast<char>('a' + below(10))}; }

  void redraw(const std::string& id) {
    Node& node = model_.nodes[id] = {};
    node.conduct = static_cast<Conduct>(below(4) == 0 ? below(5) : below(2));
    node.edition = ++editions_;
    for (unsigned left = below(4); left != 0; --left) {
      if (const std::string need = any_id();
          (need < id && model_.nodes.contains(need)) || below(20) == 0) {
        node.needs.insert(need);
      }
    }
  }

  void change_one(const std::string& id) {
    const unsigned choice = model_.nodes.contains(id) ? below(8) : 0;
    if (choice < 4) {
      choice < 3 ? redraw(id) : void(model_.nodes.erase(id));
      return host_.configure(model_.config());
    }
    Node& node = model_.nodes.at(id);
    const auto order = node.disabled ? bh_runtime_enable
                       : choice == 4 ? bh_runtime_disable
                                     : bh_runtime_restart;
    bh::Host::attempt(order, host_.raw(), id.c_str()).check();
    node.disabled = order == bh_runtime_disable;
    node.gave_up = false;
  }

  void start(bh::Context context, bh::Request request) {
    const std::string id = context.id();
    const Node& node = model_.nodes.at(id);
    if (!alive_.insert(id).second || !std::ranges::includes(up_, node.needs)) {
      faults_ += id + " was started twice, or before what it needs\n";
    }
    const auto succeed = [this, id, request] { request.reply() ? void(up_.insert(id)) : void(); };
    if (node.conduct == Conduct::starts_late) {
      context.after(below(3), succeed);
    } else if (node.conduct == Conduct::fails ||
               (node.conduct == Conduct::starts_on_retry && below(3) == 0)) {
      request.fail({BH_ERROR_BUSY, "no", "", node.conduct == Conduct::starts_on_retry});
    } else if (node.conduct != Conduct::hangs) {
      succeed();
    }
  }

  std::mt19937 random_;
  Model model_;
  int editions_ = 0;
  std::set<std::string> alive_;
  std::set<std::string> up_;
  std::string faults_;
  TestHost host_;
};

BOOST_AUTO_TEST_CASE(they_settle_as_the_model_predicts) {
  for (unsigned seed = 1; seed <= (processes_start_slowly ? 15 : 60); ++seed) {
    Trial trial(seed);
    for (int round = 0; round < 20; ++round) {
      const std::string differences = trial.differences();
      BOOST_REQUIRE_MESSAGE(differences.empty(), "seed " << seed << ", round " << round << ":\n"
                                                         << differences);
      trial.disturb();
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
