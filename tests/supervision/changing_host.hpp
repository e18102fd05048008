// A host on a stopped clock, whose plugins do what their `config` says.
//
//   does: starts | fails | hangs | flaps    `flaps` starts, and gives up after `up_ms`
//   start_ms: how long its start takes
#pragma once

#include <bulkhead/testing.h>

#include <memory>
#include <optional>

#include "boot/scripts.hpp"

namespace bulkhead::test {

// A change that has been begun.
class BegunChange {
public:
  BegunChange(const bh::Host& host, const bh::Change& change) {
    host.begin_change(change).then(
        [ends = ends_](bh::Result<bh::Value> result) { ends->push_back(std::move(result)); });
  }

  [[nodiscard]] bool has_ended() const { return !ends_->empty(); }
  [[nodiscard]] std::size_t completions() const { return ends_->size(); }
  [[nodiscard]] const bh::Result<bh::Value>& result() const { return ends_->at(0); }

  // "ok", "under way", or "<status>: <reason>".
  [[nodiscard]] std::string text() const {
    if (!has_ended() || result()) {
      return has_ended() ? "ok" : "under way";
    }
    return std::string(bh_status_name(result().status())) + ": " + result().error().reason;
  }

private:
  std::shared_ptr<std::vector<bh::Result<bh::Value>>> ends_ =
      std::make_shared<std::vector<bh::Result<bh::Value>>>();
};

class Actor {
public:
  Actor(bh::Context context, bh::View config) : context_(context), config_(config) {}

  void start(bh::Request request) const {
    const std::string_view does = config_["does"].string();
    if (does == "hangs") {
      return;
    }
    context_.after(number("start_ms"), [this, does, request] {
      if (does == "fails") {
        return static_cast<void>(request.fail({BH_ERROR_FAILED, "no database"}));
      }
      request.reply();
      if (does == "flaps") {
        context_.after(number("up_ms"), [this] { context_.give_up({BH_ERROR_IO, "it broke"}); });
      }
    });
  }

  void serve(const bh::Call& call) const { call.request.reply(config_); }

private:
  [[nodiscard]] std::uint32_t number(std::string_view key) const {
    return static_cast<std::uint32_t>(config_[key].integer_or(0));
  }

  bh::Context context_;
  bh::View config_;
};

struct ChangingHost : TestHost {
  ChangingHost() {
    static const bh::Manifest<Actor> actor(
        {.id = "actor", .provides = {{"act", 1, BH_SERVICE_SHARED}}});
    add_plugin(actor.raw());
    bh_test_stop_clock(raw());
  }

  void advance(std::uint32_t milliseconds) const {
    context().check(bh_test_advance(raw(), milliseconds), "bh_test_advance");
  }

  void begin_boot(const std::string& entries) const {
    configure(yaml("plugins: [" + entries + "]"));
    start();
    advance(0);
  }

  [[nodiscard]] BegunChange begin(const bh::Change& change) const {
    BegunChange begun(*this, change);
    advance(0);
    return begun;
  }

  [[nodiscard]] BegunChange begin_reload(const std::string& entries) const {
    return begin(bh::Change::reload({{.value = yaml("plugins: [" + entries + "]")}}));
  }

  [[nodiscard]] bool has_booted() const { return phase() >= BH_PHASE_BOOTED; }
};

} // namespace bulkhead::test
