// The part of Runtime that is about calls, streams, events and locks.
#include <bulkhead/change.h>
#include <bulkhead/ext/lock.h>
#include <bulkhead/ext/providers.h>

#include "runtime_object.hpp"
#include "text.hpp"
#include "values.hpp"

namespace bulkhead::node {
namespace {

constexpr std::size_t read_ahead_of_all_streams = std::size_t{16} << 20U;

std::uint32_t whole_number(Napi::Value value) {
  return value.As<Napi::Number>().Uint32Value();
}

// Node cuts a text that is too long at a whole character.
template <std::size_t Size> void copy_text(Napi::Value text, char (&buffer)[Size]) {
  napi_get_value_string_utf8(text.Env(), text, buffer, Size, nullptr);
}

} // namespace

// Outside a step, as in the destroy, there is nobody to tell.
template <class Make> void Runtime::record(Kind kind, double id, Make make) noexcept {
  if (records_ == nullptr) {
    return;
  }
  const Napi::Env env = records_->Env();
  try {
    const Napi::Value content = make(env);
    records_->Set(record_count_, static_cast<int>(kind));
    records_->Set(record_count_ + 1, id);
    records_->Set(record_count_ + 2, content);
    record_count_ += 3;
  } catch (const std::exception&) {
    // The environment is ending.
  }
}

template <class Begin>
Napi::Value Runtime::begin(Napi::Env env, const char* what, Begin begin_with) {
  static_cast<void>(raw(env));
  const double id = ++last_id_;
  const bh_status status = begin_with(targets_.emplace(id, Target{this, id}).first->second);
  if (status != BH_OK) {
    targets_.erase(id);
  }
  check(env, status, what);
  return Napi::Number::New(env, id);
}

// BH_NO_HANDLE if it has ended.
bh_handle Runtime::handle_of(Napi::Value id) const {
  const auto found = targets_.find(id.As<Napi::Number>().DoubleValue());
  return found != targets_.end() ? found->second.handle : BH_NO_HANDLE;
}

void Runtime::ended(const Target& target, const bh_error* error, const bh_value* value) {
  const double id = target.id;
  const std::optional<bh_error> refusal = target.refusal     ? *target.refusal
                                          : value != nullptr ? check_all_is_text(*value, "reply")
                                                             : std::nullopt;
  error = refusal ? &*refusal : error;
  targets_.erase(id);
  record(error != nullptr ? Kind::failed : Kind::done, id, [&](Napi::Env env) {
    return error != nullptr ? error_record(env, *error)
                            : to_javascript(env, value != nullptr ? *value : bh_null());
  });
}

void BH_CALL Runtime::on_value(void* user, const bh_error* error, const bh_value* value) {
  const Target& target = *static_cast<Target*>(user);
  target.runtime->ended(target, error, value);
}

// The items before it are still read.
void Runtime::refuse_item(Target& target, const bh_error& refusal) {
  const bh_handle stream = target.handle;
  if (request_ids_.contains(stream)) {
    context_->fail(context_, stream, &refusal);
    on_abandoned(this, context_, stream);
  } else {
    target.refusal = std::make_unique<bh_error>(refusal);
    context_->cancel(context_, stream);
  }
}

void Runtime::pause(Target& target) {
  target.is_paused = true;
  items_->set_paused(context_, target.handle, 1);
}

// Items that have gone to JavaScript count against none of the runtime's limits. So a stream is
// paused until its reader waits, and again once its share of the read-ahead has gone there.
bh_item_callbacks Runtime::item_callbacks(Target& target) {
  const auto on_item = [](void* user, const bh_value* item) {
    Target& its = *static_cast<Target*>(user);
    if (const std::optional<bh_error> refusal = check_all_is_text(*item, "item")) {
      return its.runtime->refuse_item(its, *refusal);
    }
    its.runtime->record(Kind::item, its.id,
                        [&](Napi::Env env) { return to_javascript(env, *item); });
    its.unread += std::max<std::size_t>(size_of(*item), 1024);
    const std::size_t share = read_ahead_of_all_streams / its.runtime->targets_.size();
    if (its.unread >= std::min<std::size_t>(share, BH_ITEMS_WINDOW)) {
      its.runtime->pause(its);
    }
  };
  static constexpr auto tell = [](void* user, Kind kind) {
    const Target& its = *static_cast<Target*>(user);
    its.runtime->record(kind, its.id, [](Napi::Env env) { return env.Null(); });
  };
  return {sizeof(bh_item_callbacks),
          0,
          &target,
          on_item,
          [](void* user) { tell(user, Kind::finished); },
          [](void* user) { tell(user, Kind::credit); }};
}

// service, method, arguments, timeout, and the request's flags, which are 0 for a plain call.
Napi::Value Runtime::call(Arguments info) {
  const std::string service = text(info[0], "the service");
  const std::string method = text(info[1], "the method");
  const Converted arguments(info[2], "arguments", Converted::Files::allowed);
  const std::uint32_t timeout_ms = whole_number(info[3]);
  const std::uint32_t flags = whole_number(info[4]);
  return begin(info.Env(), "the call", [&](Target& target) {
    if (flags == 0) {
      return context_->call(context_, service.c_str(), method.c_str(), arguments.raw(), timeout_ms,
                            on_value, &target, &target.handle);
    }
    const bh_item_callbacks callbacks = item_callbacks(target);
    const bh_status status =
        items_->call(context_, service.c_str(), method.c_str(), arguments.raw(), timeout_ms, flags,
                     &callbacks, on_value, &target, &target.handle);
    if (status == BH_OK) {
      pause(target);
    }
    return status;
  });
}

Napi::Value Runtime::providers(Arguments info) {
  const std::string service = text(info[0], "the service");
  return begin(info.Env(), "to list the providers", [&](Target& target) {
    return static_cast<const bh_providers_ext*>(context_->extension(context_, BH_EXT_PROVIDERS))
        ->list(context_, service.c_str(), on_value, &target, &target.handle);
  });
}

// Takes the kind, the plugin's id unless it is a reload, and a config or undefined.
Napi::Value Runtime::change(Arguments info) {
  const bh_change_kind kind = whole_number(info[0]);
  const std::string id = kind == BH_CHANGE_KIND_RELOAD ? "" : text(info[1], "a plugin's id");
  const bool has_path = info[2].IsString();
  const std::string path = has_path ? text(info[2], "the config's path") : "";
  const Converted config(info[2], "config");
  const bh_config_layer layer{sizeof layer, 0, has_path ? path.c_str() : nullptr,
                              has_path ? nullptr : config.raw(), nullptr};
  const bh_config_layer* const layers[] = {&layer, nullptr};
  const bh_change_request wanted{
      sizeof wanted, kind, kind == BH_CHANGE_KIND_RELOAD ? nullptr : id.c_str(),
      kind != BH_CHANGE_KIND_RELOAD && info[2].IsUndefined() ? nullptr : layers};
  return begin(info.Env(), "the change", [&](Target& target) {
    bh_error error;
    const bh_status status =
        bh_runtime_change(runtime_, &wanted, on_value, &target, &target.handle, &error);
    if (status != BH_OK) {
      targets_.erase(double{target.id});
      check(info.Env(), status, error);
    }
    return status;
  });
}

// Once it is taken, the id is that of the lock.
Napi::Value Runtime::lock(Arguments info) {
  const std::string path = text(info[0], "the path");
  const bh_lock_options options{sizeof options, BH_LOCK_DURABLE, whole_number(info[1]), 0};
  const auto done = [](void* user, const bh_error* error, bh_handle taken) {
    Target& target = *static_cast<Target*>(user);
    if (error != nullptr) {
      return target.runtime->ended(target, error, nullptr);
    }
    target.handle = taken;
    target.runtime->record(Kind::done, target.id,
                           [&](Napi::Env env) { return Napi::Number::New(env, target.id); });
  };
  return begin(info.Env(), "the lock", [&](Target& target) {
    return static_cast<const bh_lock_ext*>(context_->extension(context_, BH_EXT_LOCK))
        ->acquire(context_, path.c_str(), &options, done, &target, &target.handle);
  });
}

// The record has the event and its size.
void BH_CALL Runtime::on_event(void* user, const bh_event* event) {
  Target& target = *static_cast<Target*>(user);
  const std::string topic = printable_name(event->topic);
  target.missed += event->missed;
  if (const std::optional<bh_error> refusal = check_all_is_text(*event->value, "its value")) {
    ++target.missed;
    const std::string message = std::string("an event of ") + event->publisher + " on `" + topic +
                                "` was dropped: " + refusal->reason;
    target.runtime->context_->log(target.runtime->context_, BH_LOG_WARNING, message.c_str());
    return;
  }
  const bh_member members[] = {{bh_string("topic"), bh_string(topic.c_str())},
                               {bh_string("publisher"), bh_string(event->publisher)},
                               {bh_string("value"), *event->value},
                               {bh_string("missed"), bh_integer(std::exchange(target.missed, 0))}};
  const bh_value fields[] = {bh_map(members, std::size(members)),
                             bh_integer(static_cast<std::int64_t>(size_of(*event->value)))};
  target.runtime->record(Kind::event, target.id, [&](Napi::Env env) {
    return to_javascript(env, bh_list(fields, std::size(fields)));
  });
}

Napi::Value Runtime::subscribe(Arguments info) {
  const std::string topic = text(info[0], "the topic");
  return begin(info.Env(), "the subscription", [&](Target& target) {
    return context_->subscribe(context_, topic.c_str(), on_event, &target, &target.handle);
  });
}

void Runtime::publish(Arguments info) {
  const std::string topic = text(info[0], "the topic");
  const Converted value(info[1], "value");
  static_cast<void>(raw(info.Env()));
  check(info.Env(), context_->publish(context_, topic.c_str(), value.raw()), "the event");
}

void Runtime::cancel(Arguments info) {
  if (const bh_handle handle = handle_of(info[0])) {
    context_->cancel(context_, handle);
  }
}

void Runtime::release(Arguments info) {
  if (const bh_handle handle = handle_of(info[0])) {
    context_->release(context_, handle);
    targets_.erase(info[0].As<Napi::Number>().DoubleValue());
  }
}

// ---- Services of the host ----

// Takes its name, and whether it takes files.
void Runtime::provide(Arguments info) {
  Service& service = services_.emplace_back(Service{text(info[0], "a service's name"), {}});
  service.raw.size = sizeof service.raw;
  service.raw.version = 1;
  service.raw.name = service.name.c_str();
  service.raw.serve = on_request;
  service.raw.abandoned = on_abandoned;
  service.raw.flags = BH_SERVICE_TAKES_ITEMS;
  if (info[1].ToBoolean()) {
    service.raw.flags |= BH_SERVICE_TAKES_FILES;
  }
  bh_error error;
  check(info.Env(), bh_runtime_provide(raw(info.Env()), &service.raw, this, &error), error);
}

void Runtime::refuse_request(bh_handle request) const {
  const bh_error error{BH_ERROR_UNAVAILABLE, 0, "the Node program is ending", ""};
  context_->fail(context_, request, &error);
}

void BH_CALL Runtime::on_request(void* self, const bh_context*, const bh_request* request) {
  Runtime& runtime = *static_cast<Runtime*>(self);
  if (runtime.records_ == nullptr) {
    return runtime.refuse_request(request->handle);
  }
  if (const std::optional<bh_error> refusal = check_all_is_text(*request->arguments, "arguments")) {
    runtime.context_->fail(runtime.context_, request->handle, &*refusal);
    return;
  }
  const double id = runtime.request_ids_[request->handle] = ++runtime.last_id_;
  runtime.targets_.emplace(id, Target{&runtime, id, request->handle});
  const bh_value fields[] = {bh_string(request->service), bh_string(request->method),
                             *request->arguments, bh_string(request->caller),
                             bh_integer(request->flags)};
  runtime.record(Kind::request, id, [&](Napi::Env env) {
    return to_javascript(env, bh_list(fields, std::size(fields)));
  });
}

void BH_CALL Runtime::on_abandoned(void* self, const bh_context*, bh_handle request) {
  Runtime& runtime = *static_cast<Runtime*>(self);
  if (const auto found = runtime.request_ids_.find(request); found != runtime.request_ids_.end()) {
    runtime.record(Kind::abandoned, found->second, [](Napi::Env env) { return env.Null(); });
    runtime.forget_request(request);
  }
}

void Runtime::forget_request(bh_handle request) {
  targets_.erase(request_ids_.extract(request).mapped());
}

void Runtime::reply(Arguments info) {
  const Converted value(info[1], "reply", Converted::Files::allowed);
  if (const bh_handle request = handle_of(info[0])) {
    context_->reply(context_, request, value.raw());
    forget_request(request);
  }
}

// id, status, reason, fix, retryable
void Runtime::fail(Arguments info) {
  bh_error error{info[1].As<Napi::Number>(), info[4].ToBoolean() ? 1U : 0U, "", ""};
  copy_text(info[2], error.reason);
  copy_text(info[3], error.fix);
  if (const bh_handle request = handle_of(info[0])) {
    context_->fail(context_, request, &error);
    forget_request(request);
  }
}

// ---- Items, for either side ----

void Runtime::accept(Arguments info) {
  if (const bh_handle request = handle_of(info[0])) {
    const bh_item_callbacks callbacks = item_callbacks(targets_.at(request_ids_.at(request)));
    items_->accept(context_, request, &callbacks);
  }
}

// Gives the name of the status.
Napi::Value Runtime::send(Arguments info) {
  const Converted item(info[1], "item");
  const bh_handle stream = handle_of(info[0]);
  return Napi::String::New(
      info.Env(), bh_status_name(stream != BH_NO_HANDLE ? items_->send(context_, stream, item.raw())
                                                        : BH_ERROR_STALE));
}

void Runtime::finish(Arguments info) {
  if (const bh_handle stream = handle_of(info[0])) {
    items_->finish(context_, stream);
  }
}

void Runtime::resume(Arguments info) {
  const auto found = targets_.find(info[0].As<Napi::Number>().DoubleValue());
  if (found == targets_.end()) {
    return;
  }
  found->second.unread = 0;
  if (std::exchange(found->second.is_paused, false)) {
    items_->set_paused(context_, found->second.handle, 0);
  }
}

} // namespace bulkhead::node
