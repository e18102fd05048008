#include "service.hpp"

#include <algorithm>

#include "environment.hpp"

namespace bulkhead::credentials {
namespace {

// Other programs wait 30 s for this lock.
constexpr std::int64_t default_hold_ms = 20'000;

Caller caller_of(const bh::Call& call) {
  return {call.caller, (call.caller_flags & BH_CALLER_SANDBOXED) != 0};
}

} // namespace

Service::Service(bh::Context context, const Config& config)
    : context_(context), settings_(read_settings(config, context.home())),
      store_(context, settings_.path, settings_.allow_exposed), updates_(context),
      background_(context) {}

Task<> Service::start() {
  *co_await store_.refresh();
  background_.start(poll());
  if (settings_.tidy_at_boot) {
    *co_await store_.tidy();
  }
}

// Unlike a watch, this takes no descriptor, and sees through links, mounts and network shares.
Task<> Service::poll() {
  while (settings_.poll_ms != 0) {
    *co_await context_.sleep(settings_.poll_ms);
    static_cast<void>(co_await store_.refresh()); // the store reports a failure as degradation
  }
}

Task<Value> Service::get(const bh::Call& call) {
  const std::string name = name_in(call, Right::read);
  *co_await refresh_for(call);
  const Value value = look_up(name);
  if (value.is_null()) {
    co_return Error{BH_ERROR_NOT_FOUND, "no credential is named " + name};
  }
  co_return bh::map(
      {{"value", value}, {"source", exported(name).is_null() ? "file" : "environment"}});
}

Task<Value> Service::list(const bh::Call& call) {
  *co_await refresh_for(call);
  Value refs = bh::list();
  Value records = bh::list();
  for (const auto& [name, value] : store_.entries()) {
    if (settings_.access.allows(caller_of(call), Right::read, name)) {
      (is_ref_name(name) ? refs : records).push(name);
    }
  }
  co_return bh::map({{"refs", refs}, {"records", records}});
}

Task<Value> Service::set(const bh::Call& call) {
  const std::string name = name_in(call, Right::write);
  const Value value = value_in(call, name, false);
  const Store::Decide decide = [&] { return std::optional(value); };
  *co_await write(call, name, decide);
  co_return bh::map();
}

Task<Value> Service::unset(const bh::Call& call) {
  const std::string name = name_in(call, Right::write);
  bool present = false;
  const Store::Decide decide = [&] {
    present = store_.entries().contains(name);
    return present ? std::optional(Value()) : std::nullopt;
  };
  *co_await write(call, name, decide);
  co_return bh::map({{"removed", present}});
}

Task<Value> Service::create(const bh::Call& call) {
  const std::string name = name_in(call, Right::write);
  const Value value = value_in(call, name, false);
  Value present;
  const Store::Decide decide = [&] {
    present = look_up(name);
    return present.is_null() ? std::optional(value) : std::nullopt;
  };
  // It is nearly always there already. Then no lock is needed, and a read-only home will do.
  *co_await refresh_for(call);
  if (decide()) {
    *co_await write(call, name, decide);
  }
  co_return bh::map(
      {{"value", present.is_null() ? value : present}, {"created", present.is_null()}});
}

Task<Value> Service::compare_and_set(const bh::Call& call) {
  const std::string name = name_in(call, Right::write);
  if (call.arguments.find("expected") == nullptr) {
    co_return Error{BH_ERROR_ARGUMENT, "`expected` is missing; null expects no entry"};
  }
  const Value value = value_in(call, name, true);
  const Store::Decide decide = [&] {
    if (look_up(name) != call.arguments["expected"]) {
      throw bh::Exception(BH_ERROR_CONFLICT, name + " does not have the expected value");
    }
    return std::optional(value);
  };
  *co_await write(call, name, decide);
  co_return bh::map();
}

Task<Value> Service::flatten(const bh::Call& call) {
  settings_.access.check(caller_of(call), Right::write, "*").check();
  const WriteLock held = *co_await lock_for(call);
  *co_await store_.flatten(held.lock).uninterrupted();
  co_return bh::map();
}

Task<> Service::begin_update(const bh::Call& call) {
  const std::string name = name_in(call, Right::write);
  const View asked = call.arguments["hold_ms"];
  const std::int64_t hold_ms = asked.is_null() ? default_hold_ms : asked.integer_or(0);
  if (hold_ms <= 0 || hold_ms >= BH_FOREVER) {
    throw bh::Exception(BH_ERROR_ARGUMENT, "`hold_ms` must be a positive number of milliseconds");
  }
  WriteLock held = *co_await lock_for(call);
  // A bad file must fail the call now, before the caller spends a token that works only once.
  *co_await store_.refresh();
  const std::int64_t id = updates_.open(std::string(call.caller), name, std::move(held.lock),
                                        static_cast<std::uint32_t>(hold_ms));
  // It replies itself, to learn whether the caller has just given up and will never end the update.
  if (!call.request.reply(bh::map({{"update", id}, {"value", look_up(name)}}))) {
    static_cast<void>(updates_.close());
  }
}

Task<Value> Service::commit_update(const bh::Call& call) {
  const std::string name = *updates_.name_of(call.arguments["update"].integer_or(0), call.caller);
  const Value value = value_in(call, name, true);
  const bh::Lock lock = updates_.close();
  warn_if_shadowed(name);
  const Store::Decide decide = [&] { return std::optional(value); };
  // The new token is saved even if its caller stops waiting.
  *co_await store_.change(lock, name, decide).uninterrupted();
  co_return bh::map();
}

Value Service::cancel_update(const bh::Call& call) {
  updates_.name_of(call.arguments["update"].integer_or(0), call.caller).check();
  static_cast<void>(updates_.close());
  return bh::map();
}

std::string Service::name_in(const bh::Call& call, Right right) const {
  const std::string_view name = call.arguments["name"].string();
  check_name(name).check();
  settings_.access.check(caller_of(call), right, name).check();
  return std::string(name);
}

Value Service::value_in(const bh::Call& call, std::string_view name, bool may_be_null) const {
  // A misspelt key must not read as null, and so delete the entry.
  const bh_value* value = call.arguments.find("value");
  if (value == nullptr) {
    throw bh::Exception(BH_ERROR_ARGUMENT, "`value` is missing");
  }
  if (!may_be_null || value->type != BH_NULL) {
    check_value(name, value).check();
  }
  store_.conceal(value);
  return View(value);
}

Value Service::exported(const std::string& name) const {
  const bool counts =
      settings_.environment == Environment::ahead_of_file ||
      (settings_.environment == Environment::behind_file && !store_.entries().contains(name));
  const std::string text = counts && is_ref_name(name) ? environment_value(name) : "";
  Value value = text.empty() ? Value() : Value(text);
  store_.conceal(value);
  return value;
}

void Service::warn_if_shadowed(const std::string& name) const {
  if (settings_.environment == Environment::ahead_of_file && !exported(name).is_null()) {
    context_.log(BH_LOG_WARNING,
                 name +
                     " is exported, and with `environment: first` that value hides the stored one");
  }
}

Value Service::look_up(const std::string& name) const {
  if (Value value = exported(name); !value.is_null()) {
    return value;
  }
  const auto entry = store_.entries().find(name);
  return entry != store_.entries().end() ? entry->second : Value();
}

Task<> Service::refresh_for(const bh::Call& call) {
  const bh::Turns::Turn turn = *co_await reads_.take(call.caller);
  static_cast<void>(co_await store_.refresh());
}

Task<Service::WriteLock> Service::lock_for(const bh::Call& call) {
  const std::uint64_t called_ns = context_.now_ns();
  bh::Turns::Turn turn = *co_await writes_.take(call.caller);
  // Giving up just before the caller does tells it who is in the way.
  const std::uint64_t allowed_ms =
      std::min(settings_.lock_timeout_ms, call.timeout_ms - call.timeout_ms / 10);
  const std::uint64_t waited_ms = std::min((context_.now_ns() - called_ns) / 1'000'000, allowed_ms);
  bh::Lock lock = *co_await store_.lock(static_cast<std::uint32_t>(allowed_ms - waited_ms));
  co_return WriteLock{std::move(turn), std::move(lock)};
}

// A cancellation drops a write until it has the lock. After that the write is finished and
// announced.
Task<> Service::write(const bh::Call& call, const std::string& name, const Store::Decide& decide) {
  const WriteLock held = *co_await lock_for(call);
  warn_if_shadowed(name);
  *co_await store_.change(held.lock, name, decide).uninterrupted();
}

} // namespace bulkhead::credentials
