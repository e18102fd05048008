// ext/quota.h in C++: the plugin's descriptor quota, and leases on it for libraries that open their
// own descriptors. A lease lasts until its Resource is destroyed. [loop thread]
#ifndef BULKHEAD_CPP_QUOTA_HPP
#define BULKHEAD_CPP_QUOTA_HPP

#include "../ext/quota.h"
#include "context.hpp"

namespace bh {

class Quota {
public:
  explicit Quota(Context context)
      : context_(context.raw()), quota_(&context.extension<bh_quota_ext>(BH_EXT_QUOTA)) {}

  // Charges `count` slots, all or none.
  Operation<Resource> lease(std::uint32_t count, std::uint32_t wait_ms = default_wait_ms) const {
    return {context_, "quota.lease", quota_->lease, count, wait_ms};
  }

  // The same at once, from the unused part of the reserve. It is for a library's callback, so a
  // refusal is its Result and is not thrown.
  Result<Resource> try_lease(std::uint32_t count) const {
    bh_handle handle = BH_NO_HANDLE;
    if (const bh_status status = quota_->try_lease(context_, count, &handle); status != BH_OK) {
      return detail::refusal(context_, status, "quota.try_lease");
    }
    return Resource(context_, handle);
  }

  [[nodiscard]] bh_quota_usage usage() const {
    bh_quota_usage filled{};
    filled.size = sizeof filled;
    detail::check(context_, quota_->usage(context_, &filled), "quota.usage");
    return filled;
  }

  // Counts the descriptors of the whole process, as docs/guides/descriptors.md describes.
  Operation<Value> survey() const { return {context_, "quota.survey", quota_->survey}; }

private:
  const bh_context* context_;
  const bh_quota_ext* quota_;
};

} // namespace bh

#endif
