#include "supervisor/change/change.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "supervisor/plugin_node.hpp"
#include "text/words.hpp"

namespace bulkhead {
namespace {

Result<void> judge(ChangeKind kind, const PluginNode& plugin, Progress progress) {
  if (progress == (kind == ChangeKind::disable ? Progress::off : Progress::up)) {
    return {};
  }
  if (kind == ChangeKind::disable && !plugin.off()) {
    return Error{BH_ERROR_CANCELLED, plugin.id() + " was enabled again meanwhile"};
  }
  if (progress == Progress::down || plugin.membership == Membership::left_out_by_safe_mode) {
    return why_it_is_down(plugin);
  }
  return Error{BH_ERROR_CANCELLED, plugin.id() + " was disabled or removed meanwhile"};
}

Change::Subject as_subject(const PluginNode& plugin) {
  return {plugin.id(), plugin.state(), plugin.explain(),
          plugin.manifest() != nullptr ? plugin.manifest()->version : ""};
}

bool alters_graph(ChangeKind kind) {
  return kind == ChangeKind::boot || kind == ChangeKind::reload || kind == ChangeKind::enable ||
         kind == ChangeKind::disable;
}

} // namespace

Error why_it_is_down(const PluginNode& plugin) {
  if (const std::optional<Cause> cause = plugin.explain()) {
    const bool goes_on = !has_failed_for_good(plugin.stage()) && plugin.setback() != Setback::none;
    return {BH_ERROR_FAILED,
            fmt::format("{} does not run{}: {}", plugin.id(),
                        goes_on ? ", though its `restart` policy goes on trying" : "",
                        cause->error.reason),
            cause->error.fix};
  }
  std::vector<std::string> awaited;
  for (const auto& [other, optional] : plugin.needs) {
    if (other->availability() != Availability::up && (!optional || !plugin.alternatives.empty())) {
      awaited.push_back(other->id());
    }
  }
  return {BH_ERROR_FAILED,
          awaited.empty()
              ? fmt::format("{} has not started, since what it needs keeps going down", plugin.id())
              : fmt::format("{} is waiting for {}", plugin.id(), join_names(awaited))};
}

Change& Changes::begin(ChangeKind kind, std::string id, Change::Done done) {
  Change& change = open_.emplace_back(kind, last_number_ + 1, std::move(id), std::move(done));
  ++last_number_;
  change.place_ = std::prev(open_.end());
  finished_.push_back(change);
  return change;
}

void Changes::wait_for(Change& change, PluginNode& plugin) {
  if (std::ranges::count(plugin.changes, &change) != 0) {
    return;
  }
  if (change.kind == ChangeKind::reload) {
    change.concerned_.try_emplace(plugin.id(), plugin.setback() == Setback::overdue);
  }
  plugin.changes.push_back(&change);
  hold_open(change);
  if (change.kind != ChangeKind::recovery && change.kind != ChangeKind::boot && plugin.setbacks) {
    plugin.setbacks->forget_interruptions();
  }
}

void Changes::follow_need(const PluginNode& provider, PluginNode& dependent) {
  for (Change* const change : provider.changes) {
    wait_for(*change, dependent);
  }
}

void Changes::follow_plan(PluginNode& plugin) {
  if (!plugin.changes.empty()) {
    return;
  }
  const auto latest = std::find_if(open_.rbegin(), open_.rend(),
                                   [](const Change& change) { return alters_graph(change.kind); });
  if (latest != open_.rend()) {
    wait_for(*latest, plugin);
  }
}

void Changes::came_to_rest(PluginNode& plugin, Progress progress) {
  while (!plugin.changes.empty()) {
    Change& change = *plugin.changes.back();
    if (change.done_ && !change.has_judged_subject_ && change.subject.id == plugin.id()) {
      change.subject = as_subject(plugin);
      change.result = judge(change.kind, plugin, progress);
      change.has_judged_subject_ = true;
    }
    plugin.changes.pop_back();
    release(change);
  }
}

void Changes::hold_open(Change& change) {
  ++change.awaited_;
  change.unlink();
}

// The boot is told first, so that a reload that ends with it finds a host that has booted.
void Changes::release(Change& change) {
  if (--change.awaited_ == 0) {
    change.kind == ChangeKind::boot ? finished_.push_front(change) : finished_.push_back(change);
  }
}

void Changes::finish(Change& change, const PluginNode& subject, Result<void> result) {
  change.subject = as_subject(subject);
  change.result = std::move(result);
  release(change);
}

// A crash loop that was there before a reload is no reason to take that back.
bool Changes::fall_back_for(const PluginNode& plugin) {
  const auto is_taken_back = [&](Change& change) {
    const auto found = change.concerned_.find(plugin.id());
    const bool concerns_it = change.kind == ChangeKind::boot ||
                             (found != change.concerned_.end() &&
                              (!found->second || plugin.availability() == Availability::absent));
    return concerns_it && change.fall_back && !change.has_fallen_back && change.fall_back(change);
  };
  return std::any_of(open_.rbegin(), open_.rend(), is_taken_back);
}

void Changes::give_up_waiting_for(PluginNode& plugin) {
  for (Change* const change : std::exchange(plugin.changes, {})) {
    release(*change);
  }
}

bool Changes::end_finished(bool is_stopping) {
  const bool any = !finished_.empty();
  while (!finished_.empty()) {
    Change& change = finished_.front();
    if (change.done_) {
      if (is_stopping && change.result && change.kind != ChangeKind::upgrade) {
        change.result = Error{BH_ERROR_STOPPED, "the host began to stop before the change was over",
                              "see the report"};
      }
      change.done_(change);
    }
    open_.erase(change.place_);
  }
  return any;
}

Change* Changes::boot() {
  return !open_.empty() && open_.front().kind == ChangeKind::boot ? &open_.front() : nullptr;
}

} // namespace bulkhead
