// The files of one value, and a provider's view of all that it has borrowed.
#pragma once

#include <vector>

#include "services/lent_file.hpp"
#include "value/packed.hpp"

namespace bulkhead {

class LentFiles {
public:
  // Makes a file for the receiver of each one in the value, and puts it in that one's place.
  Result<void> take_from(PackedValue& value, os::Narrowing narrowing);

  Result<void> charge_to(FileAccount& account) const;
  [[nodiscard]] LentFiles share() const;
  void clear() { files_.clear(); }

  [[nodiscard]] std::size_t size() const { return files_.size(); }
  [[nodiscard]] bool empty() const { return files_.empty(); }

  // As the system has them, for a person.
  [[nodiscard]] std::vector<std::string> names() const;

private:
  std::vector<LentFile::Reference> files_;
};

// The files of a call that a provider works on.
struct Loan : Link<Loan> {
  std::uint64_t call = 0; // as in SharedParts::serving
  LentFiles files;
};

// Callers must not use up a provider's descriptors. So past an allowance their calls wait here.
class Loans : Pinned {
public:
  explicit Loans(Quota& quota) : account_(std::make_shared<FileAccount>(quota)) {}
  ~Loans() { account_->end(); }

  [[nodiscard]] FileAccount& account() const { return *account_; }

  [[nodiscard]] bool has_room_for(std::size_t files, std::uint32_t allowance) const {
    return borrowed_ == 0 || borrowed_ + files <= allowance;
  }

  void begin(Loan& loan);
  void end(Loan& loan);

  // So that a job can keep them. Empty if that call has none, or has ended.
  [[nodiscard]] LentFiles files_of(std::uint64_t call) const;

  List<Task> waiting; // each is a Call::Dispatch

private:
  std::shared_ptr<FileAccount> account_;
  List<Loan> loans_;
  std::size_t borrowed_ = 0;
};

} // namespace bulkhead
