// context.h
#include "edge.hpp"

namespace bulkhead::abi {
namespace {

bh_status BH_CALL context_log(const bh_context* context, bh_log_level level, const char* message) {
  if (any_null(context, message) || level < BH_LOG_DEBUG || level > BH_LOG_ERROR) {
    return BH_ERROR_ARGUMENT;
  }
  return reporting(nullptr, [&]() -> Result<void> {
    const Compartment& caller = Compartment::of(context);
    caller.log().write(level, caller.id(), message);
    return {};
  });
}

const void* BH_CALL context_extension(const bh_context* context, const char* id) {
  return any_null(context, id) ? nullptr : find_extension(Compartment::of(context), id);
}

bh_status BH_CALL context_call(const bh_context* context, const char* service, const char* method,
                               const bh_value* arguments, uint32_t timeout_ms, bh_value_fn done,
                               void* user, bh_handle* operation) {
  return on_loop(context, "call", [&](Compartment& caller) -> Result<void> {
    if (any_null(service, method, done)) {
      return null_argument();
    }
    return Runtime::of(caller).plugin_parts().services.call(
        as_party(caller), {service, method, arguments, timeout_ms}, done, user, operation);
  });
}

Result<void> answer(Compartment& caller, bh_handle handle, Result<View> value) {
  auto* const request = caller.find<Request>(handle);
  if (request == nullptr) {
    return Compartment::stale();
  }
  caller.remove(*request);
  request->answer(std::move(value));
  return {};
}

// A failure stays one, even if its author forgot the status.
Error as_failure(const bh_error& raw) {
  Error error = Error::from(raw);
  error.status = error.status == BH_OK ? BH_ERROR_FAILED : error.status;
  return error;
}

bh_status BH_CALL context_reply(const bh_context* context, bh_handle request,
                                const bh_value* value) {
  return on_loop(context, "reply",
                 [&](Compartment& caller) { return answer(caller, request, View(value)); });
}

bh_status BH_CALL context_fail(const bh_context* context, bh_handle request,
                               const bh_error* error) {
  return on_loop(context, "fail", [&](Compartment& caller) {
    return error == nullptr
               ? null_argument()
               : answer(caller, request, caller.log().redact(as_failure(*error), caller.id()));
  });
}

bh_status BH_CALL context_publish(const bh_context* context, const char* topic,
                                  const bh_value* value) {
  return on_loop(context, "publish", [&](Compartment& caller) -> Result<void> {
    if (topic == nullptr) {
      return null_argument();
    }
    return caller.is_open()
               ? Runtime::of(caller).plugin_parts().events.publish(caller, topic, value)
               : caller.admit();
  });
}

bh_status BH_CALL context_subscribe(const bh_context* context, const char* topic,
                                    bh_event_fn receive, void* user, bh_handle* subscription) {
  return on_loop(context, "subscribe", [&](Compartment& caller) -> Result<void> {
    if (any_null(topic, receive)) {
      return null_argument();
    }
    const Result<bh_handle> made =
        Runtime::of(caller).plugin_parts().events.subscribe(caller, topic, receive, user);
    if (!made) {
      return made.error();
    }
    if (subscription != nullptr) {
      *subscription = *made;
    }
    return {};
  });
}

bh_status BH_CALL context_cancel(const bh_context* context, bh_handle handle) {
  return on_loop(context, "cancel", [&](Compartment& caller) -> Result<void> {
    auto* const operation = caller.find<Operation>(handle);
    if (operation == nullptr) {
      return Compartment::stale();
    }
    if (!operation->finished()) {
      operation->cancel();
    }
    return {};
  });
}

bh_status BH_CALL context_release(const bh_context* context, bh_handle handle) {
  return on_loop(context, "release", [&](Compartment& caller) -> Result<void> {
    auto* const resource = caller.find<Resource>(handle);
    if (resource == nullptr) {
      return Compartment::stale();
    }
    caller.release(*resource);
    return {};
  });
}

bh_status BH_CALL context_give_up(const bh_context* context, const bh_error* error) {
  return on_loop(context, "give_up", [&](Compartment& caller) -> Result<void> {
    if (error == nullptr) {
      return null_argument();
    }
    if (!caller.is_open()) {
      return caller.admit();
    }
    caller.give_up(as_failure(*error));
    return {};
  });
}

} // namespace

bh_context context_table() {
  return {.abi_version = BH_ABI_VERSION,
          .reserved = 0,
          .id = "",
          .home = "",
          .log = context_log,
          .extension = context_extension,
          .call = context_call,
          .reply = context_reply,
          .fail = context_fail,
          .publish = context_publish,
          .subscribe = context_subscribe,
          .cancel = context_cancel,
          .release = context_release,
          .give_up = context_give_up,
          .status_name = bh_status_name,
          .value_copy = bh_value_copy,
          .value_from_json = bh_value_from_json,
          .value_to_json = bh_value_to_json,
          .value_free = bh_value_free};
}

} // namespace bulkhead::abi
