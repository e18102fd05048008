// drill: fails on request, so that people can rehearse failures. See docs/bundled/drill.md.
#include <bulkhead/cpp/plugin.hpp>
#include <bulkhead/cpp/quota.hpp>
#include <bulkhead/cpp/settings.hpp>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#include "null_file.hpp"

namespace {

constexpr const char* drill_settings = R"({
  "type": "object",
  "additionalProperties": false,
  "properties": {
    "start": {"enum": ["ok", "fail", "hang", "block", "crash"], "default": "ok",
              "description": "How its start goes."},
    "then": {"enum": ["ok", "fail", "block", "crash", "exit", "leak"], "default": "ok",
             "description": "What it does after a good start."},
    "after_ms": {"type": "integer", "minimum": 0, "maximum": 2147483647, "default": 100,
                 "description": "How long after."},
    "hold_fds": {"type": "integer", "minimum": 0, "maximum": 2147483647, "default": 0,
                 "description": "How many descriptors it asks its quota for, and keeps."},
    "raw_fds": {"type": "integer", "minimum": 0, "maximum": 2147483647, "default": 0,
                "description": "How many it opens without its quota."}
  }
})";

class Drill {
public:
  Drill(bh::Context context, bh::View config) : context_(context) {
    bh::SettingsReader::read_config(config, [this](bh::SettingsReader& read) {
      at_start_ = read.one_of("start", {"ok", "fail", "hang", "block", "crash"});
      hold_fds_ = read.number("hold_fds", 0, 0, INT32_MAX);
      raw_fds_ = read.number("raw_fds", 0, 0, INT32_MAX);
      after_start_ = read.one_of("then", {"ok", "fail", "block", "crash", "exit", "leak"});
      after_ms_ = read.number("after_ms", 100, 0, INT32_MAX);
    });
  }

  bh::Task<> start() {
    while (raw_files_.size() < raw_fds_ && open_raw_file()) {
    }
    // One at a time, so that it keeps as many as it can get. A few handles stay free for its
    // timers.
    for (std::uint32_t asked = 0; asked < hold_fds_ && leased_files_.size() + 16 < BH_MAX_HANDLES;
         ++asked) {
      bh::Result<bh::Resource> lease = co_await bh::Quota(context_).lease(1, 0);
      if (lease) {
        leased_files_.emplace_back(std::move(*lease), drill::NullFile());
      }
    }
    update_details();
    if (at_start_ == "fail") {
      throw bh::Exception(requested_failure("start"));
    }
    if (at_start_ == "hang") {
      *co_await context_.sleep(BH_FOREVER);
    }
    misbehave(at_start_);
    if (after_start_ != "ok") {
      context_.after(after_ms_, [this] { misbehave(after_start_); });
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

  void misbehave(const std::string& how) {
    if (how == "fail") {
      context_.give_up(requested_failure("then"));
    } else if (how == "leak") {
      leak_timer_ = context_.every(10, [this] { leak_one(); });
    } else if (how == "crash") {
      std::fputs("drill: crashing, as its config says\n", stderr);
      // A real fault: on Windows, raising the signal would be a plain exit.
      *static_cast<volatile char*>(const_cast<char*>("read-only")) = 0;
    } else if (how == "exit") {
      std::_Exit(7);
    }
    while (how == "block") {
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
  std::string at_start_;
  std::string after_start_;
  std::uint32_t after_ms_ = 0;
  std::uint32_t hold_fds_ = 0;
  std::uint32_t raw_fds_ = 0;
  std::vector<std::pair<bh::Resource, drill::NullFile>> leased_files_;
  std::vector<drill::NullFile> raw_files_;
  bh::Resource leak_timer_;
};

} // namespace

BH_PLUGIN_ENTRY(drill) {
  static const bh::Manifest<Drill> manifest(
      {.id = "drill",
       .version = BULKHEAD_VERSION,
       .summary = "Fails on request, so that failures can be rehearsed.",
       .config_schema = drill_settings});
  return manifest.raw();
}
