#include "sandbox.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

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
  std::string home;               // a real path
  std::string script_directory{}; // of a plugin in Python
  std::unique_ptr<os::Sandbox> system{};
  os::SandboxRules rules{};

  // Until there is a channel to say it on.
  std::optional<Error> failure{};
  std::vector<std::string> warnings{};
  Value single_files{};
  Value places{};

  std::vector<std::string> topics{};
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
          gaps.withheld == message
              ? "grant the port without a host, or run it where `bulkhead doctor` finds a broker"
              : "run it on a Linux that can, or put `best_effort: true` in its `sandbox`");
    }
    add_event("sandbox_partial", message);
  }
  return describe_enforcement(gaps);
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
  return bh::map({{"grants", std::move(grants)}, {"code", std::move(code)}});
}

// As the config would best say it.
Denial in_terms_of_config(Denial denial) {
  if (denial.key == "read" && denial.item == sandbox->script_directory) {
    denial = {"look for modules in " + denial.item, "modules", denial.item};
  }
  if (!sandbox->home.empty() && is_within(std::span(&sandbox->home, 1), denial.item)) {
    denial.item.replace(0, sandbox->home.size(), home_in_grants);
  }
  return denial;
}

void send_denial(Denial denied) {
  const Denial denial = in_terms_of_config(std::move(denied));
  send(MessageType::denied,
       {text_field(denial.what), text_field(denial.key), text_field(denial.item)});
}

void report_port_denial(bool listens, Port port) {
  const os::SandboxRules& rules = sandbox->rules;
  if (listens ? std::ranges::count(rules.listen_ports, port) == 0
              : std::ranges::count(rules.connect, NetworkGrant{port}) == 0) {
    send_denial({(listens ? "listen at port " : "connect to port ") + port.text(),
                 listens ? "listen" : "connect", port.text()});
  }
}

// Whether the broker has seen the same refusal, and has reported it.
bool is_told_by_broker(PathAccess access) {
  return sandbox->system->has_broker() &&
         (sandbox->rules.explain || access == PathAccess::connect || access == PathAccess::listen ||
          (access == PathAccess::spawn && !sandbox->rules.spawn));
}

// What a grant covers was refused for some other reason, such as a file's mode.
void report_denial(PathAccess access, const std::string& subject) {
  if (is_told_by_broker(access)) {
    return;
  }
  const bool of_socket = access == PathAccess::connect || access == PathAccess::listen;
  if (const std::optional<Port> port = of_socket ? Port::parse(subject) : std::nullopt) {
    return report_port_denial(access == PathAccess::listen, *port);
  }
  if (auto denial = sandbox->system->files().judge(access, os::real_path(subject))) {
    send_denial(*std::move(denial));
  }
}

bh_status refuse_topic(const bh_context* context, const char* function, const char* verb,
                       const char* topic) {
  return abi::on_loop(context, function, [&](Compartment&) -> Result<void> {
    const std::string what = fmt::format("{} {}", verb, std::string_view(topic).substr(0, 1024));
    send_denial({what, "topics", topic});
    return Error{BH_ERROR_DENIED, "its sandbox does not let it " + what};
  });
}

bool may_use_topic(const char* topic) {
  return topic == nullptr || *topic == '\0' || is_granted(sandbox->topics, topic);
}

} // namespace

os::Sandbox* prepare_sandbox(const HelperLaunch& launch) try {
  sandbox = new Sandbox{launch.home.empty() ? "" : os::real_path(launch.home)};
  const GrantResolver resolver(
      launch, [](const std::string& message) { sandbox->warnings.push_back(message); });
  if (!launch.libraries.empty() && launch.libraries.front().ends_with(".py")) {
    sandbox->script_directory = os::real_path(os::parent_directory(launch.libraries.front()));
  }
  sandbox->rules = resolver.rules();
  sandbox->single_files = resolver.single_files();
  sandbox->places = describe_places(resolver, launch);
  sandbox->system = *os::Sandbox::prepare(sandbox->rules, [](const Denial& denial) {
    os::tell_host({WardenNote::Kind::denial, in_terms_of_config(denial)});
  });
  sandbox->rules.files.write = sandbox->system->files().writable;
  std::ranges::copy(sandbox->system->warnings(), std::back_inserter(sandbox->warnings));
  if (launch.dry_run) {
    sandbox->places.set("implied", list_of(sandbox->system->implied_paths()));
  }
  return sandbox->system.get();
} catch (const bh::Exception& failure) {
  sandbox->failure = failure.error();
  return nullptr;
}

bool enter_sandbox(const HelperLaunch& launch) try {
  for (const std::string& message : sandbox->warnings) {
    add_event("sandbox_path_missing", message);
  }
  if (sandbox->failure) {
    throw bh::Exception(*sandbox->failure);
  }
  const Value enforced = judge_gaps(*sandbox->system->enter(), launch.best_effort);
  send(MessageType::sandboxed,
       {enforced, list_of(sandbox->rules.files.read), list_of(sandbox->rules.files.write),
        std::exchange(sandbox->single_files, {}), std::exchange(sandbox->places, {})});
  os::observe_denials(report_denial);
  return true;
} catch (const bh::Exception& failure) {
  send(MessageType::failed,
       {number_field(static_cast<std::uint64_t>(CauseCode::sandbox_failed)),
        number_field(static_cast<std::uint64_t>(CausePhase::load)), error_field(failure.error())});
  return false;
}

os::Sandbox* own_sandbox() {
  return sandbox != nullptr ? sandbox->system.get() : nullptr;
}

void adapt_loaded_code() {
  if (sandbox != nullptr && sandbox->system->has_broker()) {
    os::retry_refused_opens();
  }
}

// A lock needs only a grant of its file, by the name that the plugin uses.
void report_denied_lock(const std::string& path, bool writes) {
  if (sandbox == nullptr) {
    return;
  }
  const os::FileRights& files = sandbox->rules.files;
  const os::ResolvedPath place = os::ResolvedPath::of(path);
  const std::string& real = place.real;
  if (!is_within(files.write, real) && (writes || !is_within(files.read, real))) {
    send_denial({(writes ? "lock " : "read ") + real, writes ? "write" : "read",
                 is_steerable(files, place) ? real : path});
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
