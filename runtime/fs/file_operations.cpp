#include "fs/file_operations.hpp"

#include "fs/blocking.hpp"
#include "fs/read_buffer.hpp"

namespace bulkhead {
namespace {

auto deliver_bytes(std::shared_ptr<ReadBuffer> buffer, bh_value_fn done, void* user) {
  return [buffer = std::move(buffer), done, user](const bh_error* error) {
    const std::string& bytes = buffer->bytes();
    const bh_value value = error != nullptr ? bh_null() : bh_bytes(bytes.data(), bytes.size());
    done(user, error, &value);
  };
}

} // namespace

void OpenFile::on_release() {
  for (Operation* operation : shared_->operations) {
    if (!operation->finished()) {
      operation->cancel();
    }
  }
  shared_.reset();
}

OpenFileOperation::OpenFileOperation(Compartment& owner, const OpenFile& file, FileWork work)
    : PathOperation(owner, std::move(work)), file_(file.shared()) {
  file_->operations.insert(this);
}

Result<> OpenOperation::work() {
  auto opened = retry_for_descriptors(*this, [&] {
    return os::SystemFile::open({nullptr, arguments_.path.c_str(), home_of(*this)},
                                arguments_.flags, arguments_.mode);
  });
  if (!opened) {
    return opened.error();
  }
  file_ = std::move(*opened);
  return {};
}

void OpenOperation::worked(Result<> result) {
  if (result) {
    resource_ =
        owner().adopt(std::make_unique<OpenFile>(owner(), std::move(slots), std::move(file_)));
  }
  finish(std::move(result));
}

FileWork plain_work(std::function<Result<>(const Job&)> work, bh_done_fn done, void* user) {
  return {std::move(work), [done, user](const bh_error* error) { done(user, error); }};
}

FileWork read_work(Compartment& owner, const os::SystemFile& file, std::uint64_t offset,
                   std::uint32_t size, bh_value_fn done, void* user) {
  const auto buffer = std::make_shared<ReadBuffer>(owner);
  const auto work = [&file, offset, size, buffer](const Job&) {
    buffer->resize(*file.read(offset, buffer->resize(size)));
    return Result<>();
  };
  return {work, deliver_bytes(buffer, done, user)};
}

FileWork read_file_work(Compartment& owner, std::string path, std::uint32_t max_size,
                        std::uint32_t wait_ms, bh_value_fn done, void* user) {
  const auto buffer = std::make_shared<ReadBuffer>(owner);
  const auto work = [path = std::move(path), max_size, buffer](const Job& job) {
    const auto buffer_for = [&](std::size_t size) { return buffer->resize(size); };
    bh_file_info info{};
    Result<> read = read_whole_file(job, {nullptr, path.c_str()}, max_size, buffer_for, info);
    buffer->resize(read ? info.bytes : 0);
    return read;
  };
  return {work, deliver_bytes(buffer, done, user), SlotKind::file, wait_ms};
}

FileWork replace_file_work(std::string path, std::string bytes, std::uint32_t mode,
                           std::uint32_t wait_ms, bh_done_fn done, void* user) {
  FileWork work = plain_work(
      [path = std::move(path), bytes = std::move(bytes), mode](const Job& job) {
        return retry_for_descriptors(job, [&] {
          return os::replace_whole_file({nullptr, path.c_str(), home_of(job)}, bytes, mode);
        });
      },
      done, user);
  work.slot = SlotKind::file;
  work.wait_ms = wait_ms;
  return work;
}

FileWork stat_work(std::string path, std::uint32_t flags, bh_file_info_fn done, void* user) {
  const auto info = std::make_shared<bh_file_info>();
  const auto work = [path = std::move(path), flags, info](const Job&) -> Result<> {
    const auto found = os::stat_path({nullptr, path.c_str()}, flags);
    if (!found) {
      return found.error();
    }
    *info = *found;
    return {};
  };
  return {work, [info, done, user](const bh_error* error) { done(user, error, info.get()); }};
}

FileWork list_work(std::string path, std::uint32_t wait_ms, bh_entries_fn done, void* user) {
  struct Listing {
    std::vector<bh_directory_entry> entries;
    std::string names; // each with a NUL after it
  };
  const auto listing = std::make_shared<Listing>();
  const auto work = [path = std::move(path), listing](const Job& job) -> Result<> {
    const auto keep = [&](std::span<const bh_directory_entry> entries) {
      for (const bh_directory_entry& entry : entries) {
        listing->entries.push_back(entry);
        listing->names.append(entry.name, entry.name_size + 1);
      }
      return !job.interrupted();
    };
    Result<> listed = retry_for_descriptors(job, [&] {
      return os::list_directory({nullptr, path.c_str()}, keep);
    });
    const char* name = listing->names.data();
    for (bh_directory_entry& entry : listing->entries) {
      entry.name = std::exchange(name, name + entry.name_size + 1);
    }
    return job.interrupted() ? Operation::cancelled() : std::move(listed);
  };
  const auto deliver = [listing, done, user](const bh_error* error) {
    done(user, error, listing->entries.data(), error != nullptr ? 0 : listing->entries.size());
  };
  return {work, deliver, SlotKind::directory, wait_ms};
}

} // namespace bulkhead
