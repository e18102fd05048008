// `call`
#include <bulkhead/cpp/lending.hpp>
#include <bulkhead/cpp/report_view.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "frame/call_options.hpp"
#include "frame/config_options.hpp"
#include "frame/output.hpp"
#include "frame/signals.hpp"
#include "system/console.hpp"

namespace bulkhead::cli {
namespace {

void warn_of_running_host(const std::string& home) {
  const bh::Result<bh::Value> stored = bh::Host::load_report(home);
  const bh::InstanceView last = stored ? bh::ReportView(*stored).instance() : bh::InstanceView();
  if (last.is_running()) {
    print_error({BH_ERROR_BUSY,
                 "warning: process " + std::to_string(last.pid()) +
                     " runs in this home already, and `call` boots a second host beside it",
                 "use `bulkhead ctl call` to reach the one that runs"});
  }
}

// Whether a call to this address can lend files. The report does not say which of several
// providers would get it, so one that takes them is enough.
bool may_take_files(bh::ReportView report, std::string_view address) {
  const std::string_view service = address.substr(0, address.find('@'));
  const std::string_view id = address.substr(std::min(service.size() + 1, address.size()));
  const auto unversioned = [](std::string_view name) { return name.substr(0, name.rfind('#')); };
  const auto takes_them = [&](bh::View offer) {
    return unversioned(offer["service"].string()) == unversioned(service) &&
           offer["takes_files"].bool_or(false);
  };
  return std::ranges::any_of(report.plugins(), [&](bh::PluginView plugin) {
    return (id.empty() || id == plugin.id()) &&
           (plugin.runs() || plugin.state() == bh::PluginState::idle) &&
           std::ranges::any_of(plugin.manifest()["provides"].items(), takes_them);
  });
}

// The call would fail by itself, but only after its files for writing had been emptied.
void require_taker_of_files(const bh::Host& host, const std::string& address) {
  if (const bh::Value report = host.report(); !may_take_files(bh::ReportView(report), address)) {
    if (host.outcome() != BH_OUTCOME_READY) {
      os::write_text(stderr, host.report_text());
    }
    throw bh::Exception(
        BH_ERROR_UNSUPPORTED,
        fmt::format("no running plugin provides a service `{}` that takes lent files", address),
        "see `bulkhead describe` for what a plugin takes, and `bulkhead boot --once` for what "
        "runs");
  }
}

// Adds the files to the arguments, and gives those that must stay open until the call is made. One
// for writing is emptied only once all the others are open.
std::vector<bh::File> open_files(const bh::Host& host, CallOptions& options) {
  const auto open = [&host](const FileOption& file, std::uint32_t flags) {
    return *host.wait(bh::Files(host.context()).open(file.path, flags));
  };
  std::vector<bh::File> opened(options.files.size());
  for (std::size_t index = 0; index < opened.size(); ++index) {
    if (const FileOption& file = options.files[index]; !file.descriptor) {
      opened[index] = open(file, file.is_written ? BH_OPEN_WRITE | BH_OPEN_CREATE : BH_OPEN_READ);
    }
  }
  for (std::size_t index = 0; index < opened.size(); ++index) {
    const FileOption& file = options.files[index];
    const std::uint32_t access = file.is_written ? BH_LEND_WRITE : BH_LEND_READ;
    if (const std::optional<unsigned> number = file.descriptor) {
      const std::uint64_t native = os::native_descriptor(*number).value_or(UINT64_MAX);
      options.arguments.add(file.key, bh::lend(static_cast<std::int64_t>(native), access));
      continue;
    }
    if (file.is_written) {
      opened[index] = open(file, BH_OPEN_WRITE | BH_OPEN_TRUNCATE);
    }
    options.arguments.add(file.key, bh::Lending(host.context()).lend(opened[index], access));
  }
  return opened;
}

// JSON has no form for a file.
bh::Value reply_without_files(bh::View value) {
  if (value.file() != nullptr) {
    return "[lent file]";
  }
  bh::Value copy = value.is(BH_LIST) ? bh::list() : value.is(BH_MAP) ? bh::map() : bh::Value(value);
  for (const bh::View item : value.items()) {
    copy.push(reply_without_files(item));
  }
  for (const bh_member& member : value.members()) {
    copy.add(bh::View(member.key).string(), reply_without_files(member.value));
  }
  return copy;
}

// Gives the reply.
bh::Task<bh::Value> print_items(const bh::ItemCall& stream, const CallOptions& options) {
  while (const std::optional<bh::Value> item = *co_await stream.next()) {
    options.print_result(bh::Host::to_json(*item) + "\n");
  }
  co_return co_await stream.reply();
}

int call(const Arguments& arguments) {
  CallOptions options = read_call_options(arguments);
  warn_of_running_host(arguments.get("--home"));
  fail_if_a_plugin_exits();
  const bh::Host host(host_options(arguments.get("--home")));
  configure(host, arguments).check();
  const Signals signals(host);
  if (host.boot() == BH_OUTCOME_FAILED) {
    os::write_text(stderr, host.report_text());
    return exit_failed;
  }
  if (!options.files.empty()) {
    require_taker_of_files(host, arguments.get("SERVICE"));
  }
  std::vector<bh::File> files = open_files(host, options);
  const bh::ItemCall stream(host.context(), arguments.get("SERVICE"), arguments.get("METHOD"),
                            options.arguments);
  files.clear();
  const bh::Result<bh::Value> reply = host.wait(print_items(stream, options));
  if (!reply) {
    print_error(reply.error());
    return exit_failed;
  }
  // Whole, or an error.
  options.print_result(bh::Host::to_json(reply_without_files(*reply), BH_JSON_INDENT) + "\n");
  return exit_done;
}

} // namespace

Commands call_commands() {
  return {{"call", "Boot, make one call, and print its items and its reply; store no report",
           with_config(with_call({home_option()})), call}};
}

} // namespace bulkhead::cli
