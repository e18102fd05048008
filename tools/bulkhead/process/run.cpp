// `run`
#include <bulkhead/ext/spawn.h>

#include <charconv>

#include "child.hpp"
#include "frame/command.hpp"
#include "frame/output.hpp"
#include "system/console.hpp"

namespace bulkhead::cli {
namespace {

int run_clean(const Arguments& arguments) {
  ChildOptions options;
  if (const std::string audit = arguments.get("--audit"); audit == "warn" || audit == "refuse") {
    options.flags = audit == "warn" ? BH_SPAWN_AUDIT_WARN : BH_SPAWN_AUDIT_REFUSE;
  } else if (!audit.empty()) {
    throw bh::Exception(BH_ERROR_ARGUMENT, "--audit takes `warn` or `refuse`");
  }
  for (const std::string& text : arguments.all("--keep")) {
    std::uint32_t number = 0;
    const char* const end = text.data() + text.size();
    if (std::from_chars(text.data(), end, number).ptr != end || number < 3 ||
        number >= BH_CHILD_DESCRIPTORS) {
      throw bh::Exception(BH_ERROR_ARGUMENT, "--keep takes a descriptor from 3 to 63");
    }
    // Later, the number could be one of the runtime's own.
    if (!os::native_descriptor(number)) {
      throw bh::Exception(BH_ERROR_ARGUMENT, "--keep " + text + ": that descriptor is not open");
    }
    options.kept.push_back(number);
  }
  const bh::Host host(host_options(""));
  host.boot();
  return run_child(host, arguments.all("COMMAND"), options);
}

} // namespace

Commands run_commands() {
  return {{"run",
           "Run a command with only descriptors 0, 1 and 2: run -- COMMAND...",
           {{"--audit", Parameter::optional,
             "warn or refuse, if this process has descriptors without close-on-exec"},
            {"--keep", Parameter::many, "A further descriptor to pass on; may be repeated"},
            {"COMMAND", Parameter::many, "The program and its arguments"}},
           run_clean}};
}

} // namespace bulkhead::cli
