// Lets helpers load and start a few at a time, so that each gets its timeout's worth of CPU.
//
// A turn is for work, and not for waiting: a helper that has stopped using the CPU gives its place
// to the next, and goes on. So slow starts still overlap, and a start may call a plugin that has
// yet to get a turn. Retries get at most half of the places, so no crash loop can take them all.
#pragma once

#include <array>
#include <functional>

#include "base/list.hpp"
#include "supervisor/life/plugin.hpp"

namespace bulkhead {

class StartQueue : Pinned {
public:
  enum class Attempt : std::uint8_t { first, retry };

  // Destroying it gives up its place, or its wait for one.
  class Turn : public Link<Turn> {
  public:
    // `came` is called later, unless the turn has come at once. It must only queue a task.
    Turn(StartQueue& queue, Attempt attempt, std::function<void()> came);
    ~Turn();

    [[nodiscard]] bool has_come() const { return has_come_; }

    // Once it has come: this plugin uses it. The time that it has waited is given back to it.
    void use_for(Plugin& plugin);

  private:
    friend class StartQueue;

    StartQueue& queue_;
    const Attempt attempt_;
    std::function<void()> came_;
    std::uint64_t asked_at_ns_;
    bool has_come_ = false;
    const Plugin* user_ = nullptr;
    std::uint64_t cpu_ns_ = 0; // of its helper, at the last look
  };

  explicit StartQueue(TimerQueue& timers);

private:
  [[nodiscard]] List<Turn>& waiting(Attempt attempt) {
    return waiting_.at(static_cast<std::size_t>(attempt));
  }
  [[nodiscard]] bool anyone_waits() const { return !waiting_[0].empty() || !waiting_[1].empty(); }
  [[nodiscard]] bool has_place_for(Attempt attempt) const;
  void admit_waiting();
  void dismiss_idle();

  TimerQueue& timers_;
  const std::uint32_t places_;
  List<Turn> working_;
  std::array<List<Turn>, 2> waiting_;
  Timer admit_{timers_, [this] { admit_waiting(); }};
  Timer next_look_{timers_, [this] { dismiss_idle(); }};
};

} // namespace bulkhead
