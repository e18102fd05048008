#include "services/services.hpp"

#include <fmt/format.h>

#include "services/call.hpp"
#include "text/quantities.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t most_spare_calls = 1024;
constexpr std::size_t longest_call_name = 1024;

} // namespace

Result<void> check_call_names(std::string_view service, std::string_view method) {
  if (service.size() > longest_call_name || method.size() > longest_call_name) {
    return Error{BH_ERROR_TOO_LARGE, "the name of a service or method has at most 1,024 bytes"};
  }
  return {};
}

Error call_timed_out(std::string_view service, std::string_view method, std::uint32_t timeout_ms) {
  return {BH_ERROR_TIMEOUT,
          fmt::format("{}.{} did not answer within {}", service, method, duration_text(timeout_ms)),
          {},
          true};
}

Services::Services(Compartment& host, HostLink* host_link) {
  spare_calls_.reserve(most_spare_calls);
  if (host_link == nullptr) {
    return;
  }
  host.is_stand_in = true;
  others_ = {
      .compartment = &host,
      .instance = 1, // the host's compartment is opened once
      .self = host_link,
      .serve = [](void* link, const bh_context*,
                  const bh_request* request) { static_cast<HostLink*>(link)->call(*request); },
      .abandoned = [](void* link, const bh_context*,
                      bh_handle request) { static_cast<HostLink*>(link)->abandon(request); },
      .flags = BH_SERVICE_TAKES_ITEMS};
}

Services::~Services() = default;

void Services::offer(const Provided& service, Compartment& compartment, void* self) {
  directory.set(service.name, {&compartment, compartment.instance(), service.version, self,
                               service.serve, service.abandoned, service.flags});
}

// A call that has come from the host must not be sent back there.
Directory::Found Services::find(std::string_view address, const Compartment& caller) const {
  Directory::Found found = directory.find(address, caller);
  if (found.provider == nullptr && others_.compartment != nullptr) {
    found.provider = caller.is_stand_in ? nullptr : &others_;
    found.depends_on_caller = true;
  }
  return found;
}

Result<void> Services::call(Compartment& caller, const Message& message, bh_value_fn done,
                            void* user, bh_handle* operation) {
  if (Result<void> admitted = caller.admit(); !admitted) {
    return admitted;
  }
  if (Result<void> named = check_call_names(message.service, message.method); !named) {
    return named;
  }
  if (spare_calls_.empty()) {
    spare_calls_.push_back(std::make_unique<Call>(*this, caller.loop()));
  }
  Result<void> begun = spare_calls_.back()->begin(caller, message, done, user, operation);
  if (begun) {
    // Its caller's compartment owns it until it has completed.
    static_cast<void>(spare_calls_.back().release());
  }
  spare_calls_.pop_back();
  return begun;
}

} // namespace bulkhead
