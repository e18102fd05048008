#include "report/building/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <fmt/ranges.h>
#include <unordered_map>

#include "base/sha256.hpp"
#include "base/status.hpp"
#include "config/keys.hpp"
#include "report/building/sandbox.hpp"
#include "report/building/shorten.hpp"
#include "report/building/usage.hpp"
#include "text/quantities.hpp"
#include "value/json.hpp"

namespace bulkhead {
namespace {

// Past this, the lists of a large broken graph would grow with its square.
constexpr std::size_t most_root_causes = 16;

double milliseconds_between(std::uint64_t from_ns, std::uint64_t to_ns) {
  return to_ns > from_ns ? std::round(static_cast<double>(to_ns - from_ns) / 1e3) / 1e3 : 0;
}

Value ids_of(const std::vector<const PluginNode*>& plugins) {
  Value ids = bh::list();
  for (const PluginNode* plugin : plugins) {
    ids.push(plugin->id());
  }
  return ids;
}

Value describe_problem(const Log& log, std::string_view code, CausePhase phase,
                       const Error& given) {
  const Error error = log.redact(given);
  return bh::map({{"code", code},
                  {"message", error.reason},
                  {"fix", error.fix},
                  {"phase", name_of(phase)},
                  {"status", status_name(error.status)}});
}

Value describe_library(const std::optional<bh_file_info>& file) {
  return file ? bh::map({{"bytes", file->bytes},
                         {"modified_at", utc_text(file->modified_ns / 1'000'000)},
                         {"modified_ns", file->modified_ns},
                         {"inode", std::to_string(file->inode)}})
              : Value();
}

// The config itself may hold secrets.
std::string digest_of(View config) {
  if (config.size() == 0) {
    return "";
  }
  const Digest digest = sha256(write_json(config));
  return fmt::format("{:02x}", fmt::join(digest.begin(), digest.begin() + 6, ""));
}

// The keys of its entry that differ from their defaults, and that no other field has.
Value describe_settings(const Plugin& plugin) {
  static const Value defaults = entry_keys().write({});
  Value settings = bh::map();
  const Value all = entry_keys().write({plugin.id(), plugin.settings(), plugin.policy});
  for (const auto& [key, value] : all.members()) {
    const std::string_view name = View(key).string();
    if (name != "id" && name != "use" && name != "config" && defaults[name] != View(value)) {
      settings.add(name, View(value));
    }
  }
  return settings;
}

Value describe_latency_bounds() {
  Value bounds = bh::list();
  for (const std::uint64_t bound : latency_bounds_us) {
    bounds.push(bound);
  }
  return bounds;
}

class ReportBuilder {
public:
  explicit ReportBuilder(const ReportSources& sources) : sources_(sources) {
    for (const PluginNode* plugin : sources.supervisor.start_order()) {
      trace_roots(*plugin);
    }
  }

  Value build() {
    Value plugins = bh::list();
    for (const PluginNode* plugin : sources_.supervisor.plugins()) {
      plugins.push(describe(*plugin));
    }
    const std::vector<PluginNode*>& order = sources_.supervisor.start_order();
    const std::uint64_t booted =
        sources_.status.booted_ns != 0 ? sources_.status.booted_ns : sources_.shared.loop.now_ns();
    Value report = bh::map({
        {"schema", 1},
        {"outcome", name_of(static_cast<bh::HostOutcome>(sources_.status.outcome.load()))},
        {"cause", describe(sources_.status.cause)},
        {"config_warnings", describe_warnings()},
        {"instance", describe_instance()},
        {"boot_ms", milliseconds_between(sources_.status.began_ns, booted)},
        {"start_order", ids_of({order.begin(), order.end()})},
        {"critical_chain", critical_chain()},
        {"descriptors", describe_descriptors()},
        {"plugins", nullptr},
        {"events", build_events(sources_)},
        {"events_dropped", sources_.shared.journal.dropped()},
        {"death", nullptr},
        {"previous_death", sources_.shared.log.redact_value(sources_.status.previous_death)},
        {"latency_bounds_us", describe_latency_bounds()},
        {"host_usage", describe_usage(sources_, sources_.host, std::nullopt)},
        {"shortened", false},
        {"plugins_left_out", 0},
    });
    report.set("plugins", std::move(plugins)); // a list in braces would copy them
    return report;
  }

private:
  [[nodiscard]] std::vector<const PluginNode*> awaited(const PluginNode& plugin) const {
    std::vector<const PluginNode*> found;
    const bool stopping = sources_.status.phase >= BH_PHASE_STOPPING;
    for (const auto& [other, optional] : plugin.needs) {
      const bool holds_up = other->availability() >= Availability::overdue
                                ? !optional
                                : other->availability() == Availability::pending && !stopping;
      if (holds_up && plugin.state() == ReportedState::waiting) {
        found.push_back(other);
      }
    }
    const auto is_absent = [](const PluginNode* other) {
      return other->availability() >= Availability::overdue;
    };
    for (const std::vector<PluginNode*>& providers : plugin.alternatives) {
      if (plugin.state() == ReportedState::waiting && std::ranges::all_of(providers, is_absent)) {
        found.insert(found.end(), providers.begin(), providers.end());
      }
    }
    return found;
  }

  void trace_roots(const PluginNode& plugin) {
    for (const PluginNode* other : awaited(plugin)) {
      std::vector<const PluginNode*>& roots = roots_[&plugin];
      const auto deeper = roots_.find(other);
      for (const PluginNode* root : deeper != roots_.end() ? deeper->second : std::vector{other}) {
        if (roots.size() < most_root_causes && std::ranges::find(roots, root) == roots.end()) {
          roots.push_back(root);
        }
      }
    }
  }

  [[nodiscard]] Value describe(const std::optional<Cause>& cause) const {
    return cause ? describe_cause(sources_.shared.log, *cause) : Value();
  }

  [[nodiscard]] Value describe(const Rare<Crash>& crash) const {
    return crash ? describe_cause(sources_.shared.log, crash->cause)
                       .add("at_ms", milliseconds_between(sources_.status.began_ns, crash->at_ns))
                 : Value();
  }

  [[nodiscard]] Value describe_warnings() const {
    Value warnings = bh::list();
    for (auto [code, error] : sources_.status.config_warnings) {
      error.fix = error.fix.empty() ? "correct it" : error.fix;
      warnings.push(describe_problem(sources_.shared.log, code, CausePhase::config, error));
    }
    return warnings;
  }

  Value describe(const PluginNode& plugin) {
    const Quota& quota = plugin.quota;
    const std::optional<HelperUsage> helper = helper_usage_of(plugin);
    const PluginSettings& settings = plugin.settings();
    const bool timed = plugin.start_began_ns != 0 && plugin.start_ended_ns != 0;
    const std::uint32_t process = plugin.remote() != nullptr ? plugin.remote()->process_id() : 0;
    return bh::map({
        {"id", plugin.id()},
        {"required", plugin.required || plugin.policy.required},
        {"version", plugin.manifest() != nullptr ? Value(plugin.manifest()->version) : Value()},
        {"library", settings.path.empty() ? settings.use : settings.path},
        {"manifest", plugin.manifest() != nullptr ? outline_manifest(*plugin.manifest()) : Value()},
        {"isolation", plugin.placement.is_in_helper() ? "process" : "none"},
        {"isolated_because", plugin.placement.where == Placement::Where::moved
                                 ? Value("it " + plugin.placement.harm)
                                 : Value()},
        {"pid", process != 0 ? Value(process) : Value()},
        {"sandbox", describe_sandbox(plugin)},
        {"state", name_of(plugin.state())},
        {"needs", needs_of(plugin, false)},
        {"optional_needs", needs_of(plugin, true)},
        {"waiting_for", ids_of(awaited(plugin))},
        {"root_causes", ids_of(roots_[&plugin])},
        {"cause", describe(cause_with_fix(sources_, plugin))},
        {"last_crash", describe(plugin.last_crash)},
        {"start_at_ms",
         timed ? milliseconds_between(sources_.status.began_ns, plugin.start_began_ns) : Value()},
        {"start_ms",
         timed ? milliseconds_between(plugin.start_began_ns, plugin.start_ended_ns) : Value()},
        {"restarts", plugin.restarts()},
        {"fds",
         bh::map({{"reserve", plugin.wanted_reserve()},
                  {"limit", plugin.wanted_limit()},
                  {"in_use", helper ? helper->descriptors : quota.in_use()},
                  {"peak", std::max(quota.peak(), plugin.usage.helper_peak_descriptors)},
                  {"denied", std::min<std::uint64_t>(
                                 quota.denied + plugin.usage.helper_denied_descriptors, INT64_MAX)},
                  {"likely_raw", sources_.shared.audit.likely_opened_by(plugin)}})},
        {"usage", describe_usage(sources_, plugin, helper)},
        {"pool", describe_pool(plugin)},
        {"library_identity", describe_library(plugin.library_file)},
        {"config_digest", digest_of(settings.config)},
        {"settings", describe_settings(plugin)},
        {"details", sources_.shared.log.redact_value(plugin.self_report.details, plugin.id())},
    });
  }

  static Value needs_of(const PluginNode& plugin, bool only_optional) {
    Value ids = bh::list();
    for (const PluginNode::Dependency& need : plugin.needs) {
      if (need.optional || !only_optional) {
        ids.push(need.other->id());
      }
    }
    return ids;
  }

  // From the plugin that finished starting last, back through whatever it waited for longest.
  [[nodiscard]] Value critical_chain() const {
    std::vector<const PluginNode*> chain;
    const PluginNode* last = nullptr;
    const auto consider = [&](const PluginNode* plugin) {
      const bool in_boot =
          plugin->start_began_ns != 0 && plugin->start_ended_ns != 0 &&
          (sources_.status.booted_ns == 0 || plugin->start_ended_ns <= sources_.status.booted_ns);
      if (in_boot && (last == nullptr || plugin->start_ended_ns >= last->start_ended_ns)) {
        last = plugin;
      }
    };
    std::ranges::for_each(sources_.supervisor.start_order(), consider);
    while (last != nullptr) {
      chain.push_back(std::exchange(last, nullptr));
      std::ranges::for_each(chain.back()->needs, consider, &PluginNode::Dependency::other);
    }
    std::ranges::reverse(chain);
    return ids_of(chain);
  }

  [[nodiscard]] Value describe_instance() const {
    return bh::map({{"pid", os::process_id()},
                    {"started_at", utc_text(sources_.status.created_at_ms)},
                    {"stored_at", utc_now_text()},
                    {"version", BULKHEAD_VERSION},
                    {"phase", name_of(static_cast<bh::HostPhase>(sources_.status.phase.load()))},
                    {"running", sources_.status.phase != BH_PHASE_STOPPED}});
  }

  [[nodiscard]] Value describe_descriptors() const {
    const Ledger& ledger = sources_.shared.budget.ledger;
    const BudgetTerms& terms = sources_.shared.budget.terms;
    return bh::map({{"limit", terms.limit},
                    {"ceiling", terms.ceiling != 0 ? Value(terms.ceiling) : Value()},
                    {"already_open", terms.already_open},
                    {"host_headroom", terms.headroom},
                    {"runtime", terms.runtime},
                    {"budget", terms.budget() - std::min(terms.budget(), ledger.unaccounted())},
                    {"helper_reserve", sources_.supervisor.helper_quota().reserve()},
                    {"open", sources_.shared.audit.open()},
                    {"unaccounted", sources_.shared.audit.unaccounted()},
                    {"in_use", ledger.in_use()},
                    {"peak", ledger.peak()}});
  }

  const ReportSources& sources_;
  std::unordered_map<const PluginNode*, std::vector<const PluginNode*>> roots_;
};

// Without `explain`, the files that its own system calls were refused are not among the denials.
bool may_lack_unnamed_file(const PluginNode& plugin, const Cause& cause) {
  constexpr std::array codes{CauseCode::load_failed,  CauseCode::create_failed,
                             CauseCode::start_failed, CauseCode::gave_up,
                             CauseCode::crashed,      CauseCode::exited};
  return plugin.settings().sandbox && !plugin.settings().sandbox->explain &&
         std::ranges::count(codes, cause.code) != 0 &&
         std::ranges::none_of(
             std::array{"`sandbox`", "`sha256`", "`bulkhead credentials"},
             [&](const char* known) { return cause.error.fix.find(known) != std::string::npos; });
}

} // namespace

std::optional<Cause> cause_with_fix(const ReportSources& sources, const PluginNode& plugin) {
  std::optional<Cause> cause = plugin.explain();
  if (!cause) {
    return cause;
  }
  if (cause->code == CauseCode::reduced_function) {
    cause->error = sources.shared.log.redact(cause->error, plugin.id());
  }
  std::string& fix = cause->error.fix;
  if (plugin.settings().held_back) {
    fix += sources.status.has_control ? "; then run `bulkhead ctl reload`" : "";
    return cause;
  }
  const std::string at = !plugin.policy.place.empty() ? " at " + plugin.policy.place
                         : plugin.policy.discovered   ? " for the id " + plugin.id()
                                                      : "";
  if (fix.empty()) {
    fix = fmt::format("check the `config` of {}{}", plugin.id(), plugin.required ? at : "");
    if (plugin.settings().program) {
      fix =
          fmt::format("check the `run` and `env` of {}{}", plugin.id(), plugin.required ? at : "");
    } else if (plugin.settings().is_python() && cause->phase == CausePhase::load) {
      fix =
          plugin.settings().python.empty()
              ? "install what it imports, or name its interpreter with `python` or BULKHEAD_PYTHON"
              : "install what it imports for " + plugin.settings().python;
    }
  }
  if (may_lack_unnamed_file(plugin, *cause)) {
    fix += ", or put `explain: true` in its `sandbox` to see which files it was refused";
  }
  if (plugin.state() == ReportedState::failed && !plugin.required) {
    fix += ", or set `disabled: true`" + at;
  }
  // A restart changes nothing for a plugin that the plan leaves out, or whose job is stuck.
  if (plugin.state() == ReportedState::failed && sources.status.has_control &&
      cause->code != CauseCode::stuck) {
    fix += cause->phase == CausePhase::plan
               ? "; then run `bulkhead ctl reload`"
               : fmt::format("; then run `bulkhead ctl restart {}`, or `bulkhead ctl reload` if "
                             "you changed the config",
                             plugin.id());
  }
  return cause;
}

Value describe_cause(const Log& log, const Cause& cause) {
  Value described = describe_problem(log, name_of(cause.code), cause.phase, cause.error);
  if (!cause.backtrace.empty()) {
    Value frames = bh::list();
    for (const std::string& frame : cause.backtrace) {
      frames.push(log.redact(frame));
    }
    described.add("backtrace", std::move(frames));
  }
  return described;
}

Value describe_event(const ReportSources& sources, const Journal::Event& event) {
  return bh::map({{"at_ms", milliseconds_between(sources.status.began_ns, event.at_ns)},
                  {"code", event.code},
                  {"plugin", event.plugin.empty() ? Value() : Value(event.plugin)},
                  {"author", event.author == Journal::Author::plugin ? "plugin" : "runtime"},
                  {"message", sources.shared.log.redact(event.message, event.words_of())}});
}

Value build_events(const ReportSources& sources) {
  Value events = bh::list();
  for (const Journal::Event& event : sources.shared.journal.events()) {
    events.push(describe_event(sources, event));
  }
  return events;
}

Value build_report(const ReportSources& sources) {
  return fit_as_value(ReportBuilder(sources).build());
}

} // namespace bulkhead
