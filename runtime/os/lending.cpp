#include "os/lending.hpp"

#include <fmt/format.h>

namespace bulkhead::os {

Result<void> check_lent_file(const bh_lent_file& lent) {
  if (lent.access == 0 || (lent.access & ~std::uint32_t{BH_LEND_READ | BH_LEND_WRITE}) != 0) {
    return Error{BH_ERROR_ARGUMENT, "a file must be lent for reading, for writing or for both"};
  }
  if (lent.position < BH_LENDERS_POSITION) {
    return Error{BH_ERROR_ARGUMENT, "a lent file has a negative position"};
  }
  return {};
}

Error lent_without_access(std::uint32_t missing) {
  const char* const what = (missing & BH_LEND_READ) != 0 ? "reading" : "writing";
  return {BH_ERROR_ARGUMENT, fmt::format("a file is lent for {0}, but is not open for {0}", what)};
}

Error lent_wrong_kind() {
  return {BH_ERROR_ARGUMENT, "only a regular file, a pipe or a character device can be lent",
          "lend the files of a directory one by one"};
}

Error lent_while_closed(std::int64_t descriptor) {
  return {BH_ERROR_ARGUMENT, fmt::format("the lent descriptor {} is not open", descriptor),
          "keep the file open until the call has been made"};
}

} // namespace bulkhead::os
