#include "runtime_object.hpp"

#include <bulkhead/describe.h>

#include "files.hpp"
#include "text.hpp"
#include "values.hpp"

namespace bulkhead::node {

Napi::Function Runtime::define(Napi::Env env) {
  return DefineClass(env, "Runtime", {InstanceMethod<&Runtime::configure>("configure"),
                                      InstanceMethod<&Runtime::start>("start"),
                                      InstanceMethod<&Runtime::step>("step"),
                                      InstanceMethod<&Runtime::stop>("stop"),
                                      InstanceMethod<&Runtime::close>("destroy"),
                                      InstanceMethod<&Runtime::keep_alive>("keepAlive"),
                                      InstanceMethod<&Runtime::phase>("phase"),
                                      InstanceMethod<&Runtime::outcome>("outcome"),
                                      InstanceMethod<&Runtime::report>("report"),
                                      InstanceMethod<&Runtime::describe>("describe"),
                                      InstanceMethod<&Runtime::change>("change"),
                                      InstanceMethod<&Runtime::provide>("provide"),
                                      InstanceMethod<&Runtime::call>("call"),
                                      InstanceMethod<&Runtime::providers>("providers"),
                                      InstanceMethod<&Runtime::lock>("lock"),
                                      InstanceMethod<&Runtime::subscribe>("subscribe"),
                                      InstanceMethod<&Runtime::publish>("publish"),
                                      InstanceMethod<&Runtime::cancel>("cancel"),
                                      InstanceMethod<&Runtime::release>("release"),
                                      InstanceMethod<&Runtime::reply>("reply"),
                                      InstanceMethod<&Runtime::fail>("fail"),
                                      InstanceMethod<&Runtime::accept>("accept"),
                                      InstanceMethod<&Runtime::send>("send"),
                                      InstanceMethod<&Runtime::finish>("finish"),
                                      InstanceMethod<&Runtime::resume>("resume")});
}

Runtime::Runtime(const Napi::CallbackInfo& info) : ObjectWrap(info) {
  const Napi::Env env = info.Env();
  const auto given = info[0].As<Napi::Object>();
  const std::string home = text(given["home"], "home");
  const std::string helper = text(given["helper"], "helper");
  bh_host_options options{};
  options.size = sizeof options;
  options.flags = given.Get("flags").As<Napi::Number>().Uint32Value() | BH_HOST_TAKES_FILES;
  options.home = home.empty() ? nullptr : home.c_str();
  options.helper = helper.c_str();
  options.log_level = given.Get("logLevel").As<Napi::Number>();
  options.descriptor_ceiling = given.Get("descriptorCeiling").As<Napi::Number>();
  if (const Napi::Value log = given["log"]; log.IsFunction()) {
    log_ = std::make_shared<LogQueue>(log.As<Napi::Function>());
    options.user = log_.get();
    options.log = LogQueue::add;
  }
  // It was added after the log's own, and so runs before that.
  napi_add_env_cleanup_hook(env, destroy_at_exit, this);
  has_exit_hook_ = true;
  try {
    bh_error error;
    check(env, bh_runtime_create(&options, &runtime_, &error), error);
    context_ = bh_runtime_context(runtime_);
    items_ = static_cast<const bh_items_ext*>(context_->extension(context_, BH_EXT_ITEMS));
    std::int32_t descriptor = -1;
    check(env, bh_runtime_descriptor(runtime_, &descriptor, &error), error);
    watch_ = ReadinessWatch::start(descriptor, given.Get("onReadable").As<Napi::Function>());
  } catch (...) {
    destroy();
    throw;
  }
}

void Runtime::destroy_at_exit(void* self) {
  static_cast<Runtime*>(self)->has_exit_hook_ = false;
  static_cast<Runtime*>(self)->destroy();
}

// It waits for the plugins to stop, if they have not yet.
void Runtime::destroy() {
  if (std::exchange(has_exit_hook_, false)) {
    napi_remove_env_cleanup_hook(Env(), destroy_at_exit, this);
  }
  watch_.reset();
  if (runtime_ != nullptr) {
    // JavaScript will answer nothing more, and a plugin's `stop` may be waiting for it.
    while (!request_ids_.empty()) {
      refuse_request(request_ids_.extract(request_ids_.begin()).key());
    }
    bh_runtime_destroy(runtime_);
    runtime_ = nullptr;
  }
  if (log_ != nullptr) {
    std::exchange(log_, {})->close();
  }
  targets_.clear();
}

void Runtime::close(Arguments arguments) {
  if (log_ != nullptr) {
    log_->keep_program_alive(arguments.Env());
  }
  destroy();
}

bh_runtime* Runtime::raw(Napi::Env env) const {
  check(env, runtime_ == nullptr ? BH_ERROR_STOPPED : BH_OK,
        bh_error{BH_ERROR_STOPPED, 0, "the host is closed", ""});
  return runtime_;
}

Napi::Object Runtime::error_record(Napi::Env env, const bh_error& error) {
  Napi::Object record = Napi::Object::New(env);
  record["status"] = bh_status_name(error.status);
  record["reason"] = printable(error.reason);
  record["fix"] = printable(error.fix);
  record["retryable"] = error.retryable != 0;
  return record;
}

// src/native.ts makes a BulkheadError of what is thrown here.
void Runtime::check(Napi::Env env, bh_status status, const bh_error& error) {
  if (status != BH_OK) {
    throw Napi::Error(env, error_record(env, error));
  }
}

void Runtime::check(Napi::Env env, bh_status status, const char* what) {
  if (status != BH_OK) {
    bh_error error{status, status == BH_ERROR_OVERFLOW ? 1U : 0U, "", "the log says why"};
    std::snprintf(error.reason, sizeof error.reason, "the runtime refused %s: %s", what,
                  bh_status_name(status));
    check(env, status, error);
  }
}

std::string Runtime::text(Napi::Value value, const char* name) {
  std::string converted = value.IsString() ? bytes_of(value.As<Napi::String>()) : "";
  if (!value.IsString() || converted.find('\0') != std::string::npos) {
    throw Napi::TypeError::New(value.Env(), std::string(name) + " must be a string without NUL");
  }
  return converted;
}

Napi::Value Runtime::take(Napi::Env env, bh_value* value) {
  const std::unique_ptr<bh_value, decltype(&bh_value_free)> owned(value, bh_value_free);
  return to_javascript(env, *value);
}

void Runtime::configure(Arguments info) {
  bh_error error;
  if (info[0].IsString()) {
    const std::string path = text(info[0], "the config's path");
    return check(info.Env(), bh_runtime_configure_file(raw(info.Env()), path.c_str(), &error),
                 error);
  }
  const Converted config(info[0], "config");
  check(info.Env(), bh_runtime_configure(raw(info.Env()), config.raw(), &error), error);
}

void Runtime::start(Arguments info) {
  bh_error error;
  check(info.Env(), bh_runtime_start(raw(info.Env()), &error), error);
}

Napi::Value Runtime::step(Arguments info) {
  bh_runtime* const runtime = raw(info.Env());
  Napi::Array records = Napi::Array::New(info.Env());
  records_ = &records;
  record_count_ = 0;
  bh_runtime_step(runtime, 0); // if memory was short, the next step goes on
  records_ = nullptr;
  return records;
}

void Runtime::stop(Arguments info) {
  bh_runtime_stop(raw(info.Env()));
}

void Runtime::keep_alive(Arguments info) {
  if (watch_ != nullptr) {
    watch_->keep_alive(info[0].ToBoolean());
  }
}

Napi::Value Runtime::phase(Arguments info) {
  bh_phase now = BH_PHASE_STOPPED;
  bh_runtime_phase(raw(info.Env()), &now);
  return Napi::Number::New(info.Env(), now);
}

Napi::Value Runtime::outcome(Arguments info) {
  bh_outcome now = BH_OUTCOME_FAILED;
  bh_runtime_outcome(raw(info.Env()), &now);
  return Napi::Number::New(info.Env(), now);
}

// With true, as text.
Napi::Value Runtime::report(Arguments info) {
  bh_value* made = nullptr;
  bh_error error;
  check(info.Env(), bh_runtime_report(raw(info.Env()), &made, &error), error);
  if (info[0].ToBoolean()) {
    const std::unique_ptr<bh_value, decltype(&bh_value_free)> whole(made, bh_value_free);
    check(info.Env(), bh_report_to_text(whole.get(), &made, &error), error);
  }
  return take(info.Env(), made);
}

Napi::Value Runtime::describe(Arguments info) {
  bh_value* made = nullptr;
  bh_error error;
  check(info.Env(), bh_runtime_describe(raw(info.Env()), nullptr, &made, &error), error);
  return take(info.Env(), made);
}

} // namespace bulkhead::node

namespace {

Napi::Object export_runtime(Napi::Env env, Napi::Object exports) {
  exports["Runtime"] = bulkhead::node::Runtime::define(env);
  Napi::Array statuses = Napi::Array::New(env);
  for (bh_status status = BH_OK; status <= BH_ERROR_HUNG; ++status) {
    statuses[static_cast<std::uint32_t>(status)] = bh_status_name(status);
  }
  exports["statuses"] = statuses;
  exports["printable"] = Napi::Function::New(env, [](const Napi::CallbackInfo& info) {
    using namespace bulkhead::node;
    return Napi::String::New(info.Env(), printable(bytes_of(info[0].ToString())));
  });
  bulkhead::node::export_file_functions(env, exports);
  return exports;
}

} // namespace

NODE_API_MODULE(bulkhead, export_runtime)
