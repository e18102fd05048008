// Replaces the library of an isolated plugin while it runs. docs/guides/services.md has the steps.
//
// The old helper outlives its instance until the new one is up. So after a failure the old code can
// run again, although its file is gone.
#pragma once

#include "supervisor/life/plugin.hpp"

namespace bulkhead {

class PluginNode;
class Isolator;

class Upgrade : Pinned {
public:
  struct Hooks {
    std::function<void()> review; // asks for a call of `advance`
    std::function<Result<void>(const Manifest&)> check_graph;
    std::function<void(Result<void>)> done;
  };

  Upgrade(PluginNode& plugin, Isolator& isolator, Hooks hooks);
  ~Upgrade();

  // Takes every step that is due. True once it is over, and `done` has been called.
  bool advance(bool shutting_down);

  [[nodiscard]] bool keeps_it_available() const {
    return step_ != Step::checking && step_ != Step::ending;
  }
  [[nodiscard]] bool holds_calls_of_old() const {
    return step_ == Step::draining || step_ == Step::saving;
  }

  // An attempt to start has failed. Gives whether the old code takes over.
  bool falls_back();

  // The module for the plugin's next load, or null for a new one.
  std::unique_ptr<Module> take_module();

  void kill_helpers() noexcept;

private:
  enum class Step : std::uint8_t {
    checking,     // a helper of its own loads the new library
    draining,     // new calls are held, and those under way end
    saving,       // the old instance gives its state and its listeners
    stopping,     // the old instance stops
    starting,     // the new one starts
    falling_back, // the old code starts again
    ending        // the helpers that are not needed any more exit
  };
  class Trial;

  void take_step(bool shutting_down);
  void finish_check();
  void begin_saving();
  void saved(Result<Handover> handover);
  void watch_start();
  void deadline_passed();
  void end(Result<void> outcome);
  [[nodiscard]] Error refusal(std::string_view what, const Error& why) const;

  PluginNode& plugin_;
  Hooks hooks_;
  Step step_ = Step::checking;
  std::unique_ptr<Trial> trial_;
  std::unique_ptr<Module> old_;
  std::optional<bh_file_info> old_file_;
  std::string old_version_;
  Handover handover_;
  Result<void> outcome_;
  FunctionTask all_answered_{[this] { hooks_.review(); }};
  Timer deadline_;
};

} // namespace bulkhead
