// A report with types: a class for each of its parts, and a function for each key. A mistyped name
// is then a compile error, where a mistyped key would read as null.
//
//   const bh::Value value = host.report();
//   for (const bh::PluginView plugin : bh::ReportView(value).plugins()) {
//     if (plugin.state() == bh::PluginState::failed) {
//       std::cerr << plugin.id() << ": " << plugin.cause().message() << '\n';
//     }
//   }
//
// A view borrows, as a View does. It takes any value, since a stored report may be of another
// release, or edited. What is missing reads as 0, as an empty text or list, or as a part that is
// false. An enum is empty for a name that these headers lack; the function `..._name` has the text.
// Each list is made anew by each call. docs/reference/report.md explains the keys.
//
// bulkhead.hpp does not include this header, since few plugins read reports.
#ifndef BULKHEAD_CPP_REPORT_VIEW_HPP
#define BULKHEAD_CPP_REPORT_VIEW_HPP

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "report_names.hpp"
#include "value.hpp"

namespace bh {

// What all the views have.
class ReportPart {
public:
  ReportPart() = default;
  explicit ReportPart(View map) : raw_(map) {}
  explicit ReportPart(const Value&& temporary) = delete; // it would be gone before it is read

  // False for a part that is null or missing.
  explicit operator bool() const noexcept { return !raw_.is_null(); }

  // For the keys that have no function, such as those of a later release.
  [[nodiscard]] View raw() const noexcept { return raw_; }

protected:
  static std::optional<std::int64_t> integer_in(View value) {
    return value.is(BH_INTEGER) ? std::optional(value.integer_or(0)) : std::nullopt;
  }
  static std::optional<double> double_in(View value) {
    return value.is(BH_INTEGER) || value.is(BH_DOUBLE) ? std::optional(value.double_or(0))
                                                       : std::nullopt;
  }
  static std::vector<std::string_view> texts_in(View list) {
    return each_in<std::string_view>(list, [](View item) { return item.string(); });
  }
  static std::vector<std::int64_t> integers_in(View list) {
    return each_in<std::int64_t>(list, [](View item) { return item.integer_or(0); });
  }
  template <class Part> static std::vector<Part> parts_in(View list) {
    return each_in<Part>(list, [](View item) { return Part(item); });
  }

private:
  template <class Item, class Read> static std::vector<Item> each_in(View list, Read read) {
    std::vector<Item> items;
    items.reserve(list.items().size());
    for (const View item : list.items()) {
      items.push_back(read(item));
    }
    return items;
  }

  View raw_;
};

// A `cause`, or one of the `config_warnings`, whose codes are not among CauseCode.
class CauseView : public ReportPart {
public:
  using ReportPart::ReportPart;

  [[nodiscard]] std::optional<CauseCode> code() const {
    return from_name<CauseCode>(raw()["code"].string());
  }
  [[nodiscard]] std::string_view code_name() const { return raw()["code"].string(); }
  [[nodiscard]] std::optional<CausePhase> phase() const {
    return from_name<CausePhase>(raw()["phase"].string());
  }
  [[nodiscard]] std::string_view message() const { return raw()["message"].string(); }
  [[nodiscard]] std::string_view fix() const { return raw()["fix"].string(); }
  [[nodiscard]] std::string_view status_name() const { return raw()["status"].string(); }
  [[nodiscard]] std::vector<std::string_view> backtrace() const {
    return texts_in(raw()["backtrace"]);
  }
};

// A plugin's `last_crash`.
class CrashView : public CauseView {
public:
  using CauseView::CauseView;

  [[nodiscard]] double at_ms() const { return raw()["at_ms"].double_or(0); }
};

// Code that was running when a host died.
class RunningCodeView : public ReportPart {
public:
  using ReportPart::ReportPart;

  [[nodiscard]] std::string_view plugin() const { return raw()["plugin"].string(); }
  // "callback" or "job".
  [[nodiscard]] std::string_view place() const { return raw()["in"].string(); }
};

// `death` and `previous_death`.
class DeathView : public ReportPart {
public:
  using ReportPart::ReportPart;

  // Empty unless the evidence points to one.
  [[nodiscard]] std::string_view plugin() const { return raw()["plugin"].string(); }
  [[nodiscard]] std::string_view message() const { return raw()["message"].string(); }
  [[nodiscard]] std::string_view fix() const { return raw()["fix"].string(); }
  [[nodiscard]] std::string_view signal_name() const { return raw()["signal"].string(); }
  [[nodiscard]] std::string_view last_words() const { return raw()["last_words"].string(); }
  [[nodiscard]] std::vector<RunningCodeView> running() const {
    return parts_in<RunningCodeView>(raw()["running"]);
  }
  [[nodiscard]] std::vector<std::string_view> backtrace() const {
    return texts_in(raw()["backtrace"]);
  }
};

// The run of a host that a report is about.
class InstanceView : public ReportPart {
public:
  using ReportPart::ReportPart;

  [[nodiscard]] std::int64_t pid() const { return raw()["pid"].integer_or(0); }
  [[nodiscard]] std::string_view started_at() const { return raw()["started_at"].string(); }
  [[nodiscard]] std::string_view stored_at() const { return raw()["stored_at"].string(); }
  [[nodiscard]] std::string_view version() const { return raw()["version"].string(); }
  // Only a stored report has one.
  [[nodiscard]] std::optional<double> age_ms() const { return double_in(raw()["age_ms"]); }
  [[nodiscard]] std::optional<HostPhase> phase() const {
    return from_name<HostPhase>(raw()["phase"].string());
  }
  [[nodiscard]] bool is_running() const { return raw()["running"].bool_or(false); }
};

// The report's `descriptors`.
class BudgetView : public ReportPart {
public:
  using ReportPart::ReportPart;

  [[nodiscard]] std::int64_t limit() const { return raw()["limit"].integer_or(0); }
  [[nodiscard]] std::optional<std::int64_t> ceiling() const { return integer_in(raw()["ceiling"]); }
  [[nodiscard]] std::int64_t already_open() const { return raw()["already_open"].integer_or(0); }
  [[nodiscard]] std::int64_t host_headroom() const { return raw()["host_headroom"].integer_or(0); }
  [[nodiscard]] std::int64_t runtime() const { return raw()["runtime"].integer_or(0); }
  [[nodiscard]] std::int64_t budget() const { return raw()["budget"].integer_or(0); }
  [[nodiscard]] std::int64_t helper_reserve() const {
    return raw()["helper_reserve"].integer_or(0);
  }
  [[nodiscard]] std::int64_t open() const { return raw()["open"].integer_or(0); }
  [[nodiscard]] std::int64_t unaccounted() const { return raw()["unaccounted"].integer_or(0); }
  [[nodiscard]] std::int64_t in_use() const { return raw()["in_use"].integer_or(0); }
  [[nodiscard]] std::int64_t peak() const { return raw()["peak"].integer_or(0); }
};

// A plugin's `fds`.
class QuotaView : public ReportPart {
public:
  using ReportPart::ReportPart;

  [[nodiscard]] std::int64_t reserve() const { return raw()["reserve"].integer_or(0); }
  [[nodiscard]] std::int64_t limit() const { return raw()["limit"].integer_or(0); }
  [[nodiscard]] std::int64_t in_use() const { return raw()["in_use"].integer_or(0); }
  [[nodiscard]] std::int64_t peak() const { return raw()["peak"].integer_or(0); }
  [[nodiscard]] std::int64_t denied() const { return raw()["denied"].integer_or(0); }
  [[nodiscard]] std::int64_t likely_raw() const { return raw()["likely_raw"].integer_or(0); }
};

// The calls of one method.
class MethodUsageView : public ReportPart {
public:
  using ReportPart::ReportPart;

  [[nodiscard]] std::string_view service() const { return raw()["service"].string(); }
  [[nodiscard]] std::string_view method() const { return raw()["method"].string(); }
  [[nodiscard]] std::int64_t calls() const { return raw()["calls"].integer_or(0); }
  [[nodiscard]] std::int64_t errors() const { return raw()["errors"].integer_or(0); }
  [[nodiscard]] double total_ms() const { return raw()["total_ms"].double_or(0); }
  // A count for each of the report's `latency_bounds_us`, and one for the rest.
  [[nodiscard]] std::vector<std::int64_t> latency() const { return integers_in(raw()["latency"]); }
};

// One of the `slowest_calls` or `failed_calls`, or a call that is under way.
class CallView : public ReportPart {
public:
  using ReportPart::ReportPart;

  [[nodiscard]] double at_ms() const { return raw()["at_ms"].double_or(0); }
  [[nodiscard]] std::string_view caller() const { return raw()["caller"].string(); }
  [[nodiscard]] std::string_view service() const { return raw()["service"].string(); }
  [[nodiscard]] std::string_view method() const { return raw()["method"].string(); }
  [[nodiscard]] double waited_ms() const { return raw()["waited_ms"].double_or(0); }
  [[nodiscard]] double ran_ms() const { return raw()["ran_ms"].double_or(0); }
  // The names of the files that it lent.
  [[nodiscard]] std::vector<std::string_view> files() const { return texts_in(raw()["files"]); }
  // Empty while it is under way.
  [[nodiscard]] std::string_view status_name() const { return raw()["status"].string(); }
  // Empty unless its provider crashed or hung in it.
  [[nodiscard]] std::string_view message() const { return raw()["message"].string(); }
};

// What an isolated plugin's process uses.
class HelperUsageView : public ReportPart {
public:
  using ReportPart::ReportPart;

  [[nodiscard]] double cpu_ms() const { return raw()["cpu_ms"].double_or(0); }
  [[nodiscard]] std::int64_t memory_bytes() const { return raw()["memory_bytes"].integer_or(0); }
};

// A plugin's `usage`, or the host's. A report of 1.0 has neither.
class UsageView : public ReportPart {
public:
  using ReportPart::ReportPart;

  [[nodiscard]] std::int64_t calls() const { return raw()["calls"].integer_or(0); }
  [[nodiscard]] std::int64_t errors() const { return raw()["errors"].integer_or(0); }
  [[nodiscard]] double loop_ms() const { return raw()["loop_ms"].double_or(0); }
  [[nodiscard]] double job_ms() const { return raw()["job_ms"].double_or(0); }
  [[nodiscard]] std::int64_t queued_calls() const { return raw()["queued"]["calls"].integer_or(0); }
  [[nodiscard]] std::int64_t queued_operations() const {
    return raw()["queued"]["operations"].integer_or(0);
  }
  [[nodiscard]] std::int64_t queued_jobs() const { return raw()["queued"]["jobs"].integer_or(0); }
  [[nodiscard]] HelperUsageView helper() const { return HelperUsageView(raw()["helper"]); }
  [[nodiscard]] std::vector<MethodUsageView> methods() const {
    return parts_in<MethodUsageView>(raw()["methods"]);
  }
  // The slowest first.
  [[nodiscard]] std::vector<CallView> slowest_calls() const {
    return parts_in<CallView>(raw()["slowest_calls"]);
  }
  // The latest first.
  [[nodiscard]] std::vector<CallView> failed_calls() const {
    return parts_in<CallView>(raw()["failed_calls"]);
  }

  // Calls have failed, and none has succeeded. One that its caller cancelled is neither.
  [[nodiscard]] bool has_only_failed() const {
    const View failed = raw()["failed_calls"];
    return calls() > 0 && errors() == calls() && (failed.is_null() || failed.size() != 0);
  }
};

// One process of a pool.
class PoolInstanceView : public ReportPart {
public:
  using ReportPart::ReportPart;

  [[nodiscard]] std::optional<std::int64_t> pid() const { return integer_in(raw()["pid"]); }
  // "starting", "idle", "busy", "stopping" or "spare".
  [[nodiscard]] std::string_view state_name() const { return raw()["state"].string(); }
  // Those that it has now.
  [[nodiscard]] std::int64_t calls() const { return raw()["calls"].integer_or(0); }
  [[nodiscard]] std::int64_t memory_bytes() const { return raw()["memory_bytes"].integer_or(0); }
};

// A plugin's `pool`.
class PoolView : public ReportPart {
public:
  using ReportPart::ReportPart;

  [[nodiscard]] std::int64_t size() const { return raw()["size"].integer_or(0); }
  [[nodiscard]] std::int64_t concurrency() const { return raw()["concurrency"].integer_or(0); }
  [[nodiscard]] bool is_forked() const { return raw()["forked"].bool_or(false); }
  [[nodiscard]] std::int64_t waiting_calls() const { return raw()["waiting_calls"].integer_or(0); }
  [[nodiscard]] std::int64_t started() const { return raw()["started"].integer_or(0); }
  [[nodiscard]] std::int64_t recycled() const { return raw()["recycled"].integer_or(0); }
  [[nodiscard]] std::int64_t ended_in_calls() const {
    return raw()["ended_in_calls"].integer_or(0);
  }
  [[nodiscard]] std::int64_t failed() const { return raw()["failed"].integer_or(0); }
  [[nodiscard]] std::vector<PoolInstanceView> instances() const {
    return parts_in<PoolInstanceView>(raw()["instances"]);
  }

  [[nodiscard]] std::int64_t count_instances(std::string_view state) const {
    std::int64_t count = 0;
    for (const View instance : raw()["instances"].items()) {
      count += PoolInstanceView(instance).state_name() == state ? 1 : 0;
    }
    return count;
  }
};

// The file that a plugin was loaded from.
class LibraryIdentityView : public ReportPart {
public:
  using ReportPart::ReportPart;

  [[nodiscard]] std::int64_t bytes() const { return raw()["bytes"].integer_or(0); }
  [[nodiscard]] std::string_view modified_at() const { return raw()["modified_at"].string(); }
  [[nodiscard]] std::int64_t modified_ns() const { return raw()["modified_ns"].integer_or(0); }
  [[nodiscard]] std::string_view inode() const { return raw()["inode"].string(); }
};

// Something that a sandbox has refused.
class DenialView : public ReportPart {
public:
  using ReportPart::ReportPart;

  [[nodiscard]] std::string_view what() const { return raw()["what"].string(); }
  [[nodiscard]] std::string_view grant() const { return raw()["grant"].string(); }
  [[nodiscard]] std::int64_t count() const { return raw()["count"].integer_or(0); }
};

// A plugin's `sandbox`.
class SandboxView : public ReportPart {
public:
  using ReportPart::ReportPart;

  // Maps, with the keys of docs/guides/sandbox.md.
  [[nodiscard]] View grants() const { return raw()["grants"]; }
  [[nodiscard]] View lacking() const { return raw()["lacking"]; }
  [[nodiscard]] View enforced() const { return raw()["enforced"]; }
  [[nodiscard]] View implied() const { return raw()["implied"]; }
  [[nodiscard]] std::vector<DenialView> denials() const {
    return parts_in<DenialView>(raw()["denials"]);
  }
  [[nodiscard]] std::int64_t unlisted_denials() const {
    return raw()["unlisted_denials"].integer_or(0);
  }
};

// One of the report's `plugins`.
class PluginView : public ReportPart {
public:
  using ReportPart::ReportPart;

  [[nodiscard]] std::string_view id() const { return raw()["id"].string(); }
  [[nodiscard]] std::string_view library() const { return raw()["library"].string(); }
  [[nodiscard]] std::string_view version() const { return raw()["version"].string(); }
  [[nodiscard]] bool is_required() const { return raw()["required"].bool_or(false); }
  [[nodiscard]] std::optional<PluginState> state() const {
    return from_name<PluginState>(raw()["state"].string());
  }
  [[nodiscard]] std::string_view state_name() const { return raw()["state"].string(); }
  [[nodiscard]] CauseView cause() const { return CauseView(raw()["cause"]); }
  [[nodiscard]] CrashView last_crash() const { return CrashView(raw()["last_crash"]); }
  [[nodiscard]] PoolView pool() const { return PoolView(raw()["pool"]); }
  [[nodiscard]] std::string_view isolated_because() const {
    return raw()["isolated_because"].string();
  }
  [[nodiscard]] std::optional<std::int64_t> pid() const { return integer_in(raw()["pid"]); }
  [[nodiscard]] SandboxView sandbox() const { return SandboxView(raw()["sandbox"]); }
  [[nodiscard]] std::vector<std::string_view> needs() const { return texts_in(raw()["needs"]); }
  [[nodiscard]] std::vector<std::string_view> optional_needs() const {
    return texts_in(raw()["optional_needs"]);
  }
  [[nodiscard]] std::vector<std::string_view> waiting_for() const {
    return texts_in(raw()["waiting_for"]);
  }
  [[nodiscard]] std::vector<std::string_view> root_causes() const {
    return texts_in(raw()["root_causes"]);
  }
  [[nodiscard]] std::optional<double> start_at_ms() const {
    return double_in(raw()["start_at_ms"]);
  }
  [[nodiscard]] std::optional<double> start_ms() const { return double_in(raw()["start_ms"]); }
  [[nodiscard]] std::int64_t restarts() const { return raw()["restarts"].integer_or(0); }
  [[nodiscard]] QuotaView fds() const { return QuotaView(raw()["fds"]); }
  [[nodiscard]] UsageView usage() const { return UsageView(raw()["usage"]); }
  [[nodiscard]] LibraryIdentityView library_identity() const {
    return LibraryIdentityView(raw()["library_identity"]);
  }
  [[nodiscard]] std::string_view config_digest() const { return raw()["config_digest"].string(); }
  [[nodiscard]] View manifest() const { return raw()["manifest"]; }
  [[nodiscard]] View settings() const { return raw()["settings"]; }
  [[nodiscard]] View details() const { return raw()["details"]; }

  [[nodiscard]] bool is_isolated() const { return raw()["isolation"].string() == "process"; }
  [[nodiscard]] bool runs() const {
    return state() == PluginState::active || state() == PluginState::degraded;
  }
};

// One of the report's `events`. Plugins add codes of their own, so those have no enum.
class EventView : public ReportPart {
public:
  using ReportPart::ReportPart;

  [[nodiscard]] double at_ms() const { return raw()["at_ms"].double_or(0); }
  [[nodiscard]] std::string_view code() const { return raw()["code"].string(); }
  // Empty if it is about none.
  [[nodiscard]] std::string_view plugin() const { return raw()["plugin"].string(); }
  [[nodiscard]] std::string_view message() const { return raw()["message"].string(); }

  // Otherwise it is the runtime that says it.
  [[nodiscard]] bool is_said_by_plugin() const { return raw()["author"].string() == "plugin"; }
};

// A whole report.
class ReportView : public ReportPart {
public:
  using ReportPart::ReportPart;

  [[nodiscard]] std::optional<HostOutcome> outcome() const {
    return from_name<HostOutcome>(raw()["outcome"].string());
  }
  [[nodiscard]] std::string_view outcome_name() const { return raw()["outcome"].string(); }
  // Why the config was refused.
  [[nodiscard]] CauseView cause() const { return CauseView(raw()["cause"]); }
  [[nodiscard]] std::vector<CauseView> config_warnings() const {
    return parts_in<CauseView>(raw()["config_warnings"]);
  }
  [[nodiscard]] DeathView death() const { return DeathView(raw()["death"]); }
  [[nodiscard]] DeathView previous_death() const { return DeathView(raw()["previous_death"]); }
  [[nodiscard]] InstanceView instance() const { return InstanceView(raw()["instance"]); }
  [[nodiscard]] double boot_ms() const { return raw()["boot_ms"].double_or(0); }
  [[nodiscard]] std::vector<std::string_view> start_order() const {
    return texts_in(raw()["start_order"]);
  }
  [[nodiscard]] std::vector<std::string_view> critical_chain() const {
    return texts_in(raw()["critical_chain"]);
  }
  [[nodiscard]] BudgetView descriptors() const { return BudgetView(raw()["descriptors"]); }
  [[nodiscard]] std::vector<PluginView> plugins() const {
    return parts_in<PluginView>(raw()["plugins"]);
  }
  [[nodiscard]] std::vector<EventView> events() const {
    return parts_in<EventView>(raw()["events"]);
  }
  [[nodiscard]] std::int64_t events_dropped() const {
    return raw()["events_dropped"].integer_or(0);
  }
  [[nodiscard]] UsageView host_usage() const { return UsageView(raw()["host_usage"]); }
  [[nodiscard]] std::vector<std::int64_t> latency_bounds_us() const {
    return integers_in(raw()["latency_bounds_us"]);
  }
  [[nodiscard]] bool is_shortened() const { return raw()["shortened"].bool_or(false); }
  [[nodiscard]] std::int64_t plugins_left_out() const {
    return raw()["plugins_left_out"].integer_or(0);
  }
  // Among the stored reports of a home.
  [[nodiscard]] bool is_last_good() const { return raw()["last_good"].bool_or(false); }

  // False if there is none with that id.
  [[nodiscard]] PluginView plugin(std::string_view id) const {
    for (const View entry : raw()["plugins"].items()) {
      if (PluginView(entry).id() == id) {
        return PluginView(entry);
      }
    }
    return {};
  }
};

} // namespace bh

#endif
