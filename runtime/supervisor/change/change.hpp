// A change is one piece of work on the plugins of a host, from its request to its result.
//
// It waits for its own plugins and for nothing else: for those that it alters, and for those whose
// needs go down or come up through that. Each is waited for until it has first come to rest, which
// is to be up, off or down. rules.hpp bounds that time, so every change ends, also in a host that
// never rests as a whole.
//
// Requests take effect at once, and any number of changes may wait for one plugin. Only a
// Replacement needs the plugin to itself, and takes turns with the others.
#pragma once

#include <functional>
#include <list>
#include <unordered_map>

#include "base/list.hpp"
#include "supervisor/change/config_changes.hpp"
#include "supervisor/life/cause.hpp"
#include "supervisor/rules.hpp"

namespace bulkhead {

class PluginNode;

enum class ChangeKind : std::uint8_t {
  boot,
  reload,
  restart,
  enable,
  disable,
  upgrade,
  move,    // by `isolation: auto`
  demand,  // a start for the first call
  recovery // from a failure, of the plugin or of what it needs
};

class Change : public Link<Change> {
public:
  // It runs once, on the loop, and must only queue tasks. If it runs out of memory it is run again.
  using Done = std::function<void(const Change&)>;

  // The plugin that was named in the request, as it was when it came to rest.
  struct Subject {
    std::string id;
    ReportedState state = ReportedState::starting;
    std::optional<Cause> cause{};
    std::string version{};
  };

  Change(ChangeKind of_kind, std::uint64_t in_order, std::string id, Done when_done)
      : kind(of_kind), number(in_order), subject{std::move(id)}, done_(std::move(when_done)) {}

  const ChangeKind kind;
  const std::uint64_t number;
  Subject subject; // its id is empty for a boot and a reload
  Result<void> result;

  // Only of a reload.
  struct Rollback {
    std::string reason; // and what could not be taken back
    bool has_lost_grants = false;
  };
  ConfigChanges config_changes;
  std::optional<Rollback> rollback;
  [[nodiscard]] bool concerns(const std::string& id) const { return concerned_.contains(id); }

  // For a boot or a reload: a required plugin that it concerns is down. Gives whether an earlier
  // config has been put in force as a part of this change. That happens once at most.
  std::function<bool(Change&)> fall_back;
  bool has_fallen_back = false;

private:
  friend class Changes;

  Done done_;
  std::list<Change>::iterator place_;
  std::size_t awaited_ = 0;
  bool has_judged_subject_ = false;

  // Only of a reload: the ids of all its plugins, and whether each was overdue before.
  std::unordered_map<std::string, bool> concerned_;
};

// For one that has come to rest, and is not up.
Error why_it_is_down(const PluginNode& plugin);

// The changes that are under way.
class Changes : Pinned {
public:
  // It is over as soon as it waits for no plugin, so let it wait before the next `end_finished`.
  Change& begin(ChangeKind kind, std::string id = {}, Change::Done done = nullptr);

  void wait_for(Change& change, PluginNode& plugin);

  // Those that wait for `provider` wait for `dependent` too.
  void follow_need(const PluginNode& provider, PluginNode& dependent);

  // A plan has given this plugin something to do. That is the work of the latest change to the
  // graph.
  void follow_plan(PluginNode& plugin);

  void came_to_rest(PluginNode& plugin, Progress progress);

  // For a change whose end is not that of a plugin's wait: it lasts from one of these to the other.
  static void hold_open(Change& change);
  void finish(Change& change, const PluginNode& subject, Result<void> result);

  // Lets the latest change that concerns this required plugin fall back. False if none does.
  bool fall_back_for(const PluginNode& plugin);

  // The host has begun to stop, so no change will get what it waits for.
  void give_up_waiting_for(PluginNode& plugin);

  // Tells of the results, and forgets those changes. False if there were none.
  bool end_finished(bool is_stopping);

  // Null once it has ended.
  [[nodiscard]] Change* boot();

  [[nodiscard]] bool empty() const { return open_.empty(); }
  [[nodiscard]] std::uint64_t last_number() const { return last_number_; }
  [[nodiscard]] bool have_ended_up_to(std::uint64_t number) const {
    return open_.empty() || open_.front().number > number;
  }

private:
  void release(Change& change);

  std::list<Change> open_; // oldest first
  List<Change> finished_;
  std::uint64_t last_number_ = 0;
};

} // namespace bulkhead
