#include "sandbox.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "edge.hpp"
#include "isolation/grant_resolver.hpp"
#include "os/denials.hpp"
#include "os/location.hpp"
#include "os/sandbox.hpp"
#include "send.hpp"

namespace bulkhead::helper {
namespace {

// A helper has one sandbox, which is set up before it has threads, and lasts for good.
struct Sandbox {
  os::SandboxRules rules;
  std::string home; // a real path
  std::vector<std::string> topics;
  bh_context unguarded{};
};
Sandbox* sandbox = nullptr;

void add_event(const char* code, const std::string& message) {
  send(MessageType::journal, {number_field(BH_LOG_WARNING), text_field(code), text_field(message)});
}

// Gives which kinds of rule are enforced. Throws unless that is good enough.
Value judge_gaps(const os::SandboxGaps& gaps, bool best_effort) {
  if (const std::string message = describe_gaps(gaps); !message.empty()) {
    if (!best_effort) {
      throw bh::Exception(
          BH_ERROR_UNSUPPORTED, message,
          "run it on a Linux that can, or put `best_effort: true` in its `sandbox`");
    }
    add_event("sandbox_partial", message);
  }
  return describe_enforcement(gaps).set("env", true).set("services", true).set("topics", true);
}

Value list_of(const std::vector<std::string>& texts) {
  Value list = bh::list();
  for (const std::string& text : texts) {
    list.push(text);
  }
  return list;
}

Value fields_of(const os::ResolvedPath& place) {
  return bh::list({place.path, place.real, list_of(place.steering)});
}

// What the host needs in order to judge the grants. Python's own code runs before the sandbox does.
Value describe_places(const GrantResolver& resolver, const HelperLaunch& launch) {
  Value grants = bh::list();
  for (const ResolvedGrant& grant : resolver.grants()) {
    grants.push(fields_of(grant.place).push(grant.is_writable));
  }
  Value code = bh::list();
  for (const auto* const paths : {&launch.python_libraries, &launch.python_projects}) {
    for (const std::string& path : *paths) {
      code.push(fields_of(os::ResolvedPath::of(path)));
    }
  }
  return bh::map(
      {{"grants", std::move(grants)},
       {"code", std::move(code)},
       {"implied", launch.dry_run ? list_of(os::implied_paths(resolver.rules())) : Value()}});
}

void send_denial(const std::string& what, const char* key, std::string item) {
  if (!sandbox->home.empty() && os::is_within(std::span(&sandbox->home, 1), item)) {
    item.replace(0, sandbox->home.size(), home_in_grants);
  }
  send(MessageType::denied, {text_field(what), text_field(key), text_field(item)});
}

void report_socket_denial(bool listens, const std::string& subject) {
  const os::SandboxRules& rules = sandbox->rules;
  const char* const key = listens ? "listen" : "connect";
  const std::string verb = listens ? "listen at " : "connect to ";
  if (const std::optional<os::Port> port = os::Port::parse(subject)) {
    if (std::ranges::count(listens ? rules.listen_ports : rules.connect_ports, *port) == 0) {
      send_denial(verb + "port " + subject, key, subject);
    }
  } else if (const std::string real = os::real_path(subject);
             !os::is_within(listens ? rules.listen_paths : rules.connect_paths, real)) {
    send_denial(verb + real, key, listens ? os::parent_directory(real) + "/" : real);
  }
}

// What a grant covers was refused for some other reason, such as a file's mode.
void report_denial(os::Access access, const std::string& subject) {
  if (access == os::Access::connect || access == os::Access::listen) {
    return report_socket_denial(access == os::Access::listen, subject);
  }
  if (access == os::Access::spawn && !sandbox->rules.spawn) {
    return send_denial("run " + subject, "spawn", "");
  }
  const os::FileRights& files = sandbox->rules.files;
  const std::string real = os::real_path(subject);
  const std::string directory = os::parent_directory(real);
  if (access == os::Access::read || access == os::Access::spawn) {
    if (!os::is_within(files.read, real) && !os::is_within(files.write, real)) {
      send_denial((access == os::Access::read ? "read " : "run ") + real, "read", real);
    }
  } else if (!os::is_within(files.write, directory)) {
    const bool makes = access == os::Access::make_directory;
    send_denial(makes ? "make the directory " + real : "write in " + directory, "write",
                makes ? real + "/" : directory);
  }
}

bh_status refuse_topic(const bh_context* context, const char* function, const char* verb,
                       const char* topic) {
  return abi::on_loop(context, function, [&](Compartment&) -> Result<void> {
    const std::string what = fmt::format("{} {}", verb, std::string_view(topic).substr(0, 1024));
    send_denial(what, "topics", topic);
    return Error{BH_ERROR_DENIED, "its sandbox does not let it " + what};
  });
}

bool may_use_topic(const char* topic) {
  return topic == nullptr || *topic == '\0' || is_granted(sandbox->topics, topic);
}

} // namespace

bool enter_sandbox(const HelperLaunch& launch) try {
  const GrantResolver resolver(
      launch, [](const std::string& message) { add_event("sandbox_path_missing", message); });
  sandbox =
      new Sandbox{resolver.rules(), launch.home.empty() ? "" : os::real_path(launch.home), {}, {}};
  const Value files = resolver.single_files();
  const Value places = describe_places(resolver, launch);
  const Value enforced = judge_gaps(*os::enter_sandbox(sandbox->rules), launch.best_effort);
  send(MessageType::sandboxed, {enforced, list_of(sandbox->rules.files.read),
                                list_of(sandbox->rules.files.write), files, places});
  os::observe_denials(report_denial);
  return true;
} catch (const bh::Exception& failure) {
  send(MessageType::failed,
       {number_field(static_cast<std::uint64_t>(CauseCode::sandbox_failed)),
        number_field(static_cast<std::uint64_t>(CausePhase::load)), error_field(failure.error())});
  return false;
}

// A lock needs only a grant of its file, by the name that the plugin uses.
void report_denied_lock(const std::string& path, bool writes) {
  if (sandbox == nullptr) {
    return;
  }
  const os::FileRights& files = sandbox->rules.files;
  const os::ResolvedPath place = os::ResolvedPath::of(path);
  const std::string& real = place.real;
  if (!os::is_within(files.write, real) && (writes || !os::is_within(files.read, real))) {
    send_denial((writes ? "lock " : "read ") + real, writes ? "write" : "read",
                is_steerable(files, place) ? real : path);
  }
}

void guard_topics(bh_context& table) {
  if (sandbox == nullptr) {
    return;
  }
  sandbox->unguarded = table;
  table.publish = [](const bh_context* context, const char* topic, const bh_value* value) {
    return may_use_topic(topic) ? sandbox->unguarded.publish(context, topic, value)
                                : refuse_topic(context, "publish", "publish", topic);
  };
  table.subscribe = [](const bh_context* context, const char* topic, bh_event_fn receive,
                       void* user, bh_handle* subscription) {
    return may_use_topic(topic)
               ? sandbox->unguarded.subscribe(context, topic, receive, user, subscription)
               : refuse_topic(context, "subscribe", "subscribe to", topic);
  };
}

void set_granted_topics(const SandboxGrants& grants) {
  sandbox->topics = grants.topics;
}

} // namespace bulkhead::helper
