// drill: fails on request, so that people can rehearse failures. See docs/bundled/drill.md.
#include <bulkhead/cpp/plugin.hpp>
#include <bulkhead/cpp/quota.hpp>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#include "null_file.hpp"

namespace {

BH_ENUM(Start, ok, fail, hang, block, crash);
BH_ENUM(Then, ok, fail, block, crash, exit, leak);

class Drill {
public:
  struct Config {
    Start start = Start::ok;
    Then then = Then::ok;
    std::uint32_t after_ms = 100;
    std::uint32_t hold_fds = 0;
    std::uint32_t raw_fds = 0;

    void fields(bh::Fields& field) {
      field.optional("start", start, {.about = "How its start goes."});
      field.optional("then", then, {.about = "What it does after a good start."});
      field.optional("after_ms", after_ms, {.about = "How long after.", .most = INT32_MAX});
      field.optional(
          "hold_fds", hold_fds,
          {.about = "How many descriptors it asks its quota for, and keeps.", .most = INT32_MAX});
      field.optional("raw_fds", raw_fds,
                     {.about = "How many it opens without its quota.", .most = INT32_MAX});
    }
  };

  Drill(bh::Context context, Config config) : context_(context), config_(config) {}

  bh::Task<> start() {
    while (raw_files_.size() < config_.raw_fds && open_raw_file()) {
    }
    // One at a time, so that it keeps as many as it can get. A few handles stay free for its
    // timers.
    for (std::uint32_t asked = 0;
         asked < config_.hold_fds && leased_files_.size() + 16 < BH_MAX_HANDLES; ++asked) {
      bh::Result<bh::Resource> lease = co_await bh::Quota(context_).lease(1, 0);
      if (lease) {
        leased_files_.emplace_back(std::move(*lease), drill::NullFile());
      }
    }
    update_details();
    if (config_.start == Start::fail) {
      throw bh::Exception(requested_failure("start"));
    }
    if (config_.start == Start::hang) {
      *co_await context_.sleep(BH_FOREVER);
    }
    if (config_.start != Start::ok) {
      misbehave(config_.start == Start::crash ? Then::crash : Then::block);
    }
    if (config_.then != Then::ok) {
      context_.after(config_.after_ms, [this] { misbehave(config_.then); });
    }
  }

private:
  bool open_raw_file() {
    drill::NullFile file;
    if (!file) {
      return false;
    }
    raw_files_.push_back(std::move(file));
    return true;
  }

  void leak_one() {
    if (open_raw_file()) {
      update_details();
    } else {
      context_.give_up({BH_ERROR_DESCRIPTORS, "it has leaked every descriptor that it could get",
                        "remove `then: leak` from its config"});
    }
  }

  void misbehave(Then how) {
    if (how == Then::fail) {
      context_.give_up(requested_failure("then"));
    } else if (how == Then::leak) {
      leak_timer_ = context_.every(10, [this] { leak_one(); });
    } else if (how == Then::crash) {
      std::fputs("drill: crashing, as its config says\n", stderr);
      // A real fault: on Windows, raising the signal would be a plain exit.
      *static_cast<volatile char*>(const_cast<char*>("read-only")) = 0;
    } else if (how == Then::exit) {
      std::_Exit(7);
    }
    while (how == Then::block) {
      std::this_thread::sleep_for(std::chrono::seconds(1));
    }
  }

  static bh::Error requested_failure(const std::string& key) {
    return {BH_ERROR_FAILED, "the drill failed, as its config says",
            "remove `" + key + ": fail` from its config"};
  }

  void update_details() const {
    context_.set_details(
        bh::map({{"held_fds", leased_files_.size()}, {"raw_fds", raw_files_.size()}}));
  }

  bh::Context context_;
  Config config_;
  std::vector<std::pair<bh::Resource, drill::NullFile>> leased_files_;
  std::vector<drill::NullFile> raw_files_;
  bh::Resource leak_timer_;
};

} // namespace

BH_PLUGIN_ENTRY(drill) {
  static const bh::Manifest<Drill> manifest(
      {.id = "drill",
       .version = BULKHEAD_VERSION,
       .summary = "Fails on request, so that failures can be rehearsed."});
  return manifest.raw();
}
