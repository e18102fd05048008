// The functions of host.h that take a runtime.
#include <array>

#include "base/flags.hpp"
#include "base/sized.hpp"
#include "host_edge.hpp"
#include "os/event_loop.hpp"
#include "os/library.hpp"
#include "os/location.hpp"
#include "os/sandbox.hpp"
#include "os/thread.hpp"
#include "report/building/report.hpp"
#include "services/declared_schemas.hpp"
#include "text/paths.hpp"
#include "value/packed.hpp"

using namespace bulkhead;
using namespace bulkhead::abi;

namespace {

template <class Body> bh_status before_start(bh_runtime* runtime, bh_error* error, Body body) {
  return on_loop_thread(runtime, error, [&]() -> Result<void> {
    if (runtime->phase() != BH_PHASE_CREATED) {
      return Error{BH_ERROR_STATE, "this must be done before bh_runtime_start"};
    }
    return body();
  });
}

// The working directory may change, or be removed, while the runtime runs.
std::string resolved_once(const char* path) {
  return os::without_parent_steps(*os::absolute_path(*expand_tilde(path)));
}

RuntimeOptions read_options(const bh_host_options& given) {
  if (given.size == 0) {
    throw bh::Exception(BH_ERROR_ARGUMENT, "the options lack their `size`");
  }
  const bh_host_options host = read_sized(given);
  check_known_flags(host.flags, BH_HOST_NO_STORED_REPORT | BH_HOST_SAFE_MODE | BH_HOST_CONTROL |
                                    BH_HOST_FAULT_HANDLER | BH_HOST_TAKES_FILES)
      .check();
  RuntimeOptions options;
  options.flags = host.flags;
  options.ceiling = host.descriptor_ceiling;
  options.log_level = host.log_level != 0 ? host.log_level : bh_log_level{BH_LOG_INFO};
  options.table = context_table();
  options.own_binary = os::own_binary_path();
  if (host.home != nullptr && *host.home != '\0') {
    options.home = resolved_once(host.home);
  }
  if ((host.flags & BH_HOST_CONTROL) != 0 && options.home.empty()) {
    throw bh::Exception(BH_ERROR_ARGUMENT, "a host with control (BH_HOST_CONTROL) needs a `home`");
  }
  if (host.helper != nullptr && *host.helper != '\0') {
    options.helper = resolved_once(host.helper);
  }
  options.python = host.python != nullptr ? host.python : "";
  if (options.python.find('/') != std::string::npos) {
    options.python = resolved_once(host.python);
  }
  if (host.log != nullptr) {
    options.log = [host](bh_log_level level, const char* source, const char* message) {
      host.log(host.user, level, source, message);
    };
  }
  if (host.wake != nullptr) {
    options.wake = [host] { host.wake(host.user); };
  }
  return options;
}

} // namespace

bh_status BH_CALL bh_runtime_create(const bh_host_options* options, bh_runtime** runtime,
                                    bh_error* error) {
  return reporting(error, [&]() -> Result<void> {
    if (runtime == nullptr) {
      return null_argument();
    }
    *runtime = nullptr;
    bh_host_options defaults{};
    defaults.size = sizeof defaults;
    auto made =
        std::make_unique<bh_runtime>(read_options(options != nullptr ? *options : defaults));
    made->open().check();
    add_bundled_plugins(made->catalog());
    *runtime = made.release();
    return {};
  });
}

bh_status BH_CALL bh_runtime_destroy(bh_runtime* runtime) {
  return outside_callbacks(runtime, nullptr, [&]() -> Result<void> {
    if (!runtime->close()) {
      return Error{BH_ERROR_TIMEOUT};
    }
    delete runtime;
    return {};
  });
}

bh_status BH_CALL bh_runtime_add_plugin(bh_runtime* runtime, const bh_plugin* plugin,
                                        bh_error* error) {
  return before_start(runtime, error, [&] { return runtime->catalog().add(plugin, false); });
}

bh_status BH_CALL bh_runtime_provide(bh_runtime* runtime, const bh_service* service, void* self,
                                     bh_error* error) {
  return before_start(runtime, error, [&]() -> Result<void> {
    const Result<Provided> provided = read_service(service);
    if (!provided) {
      return provided.error();
    }
    const ServiceDescription description = *read_host_service_description(*service);
    runtime->supervisor().add_host_service(*provided, runtime->host(), self).check();
    enforce_schemas(description, runtime->host().schemas());
    return {};
  });
}

bh_status BH_CALL bh_runtime_add_extension(bh_runtime* runtime, const char* id, const void* table,
                                           bh_error* error) {
  return before_start(runtime, error, [&]() -> Result<void> {
    return any_null(id, table) ? null_argument() : runtime->shared().host_extensions.add(id, table);
  });
}

bh_status BH_CALL bh_runtime_load_extension(bh_runtime* runtime, const char* id,
                                            const char* library, bh_error* error) {
  return before_start(runtime, error, [&]() -> Result<void> {
    if (any_null(id, library)) {
      return null_argument();
    }
    return runtime->shared().host_extensions.load(
        id, os::library_meant(*os::absolute_path(*expand_tilde(library))));
  });
}

bh_status BH_CALL bh_runtime_configure_file(bh_runtime* runtime, const char* path,
                                            bh_error* error) {
  return on_loop_thread(runtime, error, [&] {
    return path == nullptr ? null_argument()
                           : runtime->configure_layers(
                                 std::array{bh_config_layer{0, 0, path, nullptr, nullptr}});
  });
}

bh_status BH_CALL bh_runtime_configure(bh_runtime* runtime, const bh_value* config,
                                       bh_error* error) {
  return on_loop_thread(runtime, error, [&] {
    return config == nullptr ? null_argument()
                             : runtime->configure_layers(
                                   std::array{bh_config_layer{0, 0, nullptr, config, nullptr}});
  });
}

const bh_context* BH_CALL bh_runtime_context(bh_runtime* runtime) {
  return runtime != nullptr ? runtime->host().context() : nullptr;
}

bh_status BH_CALL bh_runtime_start(bh_runtime* runtime, bh_error* error) {
  return on_loop_thread(runtime, error, [&] { return runtime->start(Runtime::Purpose::run); });
}

bh_status BH_CALL bh_runtime_run(bh_runtime* runtime, bh_phase phase) {
  return outside_callbacks(runtime, nullptr, [&]() -> Result<void> {
    if (phase > BH_PHASE_STOPPED) {
      return Error{BH_ERROR_ARGUMENT};
    }
    if (runtime->phase() == BH_PHASE_CREATED && phase > BH_PHASE_CREATED &&
        phase < BH_PHASE_STOPPING) {
      return Error{BH_ERROR_STATE}; // it would wait for ever
    }
    runtime->run_until(phase);
    return {};
  });
}

bh_status BH_CALL bh_runtime_step(bh_runtime* runtime, uint32_t wait_ms) {
  const auto step = [&] {
    runtime->step(wait_ms);
    return Result<void>();
  };
  return outside_callbacks(runtime, nullptr, step, true);
}

bh_status BH_CALL bh_runtime_next_timeout(bh_runtime* runtime, uint32_t* timeout_ms) {
  if (any_null(runtime, timeout_ms)) {
    return BH_ERROR_ARGUMENT;
  }
  if (!runtime->shared().loop.is_own_thread()) {
    return BH_ERROR_WRONG_THREAD;
  }
  *timeout_ms = runtime->shared().loop.next_timeout();
  return BH_OK;
}

bh_status BH_CALL bh_runtime_descriptor(bh_runtime* runtime, int32_t* descriptor, bh_error* error) {
  return outside_callbacks(runtime, error, [&]() -> Result<void> {
    if (descriptor == nullptr) {
      return null_argument();
    }
    const bool is_new = !runtime->shared().loop.is_polled();
    *descriptor = *runtime->shared().loop.open_for_polling();
    runtime->shared().audit.expect(is_new ? os::descriptors_for_polling : 0);
    return {};
  });
}

bh_status BH_CALL bh_runtime_run_thread(bh_runtime* runtime, bh_error* error) {
  return outside_callbacks(runtime, error, [&]() -> Result<void> {
    auto handed_over = std::make_shared<std::mutex>();
    const std::scoped_lock lock(*handed_over, runtime->thread_mutex);
    auto thread = os::start_thread("bulkhead-loop", [runtime, handed_over] {
      handed_over->lock();
      handed_over->unlock();
      while (bh_runtime_run(runtime, BH_PHASE_STOPPED) != BH_OK) {
        runtime->request_stop(); // out of memory
      }
    });
    if (!thread) {
      return thread.error();
    }
    runtime->thread = std::move(*thread);
    runtime->shared().loop.set_thread(runtime->thread.get_id());
    return {};
  });
}

bh_status BH_CALL bh_runtime_join(bh_runtime* runtime) {
  if (runtime == nullptr) {
    return BH_ERROR_ARGUMENT;
  }
  if (runtime->shared().loop.is_own_thread()) {
    return BH_ERROR_WRONG_THREAD;
  }
  const std::lock_guard lock(runtime->thread_mutex);
  if (!runtime->thread.joinable()) {
    return BH_ERROR_STATE;
  }
  runtime->thread.join();
  runtime->shared().loop.set_thread(std::this_thread::get_id());
  return BH_OK;
}

bh_status BH_CALL bh_runtime_stop(bh_runtime* runtime) {
  if (runtime == nullptr) {
    return BH_ERROR_ARGUMENT;
  }
  runtime->request_stop();
  return BH_OK;
}

bh_status BH_CALL bh_runtime_call(bh_runtime* runtime, const char* service, const char* method,
                                  const bh_value* arguments, uint32_t timeout_ms, bh_value** reply,
                                  bh_error* error) {
  return reporting(error, [&]() -> Result<void> {
    if (runtime == nullptr) {
      return null_argument();
    }
    if (const Loop& loop = runtime->shared().loop; loop.is_own_thread() && loop.stepping()) {
      return Error{BH_ERROR_STATE, "a callback cannot wait for a call",
                   "use `call` of the context there"};
    }
    return runtime->host_calls().call({service, method, arguments, timeout_ms}, reply,
                                      [runtime] { runtime->step(BH_FOREVER); });
  });
}

bh_status BH_CALL bh_runtime_begin_call(bh_runtime* runtime, const char* service,
                                        const char* method, const bh_value* arguments,
                                        uint32_t timeout_ms, bh_value_fn done, void* user,
                                        bh_error* error) {
  return reporting(error, [&]() -> Result<void> {
    return runtime == nullptr
               ? null_argument()
               : runtime->host_calls().begin({service, method, arguments, timeout_ms}, done, user);
  });
}

bh_status BH_CALL bh_runtime_phase(bh_runtime* runtime, bh_phase* phase) {
  if (any_null(runtime, phase)) {
    return BH_ERROR_ARGUMENT;
  }
  *phase = runtime->phase();
  return BH_OK;
}

bh_status BH_CALL bh_runtime_outcome(bh_runtime* runtime, bh_outcome* outcome) {
  if (any_null(runtime, outcome)) {
    return BH_ERROR_ARGUMENT;
  }
  *outcome = runtime->outcome();
  return BH_OK;
}

bh_status BH_CALL bh_runtime_report(bh_runtime* runtime, bh_value** report, bh_error* error) {
  return on_loop_thread(runtime, error, [&]() -> Result<void> {
    if (report == nullptr) {
      return null_argument();
    }
    *report = export_value(build_report(runtime->report_sources()));
    return {};
  });
}
