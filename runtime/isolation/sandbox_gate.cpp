#include "isolation/sandbox_gate.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/data_directory.hpp"
#include "config/sandbox_keys.hpp"
#include "os/location.hpp"
#include "text/printable.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t most_listed_denials = 32;

std::vector<std::string> texts_in(View list) {
  std::vector<std::string> texts;
  for (const View item : list.items()) {
    texts.emplace_back(item.string());
  }
  return texts;
}

os::ResolvedPath place_in(View fields) {
  return {std::string(fields.at(0).string()), std::string(fields.at(1).string()),
          texts_in(fields.at(2))};
}

// The home of a dry run that has none is shown as the config spells it.
std::string with_home_as_written(std::string text) {
  const std::string stand_in = home_of_grants("", true);
  for (std::size_t at = 0; (at = text.find(stand_in, at)) != std::string::npos;) {
    text.erase(at, 1);
  }
  return text;
}

} // namespace

SandboxGate::SandboxGate(Plugin& plugin, CallRelay& relay)
    : plugin_(plugin), relay_(relay),
      grants_(plugin.settings().sandbox ? &*plugin.settings().sandbox : nullptr),
      compartments_confinement_(plugin.part<lock::ConfinementOf>().confinement) {}

SandboxGate::~SandboxGate() {
  compartments_confinement_ = nullptr;
}

void SandboxGate::note(const Denial& denial) {
  if (grants_ != nullptr) {
    record_denial(denial.what, denial.key, denial.item);
  }
}

bool SandboxGate::examine(const Frame& frame) {
  switch (frame.type()) {
  case MessageType::call: return stops_call(frame);
  case MessageType::publish: return stops_topic("publish", frame.text(0));
  case MessageType::subscribe:
    return !frame.text(1).empty() && stops_topic("subscribe to", frame.text(1));
  case MessageType::sandboxed: take_confinement(frame); return false;
  case MessageType::denied:
    if (line_that_grants(*grants_, frame.text(1), "").empty()) {
      Frame::refuse("it reported a denial of an unknown kind");
    }
    record_denial(frame.text(0), frame.text(1), frame.text(2));
    return true;
  case MessageType::loaded:
  case MessageType::lock:
    if (!confinement_) {
      Frame::refuse("it has loaded the library without a sandbox");
    }
    compartments_confinement_ = confinement_; // the operation that this frame begins keeps a copy
    return false;
  default: return false;
  }
}

// The service without a name is the runtime's own. Its verdict tells nothing of other plugins, and
// the providers of a service may be listed by whoever may call them all.
bool SandboxGate::stops_call(const Frame& frame) {
  const std::string_view method = frame.text(2);
  const bool lists = frame.text(1).empty() && method == "providers";
  const bool monitors = frame.text(1).empty() && !lists;
  const std::string_view service = lists ? frame.value(3).string() : frame.text(1);
  if (monitors ? grants_->monitor || method == "verdict" : is_service_granted(*grants_, service)) {
    return false;
  }
  const Error denial =
      monitors
          ? record_denial(fmt::format("ask for the host's {}", method), "monitor", "")
          : record_denial(fmt::format("{} {}", lists ? "list the providers of" : "call", service),
                          "services", without_version(service));
  relay_.carry_out(frame.number(0), [&](void*, bh_handle*) -> Result<void> { return denial; });
  return true;
}

bool SandboxGate::stops_topic(std::string_view verb, std::string_view topic) {
  if (is_granted(grants_->topics, topic)) {
    return false;
  }
  record_denial(fmt::format("{} {}", verb, topic), "topics", topic);
  return true;
}

// The helper sends this before it loads the library, so the first one can be believed.
void SandboxGate::take_confinement(const Frame& frame) {
  if (confinement_) {
    Frame::refuse("it has described its sandbox twice");
  }
  auto confinement = std::make_shared<lock::Confinement>();
  confinement->rights = {texts_in(frame.value(1)), texts_in(frame.value(2))};
  for (const View file : frame.value(3).items()) {
    confinement->files.push_back(
        {std::string(file.at(0).string()), texts_in(file.at(1)), file.at(2).bool_or(false)});
  }
  confinement_ = std::move(confinement);
  plugin_.reported().sandbox.enforced = frame.value(0);
  plugin_.reported().sandbox.latest_denials.clear();
}

Result<void> SandboxGate::judge_grants(const Frame& description) {
  const View places = description.value(4);
  SandboxRecord& record = plugin_.reported().sandbox;
  record.grants.clear();
  for (const View grant : places["grants"].items()) {
    record.grants.push_back({place_in(grant), grant.at(3).bool_or(false)});
  }
  if (record.dry_run) {
    const std::string home = home_of_grants(plugin_.shared().home, true);
    record.implied = bh::map(
        {{"read", places["implied"]},
         {"write", bh::list({with_home_as_written(data_directory_of(home, plugin_.id()))})}});
  }
  ProtectedPlaces interpreter;
  for (const View code : places["code"].items()) {
    interpreter.add_python_path(place_in(code));
  }
  Result<void> verdict = plugin_.parts().protected_places.check(record.grants);
  verdict = verdict ? interpreter.check(record.grants) : verdict;
  if (verdict) {
    return {};
  }
  return Error{verdict.status(), with_home_as_written(verdict.error().reason),
               with_home_as_written(verdict.error().fix)};
}

// The plugin chooses the item, so the path may be spelled in any way.
std::optional<ResolvedGrant> SandboxGate::grant_of_files(std::string_view key,
                                                         std::string_view item) const {
  const bool is_writable = key == "write" || (key == "listen" && !Port::parse(item));
  const std::vector<std::string> paths = with_home({std::string(item)}, plugin_.shared().home);
  if (paths.empty() || !(is_writable || key == "read" || key == "modules")) {
    return std::nullopt;
  }
  const Result<std::string> whole = os::absolute_path(paths.front());
  return whole ? std::optional(ResolvedGrant{os::ResolvedPath::of(*whole), is_writable})
               : std::nullopt;
}

// A fix advises no grant that would be refused, and says so if one hands over a protected place.
void SandboxGate::mind_protected_places(const ResolvedGrant& wanted, std::string& line,
                                        Error& error) const {
  ProtectedPlaces& places = plugin_.parts().protected_places;
  const char* const what = places.reached_by(wanted);
  if (what == nullptr) {
    return;
  }
  if (places.check(std::span(&wanted, 1))) {
    error.fix =
        fmt::format("only if it is meant to have {}, put `{}` in its `sandbox`", what, line);
    return;
  }
  line.clear();
  error.fix = fmt::format(
      "a grant for that would also give it {}, so have it use another place, such as its data "
      "directory",
      what);
}

Error SandboxGate::record_denial(std::string_view what, std::string_view key,
                                 std::string_view item) {
  // Secrets go first, since one that is cut short would not be recognised.
  const auto shortened = [this](std::string_view text) {
    return plugin_.log().redact(text).substr(0, longest_grant);
  };
  const std::string action = printable_line(shortened(what));
  Error error{BH_ERROR_DENIED, "its sandbox does not let it " + action};
  SandboxRecord& record = plugin_.reported().sandbox;
  const auto known = std::ranges::find(record.denials, action, &SandboxRecord::Denial::what);
  if (known != record.denials.end()) {
    ++known->count;
    error.fix = known->fix;
    record.remember(*known);
    return error;
  }
  std::string grant = line_that_grants(*grants_, key, shortened(item));
  error.fix = grant.empty() ? "no grant allows that"
                            : fmt::format("to grant that, put `{}` in its `sandbox`", grant);
  if (const std::optional<ResolvedGrant> wanted = grant_of_files(key, shortened(item))) {
    mind_protected_places(*wanted, grant, error);
  }
  const SandboxRecord::Denial denial{action, grant, error.fix, 1};
  record.remember(denial);
  if (record.denials.size() < most_listed_denials) {
    record.denials.push_back(denial);
    plugin_.journal().add(BH_LOG_WARNING, "sandbox_denied", plugin_.id(),
                          error.reason + "; " + error.fix);
  } else {
    // So that a plugin cannot hide one behind others.
    ++record.unlisted_denials;
    plugin_.log().write_about(BH_LOG_WARNING, plugin_.id(), error.reason + "; " + error.fix);
  }
  return error;
}

} // namespace bulkhead
