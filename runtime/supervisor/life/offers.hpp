// A plugin's services in the Directory. They are there while an instance serves, and while calls
// are held for the next one. Its events are held with its calls.
#pragma once

#include "services/held_calls.hpp"
#include "services/held_events.hpp"
#include "supervisor/manifest/manifest.hpp"

namespace bulkhead {

class Offers : Pinned {
public:
  // `shared` is that of the plugin's entry.
  Offers(Services& services, Events& events, Party& plugin, const std::vector<std::string>& shared)
      : services_(services), events_(events), plugin_(plugin), shared_(shared) {}

  void set_ranking(Ranking ranking);

  // An instance is up, and gets the calls that were held. Or it is down.
  void offer(const Manifest& manifest, void* self);
  void withdraw();

  // Calls wait from now on, each for up to `limit_ms`, and the first one calls `demanded`.
  // Without a manifest, the services are those that were offered last. Call it before `withdraw`,
  // or the events of the instance that is up are not held.
  void hold(const Manifest* manifest, std::uint32_t limit_ms, std::function<void()> demanded);

  // During a hold with no instance: these are its services from now on.
  void hold_for(const Manifest& manifest);

  // They go to the instance if it is up, and otherwise to another provider, or fail.
  void end_hold();

  [[nodiscard]] bool holds_calls() const { return held_ && held_->active(); }

private:
  void enter(const Manifest& manifest, std::uint32_t instance, void* self);
  void remove_all();

  Services& services_;
  Events& events_;
  Party& plugin_;
  const std::vector<std::string>& shared_;
  Ranking ranking_;
  std::vector<std::string> names_; // those in the Directory
  bool is_up_ = false;
  std::unique_ptr<HeldCalls> held_; // few plugins ever need one
  std::unique_ptr<HeldEvents> held_events_;
};

} // namespace bulkhead
