// The runtime's own bh_lent_file: a descriptor for one receiver, and the slot that it is charged
// to.
//
// The receiver may release it on any thread, and at any time, but slots belong to the loop. So they
// are kept in a FileAccount, which a file shares with its party, and which outlasts either.
#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <mutex>

#include "budget/budget.hpp"
#include "os/lending.hpp"

namespace bulkhead {

class LentFile;

class FileAccount : public std::enable_shared_from_this<FileAccount>, Pinned {
public:
  explicit FileAccount(Quota& quota) : quota_(&quota) {}

  // The file is charged here from now on, and to no other account. [loop thread]
  Result<void> charge(LentFile& file);

  // Closes the files that a plugin has kept beyond its end. [loop thread]
  void close_files();

  // The quota is about to go. The files stay open. [loop thread]
  void end();

private:
  friend class LentFile;
  struct Charge {
    LentFile* file;
    Slots slot;
  };

  void refund(LentFile& file) noexcept; // [any thread]
  void clear_refunded();

  std::mutex mutex_; // guards all below it, and each file's `charge_`
  Quota* quota_;     // null after `end`
  std::list<Charge> charges_;
  std::list<Charge> refunded_; // by other threads
};

class LentFile final : public bh_lent_file, Pinned {
public:
  struct Release {
    void operator()(const LentFile* file) const { file->release(file); }
  };
  using Reference = std::unique_ptr<LentFile, Release>;

  static Reference make(os::FileToLend file, std::uint32_t access);

  // Null if it is a lender's own struct.
  static LentFile* of(const bh_lent_file& file);

  Reference share() {
    retain(this);
    return Reference(this);
  }

  [[nodiscard]] const os::SystemFile& file() const { return file_; }
  [[nodiscard]] bool may_be_nameless() const { return may_be_nameless_; }

  // It has just come from the host, which made it for its receiver. So it needs no copy.
  bool is_for_receiver = false;

private:
  friend class FileAccount;

  LentFile(os::FileToLend file, std::uint32_t granted);
  ~LentFile() { refund(); }
  void refund();

  static void BH_CALL add_owner(const bh_lent_file* file);
  static void BH_CALL remove_owner(const bh_lent_file* file);

  os::SystemFile file_;
  bool may_be_nameless_;
  mutable std::atomic<std::size_t> owners_ = 1;
  std::shared_ptr<FileAccount> account_;
  std::optional<std::list<FileAccount::Charge>::iterator> charge_;
};

} // namespace bulkhead
