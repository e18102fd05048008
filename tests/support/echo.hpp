// A plugin and a caller that add nothing of their own to the cost of a call.
#pragma once

#include <bulkhead/bulkhead.hpp>

namespace bulkhead::test {

// Its service `echo` replies with the arguments.
inline const bh_plugin* echo_plugin() {
  struct Echo {
    static void serve(const bh::Call& call) { call.request.reply(call.arguments); }
  };
  static const bh::Manifest<Echo> manifest({.id = "echo", .provides = {{"echo"}}});
  return manifest.raw();
}

inline constexpr const char* person_schema = R"({
  "type": "object", "required": ["name", "age"], "additionalProperties": false, "properties": {
    "name": {"type": "string", "minLength": 1}, "age": {"type": "integer", "minimum": 0}}})";

// The same plugin, whose method declares a schema for its arguments.
class CheckedEcho {
public:
  explicit CheckedEcho(const char* schema) {
    method_.size = sizeof method_;
    method_.name = "echo";
    method_.arguments = schema;
    service_.methods = methods_;
    plugin_.provides = services_;
  }
  CheckedEcho(const CheckedEcho&) = delete;
  CheckedEcho& operator=(const CheckedEcho&) = delete;

  [[nodiscard]] const bh_plugin* raw() const { return &plugin_; }

private:
  bh_plugin plugin_ = *echo_plugin();
  bh_service service_ = **plugin_.provides;
  bh_method method_{};
  const bh_method* methods_[2] = {&method_, nullptr};
  const bh_service* services_[2] = {&service_, nullptr};
};

// Calls `echo` that many times, each after the reply to the one before.
inline void call_echo(const bh::Host& host, bh::View arguments, int count,
                      std::uint32_t timeout_ms = BH_FOREVER) {
  struct Chain {
    const bh_context* context;
    bh::View arguments;
    std::uint32_t timeout_ms;
    int left;
    bool failed = false;

    static void BH_CALL next(void* user, const bh_error* error, const bh_value* reply) {
      Chain& self = *static_cast<Chain*>(user);
      self.failed = error != nullptr || reply->size != self.arguments.size();
      if (!self.failed && --self.left >= 0) {
        self.failed = self.context->call(self.context, "echo", "echo", self.arguments.raw(),
                                         self.timeout_ms, next, user, nullptr) != BH_OK;
      }
    }
  } chain{host.context().raw(), arguments, timeout_ms, count};
  Chain::next(&chain, nullptr, arguments.raw());
  host.run_until([&] { return chain.left < 0 || chain.failed; });
  if (chain.failed) {
    throw bh::Exception(BH_ERROR_FAILED, "a call of `echo` failed");
  }
}

} // namespace bulkhead::test
