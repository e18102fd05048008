#include "base/sized.hpp"
#include "extensions.hpp"
#include "report/building/survey.hpp"

namespace bulkhead::abi {
namespace {

class Lease final : public Resource {
public:
  Lease(Compartment& owner, Slots slots) : Resource(owner), slots_(std::move(slots)) {}

private:
  void on_release() override { slots_ = {}; }
  Slots slots_;
};

class Leasing final : public Acquisition {
public:
  Leasing(Compartment& owner, std::uint32_t count, std::uint32_t wait_ms, bh_resource_fn done,
          void* user)
      : Acquisition(owner, done, user), count_(count), wait_ms_(wait_ms) {}

  void start() {
    request_.ask(SlotKind::lease, count_, wait_ms_, [this](Result<Slots> slots) {
      if (!slots) {
        return finish(slots.error());
      }
      yield(std::make_unique<Lease>(owner(), std::move(*slots)));
    });
  }

  void cancel() override {
    request_.withdraw();
    Operation::cancel();
  }

private:
  SlotRequest request_{owner().quota};
  std::uint32_t count_;
  std::uint32_t wait_ms_;
};

bh_status BH_CALL quota_lease(const bh_context* context, uint32_t count, uint32_t wait_ms,
                              bh_resource_fn done, void* user, bh_handle* operation) {
  return on_loop(context, "quota.lease", [&](Compartment& caller) {
    return done == nullptr ? null_argument()
                           : caller.begin<Leasing>(operation, count, wait_ms, done, user);
  });
}

bh_status BH_CALL quota_try_lease(const bh_context* context, uint32_t count, bh_handle* lease) {
  return on_loop(context, "quota.try_lease", [&](Compartment& caller) -> Result<void> {
    if (lease == nullptr) {
      return null_argument();
    }
    caller.admit().check();
    if (count > caller.quota.unused_reserve()) {
      ++caller.quota.denied;
      return Error{BH_ERROR_QUOTA, "too little of its reserve is unused"};
    }
    *lease =
        caller.adopt(std::make_unique<Lease>(caller, *caller.quota.take(SlotKind::lease, count)));
    return {};
  });
}

bh_status BH_CALL quota_usage(const bh_context* context, bh_quota_usage* usage) {
  return on_loop(context, "quota.usage", [&](Compartment& caller) -> Result<void> {
    if (usage == nullptr || usage->size == 0) {
      return Error{BH_ERROR_ARGUMENT, "`usage` is null, or lacks its `size`"};
    }
    const Quota& quota = caller.quota;
    write_sized(*usage, {0, quota.reserve(), quota.limit(), quota.in_use(), quota.peak(),
                         quota.budget.ledger.available(quota), quota.denied});
    return {};
  });
}

bh_status BH_CALL quota_survey(const bh_context* context, bh_value_fn done, void* user,
                               bh_handle* operation) {
  return on_loop(context, "quota.survey", [&](Compartment& caller) {
    return done == nullptr
               ? null_argument()
               : begin_survey(caller, Runtime::of(caller).report_sources(), done, user, operation);
  });
}

} // namespace

const bh_quota_ext quota_extension{sizeof(bh_quota_ext), quota_lease, quota_try_lease, quota_usage,
                                   quota_survey};

} // namespace bulkhead::abi
