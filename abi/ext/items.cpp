#include "base/flags.hpp"
#include "extensions.hpp"
#include "services/call_stream.hpp"

namespace bulkhead::abi {
namespace {

// For a handle that is no stream. A plain caller must not take a reply for the whole answer.
Error refuse_items(Compartment& provider, bh_handle handle) {
  auto* const request = provider.find<Request>(handle);
  if (request == nullptr) {
    return Compartment::stale();
  }
  Error error{
      BH_ERROR_UNSUPPORTED, "this method streams items, and the call takes none",
      "call it as a stream: with `stream` in Node, Python and Rust, bh::ItemCall, or ext/items.h"};
  provider.remove(*request);
  request->answer(error);
  return error;
}

bh_status BH_CALL items_call(const bh_context* context, const char* service, const char* method,
                             const bh_value* arguments, uint32_t timeout_ms, uint32_t flags,
                             const bh_item_callbacks* callbacks, bh_value_fn done, void* user,
                             bh_handle* operation) {
  return on_loop(context, "items.call", [&](Compartment& caller) -> Result<void> {
    if (any_null(service, method, callbacks, done)) {
      return null_argument();
    }
    if (Result<> known = check_known_flags(flags, BH_REQUEST_TAKES_ITEMS | BH_REQUEST_SENDS_ITEMS);
        !known) {
      return known;
    }
    return Runtime::of(caller).plugin_parts().services.call(
        as_party(caller), {service, method, arguments, timeout_ms, {}, callbacks, flags}, done,
        user, operation);
  });
}

bh_status BH_CALL items_accept(const bh_context* context, bh_handle request,
                               const bh_item_callbacks* callbacks) {
  return on_loop(context, "items.accept", [&](Compartment& provider) -> Result<void> {
    StreamSide* const side = find_stream(provider, request);
    if (side == nullptr || provider.find<Request>(request) == nullptr) {
      return refuse_items(provider, request);
    }
    side->local().set_callbacks(callbacks);
    return {};
  });
}

// To be without credit is no mistake, so it is not logged as a refusal.
bh_status BH_CALL items_send(const bh_context* context, bh_handle stream, const bh_value* item) {
  bool has_credit = true;
  const bh_status status = on_loop(context, "items.send", [&](Compartment& sender) -> Result<void> {
    StreamSide* const side = find_stream(sender, stream);
    if (side == nullptr) {
      return refuse_items(sender, stream);
    }
    has_credit = side->local().ask_for_credit();
    if (!has_credit) {
      return {};
    }
    const Result<ItemCost> sent = side->send(item, sender.number());
    return sent ? Result<void>() : sent.error();
  });
  return has_credit ? status : BH_ERROR_BUSY;
}

bh_status BH_CALL items_finish(const bh_context* context, bh_handle operation) {
  return on_loop(context, "items.finish", [&](Compartment& caller) -> Result<void> {
    StreamSide* const side = find_stream(caller, operation);
    return side != nullptr ? side->finish(caller.number()) : Compartment::stale();
  });
}

bh_status BH_CALL items_set_paused(const bh_context* context, bh_handle stream, uint32_t paused) {
  return on_loop(context, "items.set_paused", [&](Compartment& reader) -> Result<void> {
    StreamSide* const side = find_stream(reader, stream);
    if (side == nullptr) {
      return Compartment::stale();
    }
    side->set_paused(paused != 0);
    return {};
  });
}

} // namespace

const bh_items_ext items_extension{sizeof(bh_items_ext), items_call,   items_accept,
                                   items_send,           items_finish, items_set_paused};

} // namespace bulkhead::abi
