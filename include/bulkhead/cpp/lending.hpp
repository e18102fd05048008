// ext/lending.h in C++. value.hpp has `lend` for a descriptor, and View::file. [loop thread]
#ifndef BULKHEAD_CPP_LENDING_HPP
#define BULKHEAD_CPP_LENDING_HPP

#include "../ext/lending.h"
#include "fs.hpp"

namespace bh {

class Lending {
public:
  explicit Lending(Context context)
      : context_(context), lending_(&context.extension<bh_lending_ext>(BH_EXT_LENDING)) {}

  // For the arguments or the reply of a call. Keep `file` open until `call` or `reply` has
  // returned.
  [[nodiscard]] Value lend(const File& file, std::uint32_t access = BH_LEND_READ) const {
    bh_lent_file lent{};
    context_.check(lending_->lend(context_.raw(), file.handle(), access, &lent), "lending.lend");
    return View(bh_lend(&lent));
  }

  // The same for a file that a method has opened for its reply: `return lend(std::move(file))`. The
  // Value and its copies own the file, so destroy them on the loop thread.
  [[nodiscard]] Value lend(File&& file, std::uint32_t access = BH_LEND_READ) const {
    struct Owner : bh_lent_file {
      File file;
      mutable std::size_t values = 0;
    };
    const Value borrowed = lend(file, access);
    auto* const owner = new Owner{*borrowed.file(), std::move(file)};
    owner->retain = [](const bh_lent_file* self) { ++static_cast<const Owner*>(self)->values; };
    owner->release = [](const bh_lent_file* self) {
      if (--static_cast<const Owner*>(self)->values == 0) {
        delete static_cast<const Owner*>(self);
      }
    };
    return View(bh_lend(owner));
  }

  // A file of its own, from one that it was lent. A worker takes its handle as a BH_CHILD_RESOURCE.
  [[nodiscard]] File open(View lent) const {
    bh_handle file = BH_NO_HANDLE;
    context_.check(lending_->open(context_.raw(), lent.file(), &file), "lending.open");
    return {context_.raw(), file};
  }

private:
  Context context_;
  const bh_lending_ext* lending_;
};

} // namespace bh

#endif
