#include "os/lending.hpp"
#include "extensions.hpp"
#include "fs/file_operations.hpp"

namespace bulkhead::abi {
namespace {

bh_status BH_CALL lending_lend(const bh_context* context, bh_handle handle, uint32_t access,
                               bh_lent_file* lent) {
  return with_resource<OpenFile>(context, "lending.lend", handle,
                                 [&](const OpenFile& file) -> Result<void> {
                                   if (lent == nullptr) {
                                     return null_argument();
                                   }
                                   *lent = bh_file_to_lend(file.native(), access);
                                   return {};
                                 });
}

bh_status BH_CALL lending_open(const bh_context* context, const bh_lent_file* lent,
                               bh_handle* file) {
  return on_loop(context, "lending.open", [&](Compartment& caller) -> Result<void> {
    if (any_null(lent, file)) {
      return null_argument();
    }
    caller.admit().check();
    Slots slot = *caller.quota.take(SlotKind::file, 1);
    os::FileToLend copy = *os::copy_to_lend(*lent, os::Narrowing::later);
    *file = caller.adopt(std::make_unique<OpenFile>(caller, std::move(slot), std::move(copy.file)));
    return {};
  });
}

} // namespace

const bh_lending_ext lending_extension{sizeof(bh_lending_ext), lending_lend, lending_open};

} // namespace bulkhead::abi
