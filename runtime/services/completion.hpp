// What the caller of a call is owed: one run of its `done`, with the reply or an error.
#pragma once

#include <bulkhead/context.h>

#include <utility>

#include "base/pinned.hpp"
#include "services/lent_files.hpp"

namespace bulkhead {

class Completion : Pinned {
public:
  explicit Completion(SpareBlocks& spare) : spare_(spare) {}

  void expect(bh_value_fn done, void* user) {
    done_ = done;
    user_ = user;
  }

  // Each checks the reply. One that is borrowed must last until `deliver`.
  Result<void> copy_reply(View reply, const SharedBytes* buffer) {
    reply_ = copy_.raw();
    return copy_.assign_with_files(reply, buffer, &spare_);
  }
  Result<void> borrow_reply(View reply) {
    borrowed_ = *reply.raw();
    reply_ = &borrowed_;
    const Result<std::size_t> files = count_lent_files(reply);
    if (!files) {
      return files.error();
    }
    return *files == 0 ? Result<void>() : copy_reply(reply, nullptr);
  }

  // A reply that lends files must get descriptors of its own at once.
  [[nodiscard]] bool lends_files() const { return copy_.files() != 0; }
  Result<void> take_files(os::Narrowing narrowing) { return files_.take_from(copy_, narrowing); }
  [[nodiscard]] const LentFiles& files() const { return files_; }

  [[nodiscard]] std::size_t copied_bytes() const { return copy_.size(); }

  // The one place where a call's `done` runs. Only the first time counts.
  void deliver(const bh_error* error) {
    if (const bh_value_fn done = std::exchange(done_, nullptr)) {
      done(user_, error, error == nullptr ? reply_ : View().raw());
    }
  }

  // As PackedValue::clear.
  void clear(std::size_t most_kept) {
    copy_.clear(most_kept, &spare_);
    files_.clear();
  }

private:
  SpareBlocks& spare_;
  bh_value_fn done_ = nullptr;
  void* user_ = nullptr;
  const bh_value* reply_ = nullptr; // one of the next two
  PackedValue copy_;
  LentFiles files_;
  bh_value borrowed_{};
};

} // namespace bulkhead
