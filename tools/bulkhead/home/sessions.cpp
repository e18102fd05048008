// `sessions list`, `get`, `delete`, `prune` and `restore`
#include <bulkhead/cpp/report_view.hpp>
#include <fmt/format.h>

#include "frame/command.hpp"
#include "frame/home.hpp"
#include "frame/output.hpp"
#include "frame/signals.hpp"
#include "progress_line.hpp"
#include "session_table.hpp"
#include "system/home_owner.hpp"

namespace bulkhead::cli {
namespace {

// A runtime with the session cache alone.
class SessionsHost {
public:
  SessionsHost(const Arguments& arguments, bh_phase until)
      : owner_(arguments.get("--home")),
        host_(host_options(arguments.get("--home"), BH_HOST_NO_STORED_REPORT, BH_LOG_ERROR)),
        signals_(host_), progress_(host_.context()) {
    require_home(host_);
    const bh::Value entry = bh::map({{"id", "sessions"},
                                     {"use", "session-cache"},
                                     {"required", true},
                                     {"config", bh::map({{"watch", false}})}});
    host_.configure(bh::map({{"plugins", bh::list({entry})}}));
    if (host_.boot(until) == BH_OUTCOME_FAILED) {
      throw bh::Exception(degradation().value_or(bh::Error{BH_ERROR_FAILED, host_.report_text()}));
    }
    const bh::Value report = host_.report();
    for (const bh::EventView event : bh::ReportView(report).events()) {
      if (event.code() == "single_file_changed") {
        print_error({BH_ERROR_CONFLICT, "warning: " + std::string(event.message())});
      }
    }
  }

  bh::Value call(const std::string& method, bh::View arguments) {
    bh::Result<bh::Value> reply =
        signals_.stopped() ? Error{} : host_.call("sessions", method, arguments);
    progress_.clear();
    if (!reply && signals_.stopped()) {
      throw bh::Exception(BH_ERROR_CANCELLED, "interrupted");
    }
    return *std::move(reply);
  }

  // Why the plugin is degraded, if it is.
  [[nodiscard]] std::optional<bh::Error> degradation() const {
    const bh::Value report = host_.report();
    const bh::CauseView cause = bh::ReportView(report).plugin("sessions").cause();
    if (!cause) {
      return std::nullopt;
    }
    return Error{BH_ERROR_FAILED, std::string(cause.message()), std::string(cause.fix())};
  }

  [[nodiscard]] bh::Context context() const { return host_.context(); }

private:
  using Error = bh::Error;

  os::ActingAsOwner owner_;
  bh::Host host_;
  Signals signals_;
  ProgressLine progress_;
};

// Page by page: a million rows do not fit in one value.
int list_sessions(const Arguments& arguments) {
  SessionsHost host(arguments, BH_PHASE_SETTLED);
  const bool json = arguments.has("--json");
  bh::Value request = bh::map({{"all", arguments.has("--all")}, {"limit", 1000}});
  bh::Value page = host.call("list", request);
  const bh::Value counts = page["counts"];
  const bool complete = page["complete"].bool_or(false);

  std::string text =
      json ? fmt::format("{{\n  \"complete\": {},\n  \"counts\": {},\n  \"sessions\": [", complete,
                         host.context().to_json(counts))
           : "";
  SessionTable table(page["sessions"]);
  std::size_t rows = 0;
  for (;;) {
    for (const bh::View row : page["sessions"].items()) {
      text += json ? (rows == 0 ? "\n    " : ",\n    ") +
                         host.context().to_json(row, BH_JSON_ESCAPE_STRAY_BYTES)
                   : (rows == 0 ? table.heading() : "") + table.line(row);
      ++rows;
    }
    print(std::exchange(text, {}));
    if (page["next"].is_null()) {
      break;
    }
    page = host.call("list", request.set("cursor", page["next"]));
  }
  if (json) {
    print(rows == 0 ? "]\n}\n" : "\n  ]\n}\n");
  } else if (const auto orphans = counts["orphans"].integer_or(0);
             orphans != 0 && !arguments.has("--all")) {
    fmt::print(stderr, "{} listed; --all adds {} with no session in the store\n", rows, orphans);
  } else if (rows == 0 && complete) {
    fmt::print(stderr, "no sessions\n");
  }
  if (const auto degradation = host.degradation()) {
    print_error(*degradation);
  }
  return complete ? exit_done : exit_failed;
}

int get_session(const Arguments& arguments) {
  SessionsHost host(arguments, BH_PHASE_BOOTED);
  print_json(host.call("get", bh::map({{"id", arguments.get("ID")}})));
  return exit_done;
}

// After the load, so that the index is written again, without the record's title.
int delete_session(const Arguments& arguments) {
  SessionsHost host(arguments, BH_PHASE_SETTLED);
  const std::string id = arguments.get("ID");
  host.call("delete", bh::map({{"id", id}}));
  if (arguments.has("--json")) {
    print_json(bh::map({{"deleted", id}}));
  } else {
    print(fmt::format("deleted the record of {}\n", printable_line(id)));
  }
  return exit_done;
}

int prune_sessions(const Arguments& arguments) {
  SessionsHost host(arguments, BH_PHASE_SETTLED);
  const bool dry_run = arguments.has("--dry-run");
  const bool damaged = arguments.has("--damaged");
  const bh::Value reply = host.call(
      "prune",
      bh::map({{"dry_run", dry_run}, {"force", arguments.has("--force")}, {"damaged", damaged}}));
  if (arguments.has("--json")) {
    print_json(reply);
    return exit_done;
  }
  const std::int64_t pruned = reply["pruned"].integer_or(0);
  print(pruned == 0 ? "nothing to prune\n"
                    : fmt::format("{} {} {}{} to {}\n", dry_run ? "would move" : "moved", pruned,
                                  damaged ? "damaged record" : "orphan", pruned == 1 ? "" : "s",
                                  printable_line(reply["trash"].string())));
  if (const std::int64_t spared = reply["spared"].integer_or(0); spared != 0) {
    print(fmt::format("spared {} {}\n", spared,
                      damaged ? "that changed meanwhile" : "modified in the last day"));
  }
  if (pruned != 0 && !dry_run) {
    print("`bulkhead sessions restore` undoes this\n");
  }
  return exit_done;
}

int restore_sessions(const Arguments& arguments) {
  SessionsHost host(arguments, BH_PHASE_BOOTED);
  bh::Value ids;
  for (const std::string& id : arguments.all("ID")) {
    ids.push(id);
  }
  const bh::Value reply = host.call("restore", ids.is_null() ? bh::map() : bh::map({{"ids", ids}}));
  if (arguments.has("--json")) {
    print_json(reply);
    return exit_done;
  }
  const std::int64_t restored = reply["restored"].integer_or(0);
  print(fmt::format("restored {} record{}\n", restored, restored == 1 ? "" : "s"));
  if (const std::int64_t skipped = reply["skipped"].integer_or(0); skipped != 0) {
    print(fmt::format("left {} in the trash, where a newer record has the id\n", skipped));
  }
  return exit_done;
}

} // namespace

Commands session_commands() {
  const Parameter id{"ID", Parameter::required, "The session's id"};
  return {
      {"sessions", "Read and tidy the session cache", {}, {}},
      {"sessions list",
       "List the sessions, newest first",
       {{"--all", Parameter::flag, "Include orphans: records whose session is gone"},
        home_option(),
        json_option()},
       list_sessions},
      {"sessions get", "Print a session's record", {id, home_option(), json_option()}, get_session},
      {"sessions delete",
       "Remove a session's record for good",
       {id, home_option(), json_option()},
       delete_session},
      {"sessions prune",
       "Move orphans that are over a day old to the trash",
       {{"--dry-run", Parameter::flag, "Only say what would be moved"},
        {"--damaged", Parameter::flag, "Move the corrupt records instead, whatever their age"},
        {"--force", Parameter::flag, "Prune even if the session store is empty"},
        home_option(),
        json_option()},
       prune_sessions},
      {"sessions restore",
       "Bring records back from the trash",
       {{"ID", Parameter::many, "The sessions; all if none is given"},
        home_option(),
        json_option()},
       restore_sessions},
  };
}

} // namespace bulkhead::cli
