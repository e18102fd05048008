#include "control/files_to_lend.hpp"

#include <bulkhead/cpp/context.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "fs/blocking.hpp"
#include "os/lending.hpp"

namespace bulkhead::control {

FilesToLend::FilesToLend(Compartment& owner, View request, Done done)
    : Job(owner), arguments_(request["arguments"]), done_(std::move(done)) {
  const View given = request["lend"];
  if (!given.is(BH_LIST) || given.size() > BH_VALUE_MAX_FILES) {
    throw bh::Exception(BH_ERROR_ARGUMENT,
                        fmt::format("`lend` is a list of at most {} files", BH_VALUE_MAX_FILES));
  }
  if (!arguments_.is_null() && !arguments_.is(BH_MAP)) {
    throw bh::Exception(BH_ERROR_ARGUMENT, "with `lend`, the arguments must be a map");
  }
  for (const View each : given.items()) {
    const Entry& entry = entries_.emplace_back(read_entry(each));
    if (arguments_.find(entry.key) != nullptr) {
      throw bh::Exception(BH_ERROR_ARGUMENT,
                          fmt::format("the arguments have `{}` twice", entry.key.substr(0, 64)));
    }
    arguments_.add(entry.key, nullptr);
  }
  // A file that is missing for reading must be found out before another is created.
  std::ranges::stable_sort(entries_, {}, &Entry::access);
}

FilesToLend::Entry FilesToLend::read_entry(View given) {
  static constexpr std::array<std::string_view, 3> names{"read", "write", "append"};
  const auto* const name = std::ranges::find(names, given["access"].string_or("read"));
  const std::string_view path = given["path"].string();
  if (!given["key"].is(BH_STRING) || path.empty() || path.find('\0') != path.npos ||
      name == names.end()) {
    throw bh::Exception(BH_ERROR_ARGUMENT, "each of `lend` has a `key`, a `path`, and an `access` "
                                           "that is read, write or append");
  }
  return {std::string(given["key"].string()), std::string(path),
          static_cast<Access>(name - names.begin())};
}

void FilesToLend::start() {
  submit(SlotKind::file, static_cast<std::uint32_t>(entries_.size()), bh::default_wait_ms);
}

Result<void> FilesToLend::open(Entry& entry, std::uint32_t flags) const {
  entry.file = {};
  Result<os::SystemFile> opened = retry_for_descriptors(*this, [&] {
    return os::SystemFile::open({nullptr, entry.path.c_str(), home_of(*this)}, flags, 0666);
  });
  const Result<bh_file_info> info = opened ? opened->stat() : opened.error();
  if (!info) {
    Error error = info.error();
    if (error.status == BH_ERROR_DENIED && error.fix.empty()) {
      error.fix = "the host opens the file, so its user must have the right to";
    }
    return error;
  }
  if (info->type == BH_FILE_DIRECTORY) {
    return Error{BH_ERROR_ARGUMENT, entry.path + " is a directory", os::lent_wrong_kind().fix};
  }
  entry.file = *std::move(opened);
  entry.info = *info;
  return {};
}

Result<void> FilesToLend::work() {
  for (Entry& entry : entries_) {
    open(entry, entry.access == Access::read ? BH_OPEN_READ : BH_OPEN_WRITE | BH_OPEN_CREATE)
        .check();
  }
  if (interrupted()) {
    return cancelled();
  }
  for (Entry& entry : entries_) {
    if (entry.access == Access::write && entry.info.type == BH_FILE_REGULAR) {
      open(entry, BH_OPEN_WRITE | BH_OPEN_TRUNCATE).check();
    }
    bh_lent_file lent = bh_file_to_lend(
        entry.file.native(), entry.access == Access::read ? BH_LEND_READ : BH_LEND_WRITE);
    lent.position =
        entry.access == Access::append ? static_cast<std::int64_t>(entry.info.bytes) : 0;
    arguments_.set(entry.key, View(bh_lend(&lent)));
  }
  return {};
}

void FilesToLend::worked(Result<void> result) {
  kept_slots_ = std::move(slots);
  finish(std::move(result));
}

void FilesToLend::deliver(const bh_error* error) {
  done_(error != nullptr ? Result<View>(Error::from(*error)) : View(arguments_));
}

} // namespace bulkhead::control
