#include "session-cache/service/status.hpp"

#include <fmt/format.h>

#include "session-cache/files/ids.hpp"
#include "session-cache/service/record_methods.hpp"

namespace bulkhead::sessions {
namespace {

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

} // namespace

void Status::apply_update(InventoryUpdate update) {
  if (update.serial > serial_) {
    serial_ = update.serial;
    index_outdated_ = update.index_outdated;
    if (update.state.last_scan.single_file_changed && !state_.last_scan.single_file_changed) {
      context_.add_event("single_file_changed", single_file_warning());
      context_.log(BH_LOG_WARNING, single_file_warning());
    }
    if (update.state != state_) {
      state_ = std::move(update.state);
      update_report();
    }
  }
  if (update.many_changed || !update.changed.empty()) {
    Value ids;
    for (std::size_t index = 0; !update.many_changed && index < update.changed.size(); ++index) {
      ids.push(shown_id(update.changed[index]));
    }
    context_.publish("sessions.changed", bh::map({{"ids", std::move(ids)}}));
  }
}

void Status::set_shortage(std::optional<Error> cause) {
  if (cause || shortage_) {
    shortage_ = std::move(cause);
    update_report();
  }
}

void Status::announce(std::string_view task, const Progress& progress) const {
  const Value event =
      bh::map({{"task", task}, {"done", progress.done.load()}, {"total", progress.total.load()}});
  context_.publish("sessions.progress", event);
}

Value Status::details() const {
  Value problems = bh::list();
  for (const Problem& problem : state_.problems) {
    problems.push(bh::map(
        {{"file", problem.file}, {"kind", name_of(problem.validity)}, {"reason", problem.reason}}));
  }
  Value details = counts_value(state_.counts);
  details.add("sessions", state_.counts.sessions)
      .add("complete", state_.last_scan.complete)
      .add("layout", state_.last_scan.single_file ? "single_file" : "files")
      .add("problems", std::move(problems))
      .add("summary", summary());
  return details;
}

std::string Status::single_file_warning() const {
  return fmt::format(
      "{} has changed since it was unpacked, and its changes are not served. An older "
      "program may still write it. To serve it instead, move {} away; to keep what is "
      "served, move that file away",
      settings_.single_file, settings_.records);
}

std::string Status::summary() const {
  const Counts& counts = state_.counts;
  std::string text =
      fmt::format("{} loaded{}, {}", counted(counts.loaded, "record"),
                  state_.last_scan.complete ? "" : " so far", counted(counts.sessions, "session"));
  if (counts.orphans != 0) {
    text += ", " + counted(counts.orphans, "orphan");
  }
  // Not for an empty store, which may be unmounted, and which pruning would refuse.
  if (state_.last_scan.complete && counts.sessions != 0 && counts.orphans * 2 > counts.loaded &&
      !settings_.auto_prune) {
    text += " (`bulkhead sessions prune` moves them to a trash)";
  }
  return text;
}

std::optional<Error> Status::degradation() const {
  const Counts& counts = state_.counts;
  if (shortage_) {
    return Error{shortage_->status, "the records wait to be read: " + shortage_->reason,
                 "free some descriptors, or raise their limit; reading then goes on by itself",
                 true};
  }
  if (const auto& trouble = state_.last_scan.trouble) {
    return Error{
        trouble->validity == Validity::corrupt ? BH_ERROR_CORRUPT : BH_ERROR_IO,
        fmt::format("{} is {}: {}", trouble->file, name_of(trouble->validity), trouble->reason),
        "repair it, or move it away to go on without its records"};
  }
  if (counts.bad() != 0) {
    std::string reason = fmt::format("records left out: {} corrupt, {} unsupported, {} unreadable",
                                     counts.corrupt, counts.unsupported, counts.unreadable);
    const std::size_t named = std::min<std::size_t>(state_.problems.size(), 3);
    for (const Problem& problem : std::span(state_.problems).first(named)) {
      reason += fmt::format("; {}: {}", problem.file, problem.reason);
    }
    const bh_status status = counts.corrupt != 0      ? BH_ERROR_CORRUPT
                             : counts.unreadable != 0 ? BH_ERROR_IO
                                                      : BH_ERROR_UNSUPPORTED;
    return Error{
        status, reason,
        fmt::format(
            "repair them in {}, or {}",
            state_.last_scan.single_file ? settings_.single_file : settings_.records,
            counts.corrupt != 0
                ? "move the corrupt ones to the trash with `bulkhead sessions prune --damaged`"
                : "remove each with `bulkhead sessions delete ID`")};
  }
  if (!state_.store_trouble.empty()) {
    return Error{BH_ERROR_IO, "the session store is not fully readable: " + state_.store_trouble,
                 "make all of it readable; until then no record counts as an orphan"};
  }
  return std::nullopt;
}

void Status::update_report() const {
  context_.set_details(details());
  context_.set_degraded(degradation());
}

} // namespace bulkhead::sessions
