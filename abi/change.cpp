// change.h, upgrade.h, and the changes of host.h.
#include <bulkhead/change.h>
#include <bulkhead/cpp/callback.hpp>
#include <bulkhead/upgrade.h>

#include <array>

#include "host_edge.hpp"
#include "layer_arguments.hpp"
#include "report/building/change_result.hpp"

using namespace bulkhead;
using namespace bulkhead::abi;

namespace {

// The change may outlast this wait for it, and finds it again by its handle.
class WaitForChange final : public Operation {
public:
  using Deliver = std::function<void(const bh_error*, const bh_value*)>;

  WaitForChange(Compartment& host, Deliver deliver)
      : Operation(host), deliver_(std::move(deliver)) {}

  void start() {}

  static Change::Done completion(Runtime& runtime, bh_handle wait) {
    return [&runtime, wait](const Change& change) {
      if (auto* const self = runtime.host().find<WaitForChange>(wait);
          self != nullptr && !self->finished()) {
        Result<Value> result = describe_change(runtime.report_sources(), change);
        self->value_ = result ? std::move(*result) : Value();
        self->finish(result ? Result<void>() : result.error());
      }
    };
  }

  // For a change that was refused: nothing is delivered.
  void withdraw() {
    deliver_ = nullptr;
    cancel();
  }

private:
  void deliver(const bh_error* error) override {
    if (deliver_) {
      deliver_(error, error == nullptr ? value_.raw() : nullptr);
    }
  }

  Deliver deliver_;
  Value value_;
};

Result<void> check_change(const bh_change_request& change) {
  if (change.kind < BH_CHANGE_KIND_RELOAD || change.kind > BH_CHANGE_KIND_UPGRADE) {
    return Error{BH_ERROR_ARGUMENT, "the change needs its `size`, and a known `kind`"};
  }
  if ((change.kind == BH_CHANGE_KIND_RELOAD) != (change.id == nullptr)) {
    return Error{BH_ERROR_ARGUMENT, "a reload has no `id`, and any other change needs one"};
  }
  if (change.layers != nullptr && change.kind != BH_CHANGE_KIND_RELOAD &&
      change.kind != BH_CHANGE_KIND_UPGRADE) {
    return Error{BH_ERROR_ARGUMENT, "only a reload and an upgrade have `layers`"};
  }
  return {};
}

bh_status change_plugin(bh_runtime* runtime, ChangeKind kind, const char* id, bh_error* error) {
  return on_loop_thread(runtime, error, [&] {
    return id == nullptr ? null_argument() : runtime->begin_change(kind, id, {}, nullptr);
  });
}

} // namespace

bh_status BH_CALL bh_runtime_change(bh_runtime* runtime, const bh_change_request* change,
                                    bh_value_fn done, void* user, bh_handle* operation,
                                    bh_error* error) {
  static constexpr std::array kinds{ChangeKind::reload, ChangeKind::restart, ChangeKind::enable,
                                    ChangeKind::disable, ChangeKind::upgrade};
  return on_loop_thread(runtime, error, [&]() -> Result<void> {
    if (any_null(change, done)) {
      return null_argument();
    }
    const bh_change_request given = read_sized(*change);
    check_change(given).check();
    const std::vector<bh_config_layer> layers =
        given.kind == BH_CHANGE_KIND_RELOAD || given.layers != nullptr
            ? *read_layer_list(given.layers)
            : std::vector<bh_config_layer>();
    bh_handle wait = BH_NO_HANDLE;
    const auto deliver = [done, user](const bh_error* failure, const bh_value* value) {
      done(user, failure, value);
    };
    runtime->host().begin<WaitForChange>(&wait, deliver).check();
    Result<void> accepted = bh::detail::result_of([&] {
      return runtime->begin_change(kinds.at(given.kind - BH_CHANGE_KIND_RELOAD),
                                   given.id != nullptr ? given.id : "", layers,
                                   WaitForChange::completion(*runtime, wait));
    });
    if (!accepted) {
      runtime->host().find<WaitForChange>(wait)->withdraw();
    } else if (operation != nullptr) {
      *operation = wait;
    }
    return accepted;
  });
}

// It has no `error`, so a refusal goes to `done`.
bh_status BH_CALL bh_runtime_upgrade(bh_runtime* runtime, const char* id, bh_done_fn done,
                                     void* user, bh_handle* operation) {
  return on_loop(bh_runtime_context(runtime), "bh_runtime_upgrade",
                 [&](Compartment& host) -> Result<void> {
                   if (any_null(id, done)) {
                     return null_argument();
                   }
                   bh_handle wait = BH_NO_HANDLE;
                   const auto deliver = [done, user](const bh_error* failure, const bh_value*) {
                     done(user, failure);
                   };
                   if (Result<void> begun = host.begin<WaitForChange>(&wait, deliver); !begun) {
                     return begun;
                   }
                   if (operation != nullptr) {
                     *operation = wait;
                   }
                   Result<void> accepted = bh::detail::result_of([&] {
                     return runtime->supervisor().upgrade(
                         id, std::nullopt, WaitForChange::completion(*runtime, wait));
                   });
                   if (!accepted) {
                     host.find<Operation>(wait)->finish(std::move(accepted));
                   }
                   return {};
                 });
}

bh_status BH_CALL bh_runtime_enable(bh_runtime* runtime, const char* id, bh_error* error) {
  return change_plugin(runtime, ChangeKind::enable, id, error);
}

bh_status BH_CALL bh_runtime_disable(bh_runtime* runtime, const char* id, bh_error* error) {
  return change_plugin(runtime, ChangeKind::disable, id, error);
}

bh_status BH_CALL bh_runtime_restart(bh_runtime* runtime, const char* id, bh_error* error) {
  return change_plugin(runtime, ChangeKind::restart, id, error);
}
