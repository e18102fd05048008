// ext/description.h in C++. [loop thread]
#ifndef BULKHEAD_CPP_DESCRIPTION_HPP
#define BULKHEAD_CPP_DESCRIPTION_HPP

#include <span>
#include <vector>

#include "../ext/description.h"
#include "context.hpp"

namespace bh {

// Takes the place of what the manifest says of that service. Each method has its `size` set.
inline Result<> describe_service(Context context, const char* service,
                                 std::span<const bh_method> methods, const char* summary = nullptr,
                                 const char* version = nullptr) {
  std::vector<const bh_method*> list(methods.size() + 1);
  for (std::size_t index = 0; index < methods.size(); ++index) {
    list[index] = &methods[index];
  }
  const bh_description description{sizeof description, 0, service, summary, list.data(), version};
  bh_error error;
  const auto& extension = context.extension<bh_description_ext>(BH_EXT_DESCRIPTION);
  return extension.set(context.raw(), &description, &error) == BH_OK ? Result<>()
                                                                     : Error::from(error);
}

} // namespace bh

#endif
