#include "services/lent_files.hpp"

namespace bulkhead {
namespace {

Result<LentFile::Reference> file_for_receiver(const bh_lent_file& given, os::Narrowing narrowing) {
  LentFile* const own = LentFile::of(given);
  if (own != nullptr && !own->file()) {
    return Error{BH_ERROR_QUOTA,
                 "a lent file found no free descriptor in the process that it went to",
                 "raise the `fds.limit` of its receiver", true};
  }
  if (own != nullptr && std::exchange(own->is_for_receiver, false)) {
    return own->share();
  }
  Result<os::FileToLend> copy = os::copy_to_lend(given, narrowing);
  if (!copy) {
    return copy.error();
  }
  return LentFile::make(std::move(*copy), given.access);
}

} // namespace

Result<void> LentFiles::take_from(PackedValue& value, os::Narrowing narrowing) {
  std::vector<LentFile::Reference> made;
  Result<void> outcome;
  for_each_lent_file(*value.raw(), [&](const bh_value& each) {
    Result<LentFile::Reference> file =
        outcome ? file_for_receiver(*bh_file_or_null(&each), narrowing) : outcome.error();
    if (file) {
      const_cast<bh_value&>(each) = bh_lend(made.emplace_back(std::move(*file)).get());
    } else {
      outcome = file.error();
    }
  });
  if (outcome) {
    files_ = std::move(made);
  }
  return outcome;
}

Result<void> LentFiles::charge_to(FileAccount& account) const {
  for (const LentFile::Reference& file : files_) {
    if (Result<void> charged = account.charge(*file); !charged) {
      return charged;
    }
  }
  return {};
}

LentFiles LentFiles::share() const {
  LentFiles shared;
  for (const LentFile::Reference& file : files_) {
    shared.files_.push_back(file->share());
  }
  return shared;
}

std::vector<std::string> LentFiles::names() const {
  std::vector<std::string> names;
  names.reserve(files_.size());
  for (const LentFile::Reference& file : files_) {
    names.push_back(os::name_of_open_file(file->file()));
  }
  return names;
}

void Loans::begin(Loan& loan) {
  loans_.push_back(loan);
  borrowed_ += loan.files.size();
}

void Loans::end(Loan& loan) {
  loan.unlink();
  borrowed_ -= loan.files.size();
}

LentFiles Loans::files_of(std::uint64_t call) const {
  const Loan* const loan = loans_.find_if([call](const Loan& each) { return each.call == call; });
  return loan != nullptr ? loan->files.share() : LentFiles();
}

} // namespace bulkhead
