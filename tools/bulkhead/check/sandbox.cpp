#include "sandbox.hpp"

#include <bulkhead/testing.h>
#include <fmt/format.h>

#include <algorithm>

#include "system/inspection.hpp"

namespace bulkhead::cli {
namespace {

bool has_sandbox(const CheckedPlugin& checked) {
  return checked.sandbox.bool_or(true);
}

// Adds to a list of grants, which may be missing or be one item alone.
void grant(bh::Value& sandbox, const char* key, std::initializer_list<std::string> items) {
  const bh::View given = sandbox[key];
  bh::Value all = given.is(BH_LIST) ? bh::Value(given) : bh::list();
  if (!given.is(BH_LIST) && !given.is_null()) {
    all.push(given);
  }
  for (const std::string& item : items) {
    all.push(item);
  }
  sandbox.set(key, std::move(all));
}

std::string directory_part(const std::string& path) {
  return path.substr(0, path.find_last_of("/\\") + 1);
}

} // namespace

bh::Value sandbox_of(const CheckedPlugin& checked) {
  if (!has_sandbox(checked) || !(checked.sandbox.is(BH_MAP) || checked.sandbox.is(BH_BOOL))) {
    return checked.sandbox; // the runtime says what is wrong with it
  }
  bh::Value sandbox = checked.sandbox.is(BH_MAP) ? checked.sandbox : bh::map();
  // Nothing of the user's is behind these in a trial.
  for (const char* const key : {"services", "topics", "provides"}) {
    grant(sandbox, key, {"*"});
  }
  // A plugin that was built with a sanitizer does not load without its library.
  grant(sandbox, "env", {"LD_PRELOAD", "ASAN_OPTIONS", "TSAN_OPTIONS", "UBSAN_OPTIONS"});
  if (checked.is_python()) {
    grant(sandbox, "modules", {directory_part(checked.library)});
  }
  return sandbox.set("monitor", true).set("best_effort", true).set("explain", true);
}

// A line that adds to `check`'s own grants would only confuse.
void report_denial(const CheckedPlugin& checked, std::string_view what, std::string_view line) {
  std::string message(what);
  if (const std::size_t last = line.rfind(", "); last != std::string_view::npos) {
    message += fmt::format("; to grant that: {}{}", line.substr(0, line.find('[') + 1),
                           line.substr(last + 2));
  } else if (!line.empty()) {
    message += fmt::format("; to grant that: {}", line);
  }
  checked.fault("denied", message);
}

bool is_fully_confined(bh::PluginView entry) {
  const bh::View enforced = entry.sandbox().enforced();
  return enforced.size() != 0 && std::ranges::all_of(enforced.members(), [](const bh_member& rule) {
           return bh::View(rule.value).bool_or(false);
         });
}

void confine_trial(const CheckedPlugin& checked, bh::ReportView plan) {
  bh::Value sandbox = sandbox_of(checked);
  if (!sandbox.is(BH_MAP)) {
    return;
  }
  grant(sandbox, "write", {checked.home + "/1/", checked.home + "/2/"});
  if (!checked.providers_config.empty()) {
    grant(sandbox, "read", {checked.providers_config});
  }
  bh::Value libraries = bh::list();
  for (const bh::PluginView plugin : plan.plugins()) {
    if (plugin.library_identity()) {
      libraries.push(plugin.library());
    }
  }
  const bh_denial_fn denied = [](void* user, const char* what, const char* line) {
    report_denial(*static_cast<const CheckedPlugin*>(user), what, line);
  };
  bh::Host::attempt(bh_test_confine, sandbox.raw(), libraries.raw(), denied,
                    const_cast<CheckedPlugin*>(&checked)) // NOLINT(*-const-cast): it is only read
      .check();
}

std::optional<std::vector<std::string>> trial_environment(const CheckedPlugin& checked) {
  std::optional<std::vector<std::string>> entries = os::environment_to_filter();
  bh::Value sandbox = sandbox_of(checked);
  if (!entries || !sandbox.is(BH_MAP)) {
    return std::nullopt;
  }
  // The trial's process needs these itself, or passes them on to a helper.
  grant(sandbox, "env",
        {"PATH", "LANG", "LC_*", "TZ", "PYTHON*", "PYENV_*", "VIRTUAL_ENV", "BULKHEAD_*",
         "LD_LIBRARY_PATH", "QEMU_*"});
  std::erase_if(*entries, [&](std::string_view entry) {
    const std::string_view name = entry.substr(0, entry.find('='));
    return std::ranges::none_of(sandbox["env"].items(), [&](bh::View item) {
      const std::string_view pattern = item.string();
      return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1))
                                    : name == pattern;
    });
  });
  return entries;
}

} // namespace bulkhead::cli
