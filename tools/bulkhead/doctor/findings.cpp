#include "findings.hpp"

namespace bulkhead::cli {

void Findings::add_ok_if_none(const std::string& check, const std::string& message) {
  if (all_.empty() || all_.back().check != check) {
    add({check, Finding::ok, message});
  }
}

bool Findings::check_plugin(const std::string& check, bh::PluginView plugin) {
  const bh::CauseView cause = plugin.cause();
  if (cause) {
    // For want of a better fix the report points at the config, which here is not the user's.
    const std::string_view fix = cause.fix();
    add({check, Finding::problem, std::string(cause.message()),
         std::string(fix.starts_with("check the `config`") ? "" : fix)});
  }
  return !cause;
}

void Findings::repair(Finding finding, const Repair& remedy) {
  if (!repairs_wanted_) {
    finding.fix = "run `bulkhead doctor --fix`";
  } else if (const bh::Result<void> made = remedy.make(); !made) {
    finding.message += ", and the repair failed: " + made.error().reason;
    finding.fix = made.error().fix;
  } else if (!remedy.is_fixed()) {
    finding.message += ", and the repair had no effect";
    finding.fix = remedy.fix_if_ignored;
  } else {
    finding = {finding.check, Finding::fixed, remedy.done};
  }
  add(std::move(finding));
}

} // namespace bulkhead::cli
