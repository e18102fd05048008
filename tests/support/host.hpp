// A runtime for a test, with plugins that the test writes as lambdas.
#pragma once

#include <bulkhead/cpp/host.hpp>

#include <deque>
#include <mutex>
#include <ostream>
#include <vector>

namespace bh {
// As JSON, for the messages of failed checks.
std::ostream& operator<<(std::ostream& stream, const View& value);
} // namespace bh

namespace bulkhead::test {

// A YAML text as a value.
bh::Value yaml(std::string_view text);

// The entry of one plugin in a report. Throws if there is none.
bh::Value plugin_entry(bh::View report, std::string_view id);

// The events of a report that have this code.
std::vector<bh::Value> events_of(bh::View report, std::string_view code);

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// What a plugin does. A missing `start` or `stop` succeeds at once.
struct Script {
  std::function<void(bh::Context, bh::Request)> start{};
  std::function<void(bh::Context, bh::Request)> stop{};
  std::function<void(bh::Context, const bh::Call&)> serve{};
  std::function<void(bh::Context, bh_handle)> abandoned{};
  std::function<void(bh::Context)> destroy{};
};

// What a TestHost has that must outlive its runtime.
class TestHostRecords {
public:
  // Such as "start a", "stop a", "destroy a", for scripted plugins.
  std::vector<std::string> trace;

  // Every line so far, as "<source>: <message>\n".
  [[nodiscard]] std::string logged() const;

protected:
  friend class ScriptedPlugin;
  bh::HostOptions logging(bh::HostOptions options);

  mutable std::mutex mutex_;
  std::string log_;
  std::deque<std::pair<std::string, Script>> scripts_;
  std::vector<std::shared_ptr<void>> manifests_;
};

class TestHost : public TestHostRecords, public bh::Host {
public:
  explicit TestHost(bh::HostOptions options = {});

  // The config can `use` it by the id in `fields`.
  void add(const bh::ManifestFields& fields, Script script = {});

  using Host::boot;
  bh_outcome boot_yaml(std::string_view config, bh_phase until = BH_PHASE_SETTLED);

  // Runs the loop until `finished` holds. Throws after a minute.
  void wait_for(const std::function<bool()>& finished) const;

  // Runs the loop for at least that long.
  void pass(std::uint32_t milliseconds) const;

  [[nodiscard]] bh::Value plugin(std::string_view id) const { return plugin_entry(report(), id); }
  [[nodiscard]] std::string state(std::string_view id) const {
    return std::string(plugin(id)["state"].string());
  }

  // Moves the stopped clock at once, as a callback does that takes time. No timer fires meanwhile.
  void move_clock(std::uint32_t milliseconds) const;

  // The context of a scripted plugin that has been created, by its id in the config.
  [[nodiscard]] bh::Context context_of(const std::string& id) const;

  // Begins an operation as bh::Context::begin does, and runs the loop until it has completed.
  // `Gain` is void, bh::Value or bh::Resource.
  template <class Gain, class Function, class... Arguments>
  bh::Result<Gain> await(bh::Context context, Function function, Arguments... arguments) const {
    std::optional<bh::Result<Gain>> outcome;
    const auto keep = [&outcome](auto result) {
      if constexpr (std::is_void_v<Gain>) {
        outcome = std::move(result);
      } else {
        outcome = result ? bh::Result<Gain>(Gain(std::move(*result))) : result.error();
      }
    };
    context.begin(function, keep, arguments...);
    wait_for([&] { return outcome.has_value(); });
    return std::move(*outcome);
  }
};

} // namespace bulkhead::test
