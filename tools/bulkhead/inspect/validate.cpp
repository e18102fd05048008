// `validate`
#include <bulkhead/config.h>
#include <bulkhead/cpp/report_view.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <vector>

#include "failure_impact.hpp"
#include "frame/config_options.hpp"
#include "frame/output.hpp"
#include "grant_text.hpp"
#include "text/paths.hpp"

namespace bulkhead::cli {
namespace {

std::string listed(const std::vector<std::string_view>& ids) {
  std::string text;
  for (const std::string_view id : ids) {
    text.append(text.empty() ? "" : ", ").append(id);
  }
  return text;
}

std::string plan_remarks(bh::PluginView plugin) {
  const auto state = plugin.state();
  std::vector<std::string_view> remarks{state == bh::PluginState::disabled ? "disabled"
                                        : state == bh::PluginState::failed ? "cannot start"
                                        : plugin.is_required()             ? "required"
                                                                           : "optional"};
  if (plugin.is_isolated()) {
    remarks.emplace_back(plugin.sandbox() ? "sandboxed" : "isolated");
  }
  const bh::View instances = plugin.settings()["instances"];
  const std::string pool = instances.is(BH_INTEGER)
                               ? fmt::format("{} instances", instances.integer_or(0))
                               : "an instance for each core";
  if (instances.is(BH_INTEGER) || instances.string() == "cores") {
    remarks.emplace_back(pool);
  }
  if (plugin.settings()["start"].string() == "on-demand") {
    remarks.emplace_back("on demand");
  }
  const std::string needs = listed(plugin.needs());
  return listed(remarks) + (needs.empty() ? "" : ", after " + needs);
}

void print_plan(bh::ReportView report) {
  std::map<std::string_view, bh::PluginView> plugins;
  std::size_t width = 6;
  for (const bh::PluginView plugin : report.plugins()) {
    plugins[plugin.id()] = plugin;
    width = std::max(width, plugin.id().size());
  }
  print(fmt::format("order  {:{}}  reserve  limit\n", "plugin", width));
  int place = 0;
  std::int64_t reserved = 0;
  for (const std::string_view id : report.start_order()) {
    const bh::PluginView plugin = plugins.at(id);
    const bool starts =
        plugin.state() != bh::PluginState::disabled && plugin.state() != bh::PluginState::failed;
    const std::int64_t reserve = plugin.fds().reserve();
    reserved += starts && !plugin.is_isolated() ? reserve : 0;
    print(fmt::format("{:>5}  {:{}}  {:7}  {:5}  {}\n", starts ? std::to_string(++place) : "-", id,
                      width, reserve, plugin.fds().limit(), plan_remarks(plugin)));
  }
  const bh::BudgetView terms = report.descriptors();
  reserved += terms.helper_reserve();
  const std::int64_t ceiling = terms.ceiling().value_or(0);
  const bool capped = ceiling != 0 && ceiling < terms.limit() - terms.already_open();
  print(fmt::format(
      "\nbudget: {} descriptors ({} - {} for the host - {} for the runtime)\n"
      "reserved: {}; common pool: {}\n",
      terms.budget(),
      capped ? fmt::format("a ceiling of {}", ceiling)
             : fmt::format("a limit of {} - {} already open", terms.limit(), terms.already_open()),
      terms.host_headroom(), terms.runtime(), reserved, terms.budget() - reserved));
}

bool is_implied_for(bh::PluginView plugin, bh::View path) {
  return std::ranges::any_of(plugin.sandbox().implied()["read"].items(),
                             [&](bh::View each) { return each == path; });
}

// What all of several sandboxes may read with no grant. It is long, and so is said once.
bh::Value commonly_implied(bh::ReportView report) {
  std::vector<bh::PluginView> sandboxed;
  for (const bh::PluginView plugin : report.plugins()) {
    if (!plugin.sandbox().implied().is_null()) {
      sandboxed.push_back(plugin);
    }
  }
  bh::Value common = bh::list();
  const bh::PluginView first = sandboxed.size() > 1 ? sandboxed[0] : bh::PluginView();
  for (const bh::View path : first.sandbox().implied()["read"].items()) {
    if (std::ranges::all_of(sandboxed,
                            [&](bh::PluginView each) { return is_implied_for(each, path); })) {
      common.push(path);
    }
  }
  return common;
}

void print_implied(bh::PluginView plugin, bh::View common) {
  for (const auto& [key, paths] : plugin.sandbox().implied().members()) {
    bh::Value own = bh::list();
    for (const bh::View path : bh::View(paths).items()) {
      if (std::ranges::none_of(common.items(), [&](bh::View each) { return each == path; })) {
        own.push(path);
      }
    }
    if (own.size() != 0) {
      print(fmt::format("  {:8}  (implied) {}\n", bh::View(key).string(), grant_text(own)));
    }
  }
}

void print_grants(bh::PluginView plugin, bh::View common) {
  const std::string lines = grant_lines(plugin.sandbox().grants());
  print(fmt::format("\n{} may{}\n{}", plugin.id(),
                    lines.empty() ? " reach only its own files, and the system's libraries:" : ":",
                    lines));
  print_implied(plugin, common);
  for (const auto& [kind, enforced] : plugin.sandbox().enforced().members()) {
    if (!bh::View(enforced).bool_or(true)) {
      print(fmt::format("  but this system does not enforce the rules for {}\n",
                        bh::View(kind).string()));
    }
  }
  if (const std::string lacking = grant_lines(plugin.sandbox().lacking()); !lacking.empty()) {
    print(fmt::format("\n{} asks for grants that its `sandbox` lacks:\n{}", plugin.id(), lacking));
  }
}

void print_plan_problems(bh::ReportView report) {
  const auto tell = [](std::string_view who, bh::CauseView cause) {
    std::string message;
    for (const char letter : printable_lines(cause.message())) {
      message.append(1, letter).append(letter == '\n' ? "    " : "");
    }
    print(fmt::format("\n{}: {}\n  fix: {}\n", who, message, printable_line(cause.fix())));
  };
  for (const bh::EventView event : report.events()) {
    if (event.plugin().empty()) {
      print(fmt::format("\nnote: {}\n", printable_line(event.message())));
    } else if (event.raw()["code"].string() == "sandbox_path_missing") {
      print(fmt::format("\nnote: {}: {}\n", event.plugin(), printable_line(event.message())));
    }
  }
  for (const bh::CauseView warning : report.config_warnings()) {
    tell("left out", warning);
  }
  for (const bh::PluginView plugin : report.plugins()) {
    if (plugin.cause()) {
      tell(plugin.id(), plugin.cause());
    }
    for (const std::string_view root : plugin.root_causes()) {
      if (report.plugin(root).state() == bh::PluginState::disabled) {
        print(fmt::format("\n{}: it waits for {}, which is disabled\n", plugin.id(), root));
      }
    }
  }
}

int validate(const Arguments& arguments) {
  bh::HostOptions options =
      host_options(arguments.get("--home", home_from_environment()), BH_HOST_NO_STORED_REPORT);
  options.log = nullptr; // all that it would say is in the plan
  const bh::Host host(options);
  configure(host, arguments).check();
  host.plan();
  host.run(BH_PHASE_BOOTED);
  bh::Value planned = host.report();
  const bh::ReportView report(planned);
  const bh::Value impact = failure_impact(report);
  if (arguments.has("--json")) {
    print_json(planned.set("failure_impact", impact));
  } else {
    print_plan(report);
    const bh::Value common = commonly_implied(report);
    for (const bh::PluginView plugin : report.plugins()) {
      if (plugin.sandbox()) {
        print_grants(plugin, common);
      }
    }
    if (common.size() != 0) {
      print(
          fmt::format("\neach of these may also:\n  read      (implied) {}\n", grant_text(common)));
    }
    print(failure_impact_text(impact));
    print_plan_problems(report);
  }
  return host.outcome() == BH_OUTCOME_READY ? exit_done : exit_failed;
}

} // namespace

Commands validate_commands() {
  return {
      {"validate",
       "Check a config and its settings, and show its order, quotas and failures; start nothing",
       with_config({{"--home", Parameter::optional,
                     "The home that the grants are judged against (default: $BULKHEAD_HOME)", true},
                    json_option()}),
       validate}};
}

} // namespace bulkhead::cli
