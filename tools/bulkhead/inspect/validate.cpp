// `validate`
#include <bulkhead/config.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <vector>

#include "failure_impact.hpp"
#include "frame/config_options.hpp"
#include "frame/output.hpp"
#include "text/paths.hpp"

namespace bulkhead::cli {
namespace {

std::string listed(bh::View ids) {
  std::string text;
  for (const bh::View id : ids.items()) {
    text.append(text.empty() ? "" : ", ").append(id.string());
  }
  return text;
}

std::string plan_remarks(bh::View plugin) {
  const std::string_view state = plugin["state"].string();
  bh::Value remarks = bh::list({state == "disabled"                 ? "disabled"
                                : state == "failed"                 ? "cannot start"
                                : plugin["required"].bool_or(false) ? "required"
                                                                    : "optional"});
  if (plugin["isolation"].string() == "process") {
    remarks.push(plugin["sandbox"].is_null() ? "isolated" : "sandboxed");
  }
  if (plugin["settings"]["start"].string() == "on-demand") {
    remarks.push("on demand");
  }
  if (plugin["needs"].size() != 0) {
    remarks.push("after " + listed(plugin["needs"]));
  }
  return listed(remarks);
}

void print_plan(bh::View report) {
  std::map<std::string_view, bh::View> plugins;
  std::size_t width = 6;
  for (const bh::View plugin : report["plugins"].items()) {
    plugins[plugin["id"].string()] = plugin;
    width = std::max(width, plugin["id"].size());
  }
  print(fmt::format("order  {:{}}  reserve  limit\n", "plugin", width));
  int place = 0;
  std::int64_t reserved = 0;
  for (const bh::View id : report["start_order"].items()) {
    const bh::View plugin = plugins.at(id.string());
    const bool starts =
        plugin["state"].string() != "disabled" && plugin["state"].string() != "failed";
    const std::int64_t reserve = plugin["fds"]["reserve"].integer_or(0);
    reserved += starts && plugin["isolation"].string() != "process" ? reserve : 0;
    print(fmt::format("{:>5}  {:{}}  {:7}  {:5}  {}\n", starts ? std::to_string(++place) : "-",
                      id.string(), width, reserve, plugin["fds"]["limit"].integer_or(0),
                      plan_remarks(plugin)));
  }
  const auto term = [&](const char* key) { return report["descriptors"][key].integer_or(0); };
  reserved += term("helper_reserve");
  const bool capped =
      term("ceiling") != 0 && term("ceiling") < term("limit") - term("already_open");
  print(fmt::format(
      "\nbudget: {} descriptors ({} - {} for the host - {} for the runtime)\n"
      "reserved: {}; common pool: {}\n",
      term("budget"),
      capped ? fmt::format("a ceiling of {}", term("ceiling"))
             : fmt::format("a limit of {} - {} already open", term("limit"), term("already_open")),
      term("host_headroom"), term("runtime"), reserved, term("budget") - reserved));
}

// Empty for a grant that gives nothing.
std::string grant_text(bh::View grant) {
  std::string text = grant.bool_or(false) ? "yes" : "";
  for (const bh::View item : grant.items()) {
    text.append(text.empty() ? "" : ", ")
        .append(item.is(BH_INTEGER) ? std::to_string(item.integer_or(0))
                                    : printable_line(item.string()));
  }
  return text;
}

bool is_implied_for(bh::View plugin, bh::View path) {
  return std::ranges::any_of(plugin["sandbox"]["implied"]["read"].items(),
                             [&](bh::View each) { return each == path; });
}

// What all of several sandboxes may read with no grant. It is long, and so is said once.
bh::Value commonly_implied(bh::View report) {
  std::vector<bh::View> sandboxed;
  for (const bh::View plugin : report["plugins"].items()) {
    if (!plugin["sandbox"]["implied"].is_null()) {
      sandboxed.push_back(plugin);
    }
  }
  bh::Value common = bh::list();
  for (const bh::View path :
       (sandboxed.size() > 1 ? sandboxed[0] : bh::View())["sandbox"]["implied"]["read"].items()) {
    if (std::ranges::all_of(sandboxed, [&](bh::View each) { return is_implied_for(each, path); })) {
      common.push(path);
    }
  }
  return common;
}

void print_implied(bh::View plugin, bh::View common) {
  for (const auto& [key, paths] : plugin["sandbox"]["implied"].members()) {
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

void print_grants(bh::View plugin, bh::View common) {
  std::string lines;
  for (const auto& [key, grant] : plugin["sandbox"]["grants"].members()) {
    const std::string text = grant_text(grant);
    if (!text.empty() && bh::View(key).string() != "best_effort") {
      lines += fmt::format("  {:8}  {}\n", bh::View(key).string(), text);
    }
  }
  print(fmt::format("\n{} may{}\n{}", plugin["id"].string(),
                    lines.empty() ? " reach only its own files, and the system's libraries:" : ":",
                    lines));
  print_implied(plugin, common);
  for (const auto& [kind, enforced] : plugin["sandbox"]["enforced"].members()) {
    if (!bh::View(enforced).bool_or(true)) {
      print(fmt::format("  but this system does not enforce the rules for {}\n",
                        bh::View(kind).string()));
    }
  }
}

void print_plan_problems(bh::View report) {
  const auto tell = [](std::string_view who, bh::View cause) {
    print(fmt::format("\n{}: {}\n  fix: {}\n", who, printable_line(cause["message"].string()),
                      printable_line(cause["fix"].string())));
  };
  for (const bh::View event : report["events"].items()) {
    if (event["plugin"].is_null()) {
      print(fmt::format("\nnote: {}\n", printable_line(event["message"].string())));
    }
  }
  for (const bh::View warning : report["config_warnings"].items()) {
    tell("left out", warning);
  }
  for (const bh::View plugin : report["plugins"].items()) {
    if (!plugin["cause"].is_null()) {
      tell(plugin["id"].string(), plugin["cause"]);
    }
    for (const bh::View root : plugin["root_causes"].items()) {
      const auto is_off = [&](bh::View other) {
        return other["id"] == root && other["state"].string() == "disabled";
      };
      if (std::ranges::any_of(report["plugins"].items(), is_off)) {
        print(fmt::format("\n{}: it waits for {}, which is disabled\n", plugin["id"].string(),
                          root.string()));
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
  bh::Value report = host.report();
  const bh::Value impact = failure_impact(report);
  if (arguments.has("--json")) {
    print_json(report.set("failure_impact", impact));
  } else {
    print_plan(report);
    const bh::Value common = commonly_implied(report);
    for (const bh::View plugin : report["plugins"].items()) {
      if (!plugin["sandbox"].is_null()) {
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
