// The host's part of a sandbox. Each message of a helper passes it first, and it stops the calls,
// events and subscriptions that the plugin has no grant for. It also keeps the record of denials.
#pragma once

#include "isolation/call_relay.hpp"
#include "lock/confinement.hpp"
#include "sandbox/denial.hpp"
#include "supervisor/life/plugin.hpp"

namespace bulkhead {

class SandboxGate : Pinned {
public:
  SandboxGate(Plugin& plugin, CallRelay& relay);
  ~SandboxGate();

  // True if it has dealt with the frame, which must then go no further.
  bool receive(const Frame& frame) { return grants_ != nullptr && examine(frame); }

  // Whether the frame may tell of a failure that a denial has caused.
  [[nodiscard]] bool may_follow_denial(const Frame& frame) const {
    return grants_ != nullptr &&
           (frame.type() == MessageType::failed || frame.type() == MessageType::started ||
            (frame.type() == MessageType::answer && !frame.value(1).is_null()));
  }

  // For a helper that was forked inside the sandbox of that one.
  void inherit(const SandboxGate& parent) {
    compartments_confinement_ = confinement_ = parent.confinement_;
  }

  // One that the broker has reported.
  void note(const Denial& denial);

  // Once the helper has described its sandbox: whether the library may be loaded in it.
  [[nodiscard]] Result<void> judge_grants(const Frame& description);

private:
  bool examine(const Frame& frame);
  bool stops_call(const Frame& frame);
  bool stops_topic(std::string_view verb, std::string_view topic);
  void take_confinement(const Frame& frame);

  [[nodiscard]] std::optional<ResolvedGrant> grant_of_files(std::string_view key,
                                                            std::string_view item) const;
  void mind_protected_places(const ResolvedGrant& wanted, std::string& line, Error& error) const;

  // Gives the error for the plugin.
  Error record_denial(std::string_view what, std::string_view key, std::string_view item);

  Plugin& plugin_;
  CallRelay& relay_;
  const SandboxGrants* grants_;
  std::shared_ptr<const lock::Confinement>& compartments_confinement_;
  std::shared_ptr<const lock::Confinement>
      confinement_; // null until the helper has confined itself
};

} // namespace bulkhead
