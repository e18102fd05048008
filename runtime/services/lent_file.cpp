#include "services/lent_file.hpp"

namespace bulkhead {

Result<void> FileAccount::charge(LentFile& file) {
  file.refund();
  clear_refunded();
  Result<Slots> slot = quota_->take(SlotKind::file, 1);
  if (!slot) {
    return slot.error();
  }
  const std::lock_guard lock(mutex_);
  file.charge_ = charges_.insert(charges_.end(), {&file, std::move(*slot)});
  file.account_ = shared_from_this();
  return {};
}

void FileAccount::close_files() {
  const std::lock_guard lock(mutex_);
  for (const Charge& charge : charges_) {
    charge.file->charge_.reset();
    charge.file->descriptor = -1;
    charge.file->file_ = {};
  }
  charges_.clear();
  refunded_.clear();
}

void FileAccount::end() {
  const std::lock_guard lock(mutex_);
  for (const Charge& charge : charges_) {
    charge.file->charge_.reset();
  }
  charges_.clear();
  refunded_.clear();
  quota_ = nullptr;
}

void FileAccount::refund(LentFile& file) noexcept try {
  const std::lock_guard lock(mutex_);
  const auto charge = std::exchange(file.charge_, std::nullopt);
  if (!charge) {
    return;
  }
  Loop& loop = quota_->budget.loop;
  if (loop.is_own_thread()) {
    charges_.erase(*charge);
    return loop.request_step();
  }
  refunded_.splice(refunded_.end(), charges_, *charge);
  loop.post([self = shared_from_this()] { self->clear_refunded(); });
} catch (const std::bad_alloc&) {
  return; // the next charge clears it
}

void FileAccount::clear_refunded() {
  const std::lock_guard lock(mutex_);
  refunded_.clear();
}

LentFile::LentFile(os::FileToLend file, std::uint32_t granted)
    : bh_lent_file{sizeof(bh_lent_file), granted,   file.file.native(),
                   file.position,        add_owner, remove_owner},
      file_(std::move(file.file)), may_be_nameless_(file.may_be_nameless) {}

LentFile::Reference LentFile::make(os::FileToLend file, std::uint32_t access) {
  return Reference(new LentFile(std::move(file), access));
}

LentFile* LentFile::of(const bh_lent_file& file) {
  return file.retain == add_owner ? static_cast<LentFile*>(const_cast<bh_lent_file*>(&file))
                                  : nullptr;
}

void LentFile::refund() {
  if (const std::shared_ptr<FileAccount> account = std::move(account_)) {
    account->refund(*this);
  }
}

void BH_CALL LentFile::add_owner(const bh_lent_file* file) {
  ++static_cast<const LentFile*>(file)->owners_;
}

void BH_CALL LentFile::remove_owner(const bh_lent_file* file) {
  if (--static_cast<const LentFile*>(file)->owners_ == 0) {
    delete static_cast<const LentFile*>(file);
  }
}

} // namespace bulkhead
