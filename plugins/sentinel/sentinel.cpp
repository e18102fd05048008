// sentinel: keeps a timeline of descriptor use, and warns of steady growth. See
// docs/bundled/sentinel.md.
#include <bulkhead/cpp/plugin.hpp>
#include <bulkhead/cpp/quota.hpp>
#include <fmt/format.h>

#include <map>
#include <vector>

#include "trend.hpp"

namespace {

// With at most 240 samples, this keeps the timeline within BH_DETAILS_MAX_SIZE.
constexpr std::size_t plugins_per_sample = 6;

class Sentinel {
public:
  struct Config {
    std::uint32_t interval_ms = 1000;
    std::uint32_t samples = 120;
    std::uint32_t window = 10;

    void fields(bh::Fields& field) {
      field.optional("interval_ms", interval_ms,
                     {.about = "The time between two samples.", .least = 1, .most = 3'600'000});
      field.optional("samples", samples,
                     {.about = "How many samples its timeline keeps.", .least = 1, .most = 240});
      field.optional(
          "window", window,
          {.about = "Over how many samples it looks for growth.", .least = 3, .most = 1000});
    }
  };

  Sentinel(bh::Context context, Config config) : context_(context), config_(config) {}

  void start(bh::Request request) {
    ticks_ = context_.every(config_.interval_ms, [this] {
      if (sampling_.size() == 0) { // a tick is skipped while the last survey is under way
        sampling_.start(sample());
      }
    });
    context_.set_loading(true);
    sampling_.start(sample());
    request.reply();
  }

private:
  bh::Task<> sample() {
    const bh::Result<bh::Value> survey = co_await bh::Quota(context_).survey();
    if (survey) {
      record(*survey);
      look_for_growth(*survey);
      update_details(*survey);
    }
    context_.set_loading(false);
  }

  static std::int64_t total(bh::View plugin) {
    return plugin["in_use"].integer_or(0) + plugin["kinds"]["raw"].integer_or(0);
  }

  void record(bh::View survey) {
    std::vector<bh::View> largest(survey["plugins"].items().begin(),
                                  survey["plugins"].items().end());
    std::ranges::stable_sort(largest, std::greater(), total);
    largest.resize(std::min(largest.size(), plugins_per_sample));
    bh::Value plugins = bh::map();
    for (const bh::View plugin : largest) {
      plugins.add(plugin["id"].string(), plugin["kinds"]);
    }
    timeline_.push_back(bh::map({{"at_ms", (context_.now_ns() - began_ns_) / 1'000'000},
                                 {"open", survey["open"]},
                                 {"kinds", survey["kinds"]},
                                 {"plugins", std::move(plugins)}}));
    if (timeline_.size() > config_.samples) {
      timeline_.pop_front();
    }
  }

  void look_for_growth(bh::View survey) {
    // A plugin that holds no descriptor is not in the survey, so its trend is dropped.
    std::map<std::string, sentinel::Trend> before = std::exchange(trends_, {});
    const auto follow = [&](const std::string& who, std::int64_t count, std::int64_t limit) {
      sentinel::Trend& trend = trends_[who] = std::move(before[who]);
      const std::optional<double> samples_left = trend.add(count, limit, config_.window);
      if (samples_left && count >= trend.warned_at * 2) {
        trend.warned_at = count;
        warning_ = fmt::format("{} has grown steadily from {} to {} descriptors, and at that pace "
                               "reaches the limit of {} in {:.0f} s",
                               who, trend.first(), count, limit,
                               *samples_left * config_.interval_ms / 1000);
        context_.add_event("descriptor_growth", warning_);
      }
    };
    const std::int64_t process_limit = survey["limit"].integer_or(0);
    follow("the process", survey["open"].integer_or(0), process_limit);
    for (const bh::View plugin : survey["plugins"].items()) {
      // No quota stops raw descriptors.
      const bool raw = !plugin["kinds"]["raw"].is_null();
      follow(std::string(plugin["id"].string()), total(plugin),
             raw ? process_limit : plugin["limit"].integer_or(0));
    }
  }

  void update_details(bh::View survey) const {
    bh::Value timeline = bh::list();
    for (const bh::Value& each : timeline_) {
      timeline.push(each);
    }
    context_.set_details(
        bh::map({{"summary", fmt::format("{} of {} descriptors open", survey["open"].integer_or(0),
                                         survey["limit"].integer_or(0))},
                 {"warning", warning_.empty() ? bh::Value() : warning_},
                 {"interval_ms", config_.interval_ms},
                 {"timeline", std::move(timeline)}}));
  }

  bh::Context context_;
  Config config_;
  std::uint64_t began_ns_ = context_.now_ns();
  std::deque<bh::Value> timeline_;
  std::map<std::string, sentinel::Trend> trends_;
  std::string warning_;
  bh::Resource ticks_;
  bh::Tasks sampling_{context_};
};

} // namespace

BH_PLUGIN_ENTRY(sentinel) {
  static const bh::Manifest<Sentinel> manifest(
      {.id = "sentinel",
       .version = BULKHEAD_VERSION,
       .summary = "Keeps a timeline of descriptor use, and warns of leaks."});
  return manifest.raw();
}
