// Describes each call, when it has completed, to the clients of `ctl trace`. It is known to
// Services only while there is such a client.
#pragma once

#include <list>

#include "control/exchange.hpp"
#include "services/services.hpp"

namespace bulkhead::control {

class Tracer final : Services::Interceptor, Pinned {
public:
  Tracer(SharedParts& shared, Services& services) : shared_(shared), services_(services) {}

  struct Follower {
    std::shared_ptr<Exchange> exchange;
    std::string id; // unless it is empty, only the calls that this plugin makes or serves
    bool with_values;
    std::uint64_t least_ns; // a call that takes less is left out
  };

  void add_follower(Follower follower);
  void remove_departed_followers();

private:
  struct TracedCall {
    Tracer* tracer;
    bh_value_fn done;
    void* user;
    const Call* source;
    std::string caller;
    std::string provider; // empty if there was none at the time
    std::string service;
    std::string method;
    std::vector<std::string> files{}; // noted at once, since they are closed before the completion
    std::optional<Value> arguments{}; // only if someone wants values
    std::list<TracedCall>::iterator place{};

    [[nodiscard]] bool concerns(const Follower& follower) const {
      return follower.id.empty() || follower.id == caller || follower.id == provider;
    }
  };

  void intercept(const Call& source, const Compartment* provider, const Services::Message& message,
                 bh_value_fn& done, void*& user) noexcept override;
  static void BH_CALL completed(void* user, const bh_error* error, const bh_value* reply);
  [[nodiscard]] Value describe(const TracedCall& call, const CallRecord& times,
                               const bh_error* error, View reply, bool with_values) const;

  SharedParts& shared_;
  Services& services_;
  std::vector<Follower> followers_;
  std::list<TracedCall> calls_;
};

} // namespace bulkhead::control
