// describe.h
#include <bulkhead/cpp/host.hpp>
#include <bulkhead/describe.h>
#include <fmt/format.h>

#include "host_edge.hpp"
#include "os/location.hpp"
#include "schema/checker.hpp"
#include "value/packed.hpp"
#include "value/stray_bytes.hpp"

using namespace bulkhead;
using namespace bulkhead::abi;

namespace {

Value description_of(const PluginNode& plugin) {
  return plugin.manifest() != nullptr
             ? with_all_as_text(describe_manifest(*plugin.manifest(), SchemaForm::parsed))
             : Value();
}

Result<Value> describe_entries(const Supervisor& supervisor, const char* id) {
  Value all = bh::map();
  for (const PluginNode* plugin : supervisor.plugins()) {
    if (plugin->membership != Membership::removed && id == nullptr) {
      all.add(plugin->id(), description_of(*plugin));
    } else if (plugin->membership != Membership::removed && plugin->id() == id) {
      return description_of(*plugin);
    }
  }
  if (id != nullptr) {
    return Error{BH_ERROR_NOT_FOUND, fmt::format("the config has no plugin `{}`", id)};
  }
  return all;
}

// The library may be a stranger's, and its constructors run. The variables lead to an interpreter
// and its modules, or on Windows to other libraries.
Value entry_to_describe(std::string_view use) {
  Value entry = bh::map({{"id", "plugin"}, {"use", use}});
  if (!os::looks_like_path(use)) {
    return entry;
  }
  Value sandbox = bh::map(
      {{"best_effort", true}, {"env", bh::list({"PATH", "LANG", "LC_*", "PYTHON*", "PYENV_*"})}});
  if (use.ends_with(".py")) {
    sandbox.add("modules", os::parent_directory(use));
  }
  return entry.set("sandbox", std::move(sandbox));
}

} // namespace

bh_status BH_CALL bh_runtime_describe(bh_runtime* runtime, const char* id, bh_value** description,
                                      bh_error* error) {
  return on_loop_thread(runtime, error, [&]() -> Result<void> {
    if (description == nullptr) {
      return null_argument();
    }
    if (runtime->phase() == BH_PHASE_CREATED) {
      return Error{BH_ERROR_STATE,
                   "no manifest is read before bh_runtime_start or bh_runtime_plan"};
    }
    const Value described = *describe_entries(runtime->supervisor(), id);
    measure_value(described).check();
    *description = export_value(described);
    return {};
  });
}

bh_status BH_CALL bh_plugin_describe(const char* use, const char* helper, bh_value** description,
                                     bh_error* error) {
  return reporting(error, [&]() -> Result<void> {
    if (any_null(use, description)) {
      return null_argument();
    }
    const bh::Host host({.helper = helper != nullptr ? helper : ""});
    host.configure(bh::map({{"plugins", bh::list({entry_to_describe(use)})}}));
    host.plan();
    host.run(BH_PHASE_BOOTED);
    // That it lacks settings or services here does not matter.
    const PluginNode& plugin = *host.raw()->supervisor().plugins().at(0);
    if (plugin.manifest() == nullptr) {
      const std::optional<Cause> cause = plugin.explain();
      return cause ? cause->error : Error{BH_ERROR_FAILED, "its manifest was not read"};
    }
    *description = export_value(description_of(plugin));
    return {};
  });
}

bh_status BH_CALL bh_schema_check(const bh_value* schema, const bh_value* value, const char* name,
                                  bh_error* error) {
  return reporting(error, [&]() -> Result<void> {
    measure_value(schema).check();
    if (View(schema).is_null()) {
      return {};
    }
    const Result<schema::Schema> compiled = schema::Schema::compile(View(schema));
    if (!compiled) {
      return Error{compiled.status(), "the schema is invalid: " + compiled.error().reason};
    }
    const std::optional<schema::Mismatch> wrong = schema::Checker().find_mismatch(*compiled, value);
    if (wrong) {
      return Error{BH_ERROR_ARGUMENT, wrong->sentence(name != nullptr ? name : ""), wrong->fix};
    }
    return {};
  });
}
