#include "base/flags.hpp"
#include "extensions.hpp"
#include "fs/blocking.hpp"
#include "fs/file_operations.hpp"
#include "fs/watch_operation.hpp"

namespace bulkhead::abi {
namespace {

// Each of these throws the refusal, which on_loop turns into the status.

template <class... Pointers> void require_given(Pointers... pointers) {
  if (any_null(pointers...)) {
    throw bh::Exception(null_argument());
  }
}

void require_transfer_size(std::uint32_t size) {
  if (size > BH_VALUE_MAX_SIZE) {
    throw bh::Exception(BH_ERROR_TOO_LARGE, "one read or write is limited to 64 MiB");
  }
}

std::string copy_of_bytes(const void* bytes, std::uint32_t size) {
  require_transfer_size(size);
  if (size == 0) {
    return {};
  }
  require_given(bytes);
  return {static_cast<const char*>(bytes), size};
}

const OpenFile& held_file(const Compartment& caller, bh_handle handle) {
  const OpenFile* file = caller.find<OpenFile>(handle);
  if (file == nullptr) {
    throw bh::Exception(Compartment::stale());
  }
  return *file;
}

bh_status BH_CALL fs_open(const bh_context* context, const char* path, uint32_t flags,
                          uint32_t mode, uint32_t wait_ms, bh_resource_fn done, void* user,
                          bh_handle* operation) {
  return on_loop(context, "fs.open", [&](Compartment& caller) {
    require_given(path, done);
    check_open_flags(flags).check();
    return caller.begin<OpenOperation>(
        operation, OpenOperation::Arguments{path, flags, mode, wait_ms}, done, user);
  });
}

bh_status BH_CALL fs_read(const bh_context* context, bh_handle handle, uint64_t offset,
                          uint32_t size, bh_value_fn done, void* user, bh_handle* operation) {
  return on_loop(context, "fs.read", [&](Compartment& caller) {
    require_given(done);
    require_transfer_size(size);
    const OpenFile& open = held_file(caller, handle);
    return caller.begin<OpenFileOperation>(
        operation, open, read_work(caller, open.file(), offset, size, done, user));
  });
}

bh_status BH_CALL fs_write(const bh_context* context, bh_handle handle, uint64_t offset,
                           const void* bytes, uint32_t size, bh_done_fn done, void* user,
                           bh_handle* operation) {
  return on_loop(context, "fs.write", [&](Compartment& caller) {
    require_given(done);
    const OpenFile& open = held_file(caller, handle);
    auto write = [&file = open.file(), offset, copy = copy_of_bytes(bytes, size)](const Job&) {
      return file.write(offset, copy);
    };
    FileWork work = plain_work(std::move(write), done, user);
    work.charge = WriteCharge(caller, size);
    return caller.begin<OpenFileOperation>(operation, open, std::move(work));
  });
}

bh_status BH_CALL fs_flush(const bh_context* context, bh_handle handle, bh_done_fn done, void* user,
                           bh_handle* operation) {
  return on_loop(context, "fs.flush", [&](Compartment& caller) {
    require_given(done);
    const OpenFile& open = held_file(caller, handle);
    const auto flush = [&file = open.file()](const Job&) { return file.flush(); };
    return caller.begin<OpenFileOperation>(operation, open, plain_work(flush, done, user));
  });
}

bh_status BH_CALL fs_read_file(const bh_context* context, const char* path, uint32_t max_size,
                               uint32_t wait_ms, bh_value_fn done, void* user,
                               bh_handle* operation) {
  return on_loop(context, "fs.read_file", [&](Compartment& caller) {
    require_given(path, done);
    require_transfer_size(max_size);
    return caller.begin<PathOperation>(operation,
                                       read_file_work(caller, path, max_size, wait_ms, done, user));
  });
}

bh_status BH_CALL fs_replace_file(const bh_context* context, const char* path, const void* bytes,
                                  uint32_t size, uint32_t mode, uint32_t wait_ms, bh_done_fn done,
                                  void* user, bh_handle* operation) {
  return on_loop(context, "fs.replace_file", [&](Compartment& caller) {
    require_given(path, done);
    FileWork work = replace_file_work(path, copy_of_bytes(bytes, size), mode, wait_ms, done, user);
    work.charge = WriteCharge(caller, size);
    return caller.begin<PathOperation>(operation, std::move(work));
  });
}

bh_status BH_CALL fs_stat(const bh_context* context, const char* path, uint32_t flags,
                          bh_file_info_fn done, void* user, bh_handle* operation) {
  return on_loop(context, "fs.stat", [&](Compartment& caller) {
    require_given(path, done);
    check_known_flags(flags, BH_STAT_NO_FOLLOW).check();
    return caller.begin<PathOperation>(operation, stat_work(path, flags, done, user));
  });
}

bh_status BH_CALL fs_list(const bh_context* context, const char* path, uint32_t wait_ms,
                          bh_entries_fn done, void* user, bh_handle* operation) {
  return on_loop(context, "fs.list", [&](Compartment& caller) {
    require_given(path, done);
    return caller.begin<PathOperation>(operation, list_work(path, wait_ms, done, user));
  });
}

bh_status BH_CALL fs_rename(const bh_context* context, const char* from, const char* to,
                            uint32_t flags, bh_done_fn done, void* user, bh_handle* operation) {
  return on_loop(context, "fs.rename", [&](Compartment& caller) {
    require_given(from, to, done);
    check_known_flags(flags, BH_RENAME_NO_REPLACE).check();
    const auto rename = [from = std::string(from), to = std::string(to), flags](const Job&) {
      return os::rename_path({nullptr, from.c_str()}, to.c_str(), flags);
    };
    return caller.begin<PathOperation>(operation, plain_work(rename, done, user));
  });
}

bh_status BH_CALL fs_remove(const bh_context* context, const char* path, bh_done_fn done,
                            void* user, bh_handle* operation) {
  return on_loop(context, "fs.remove", [&](Compartment& caller) {
    require_given(path, done);
    const auto remove = [path = std::string(path)](const Job&) {
      return os::remove_path({nullptr, path.c_str()});
    };
    return caller.begin<PathOperation>(operation, plain_work(remove, done, user));
  });
}

bh_status BH_CALL fs_make_directory(const bh_context* context, const char* path, uint32_t mode,
                                    bh_done_fn done, void* user, bh_handle* operation) {
  return on_loop(context, "fs.make_directory", [&](Compartment& caller) {
    require_given(path, done);
    const auto make = [path = std::string(path), mode](const Job& job) {
      return os::make_directories({nullptr, path.c_str(), home_of(job)}, mode);
    };
    return caller.begin<PathOperation>(operation, plain_work(make, done, user));
  });
}

bh_status BH_CALL fs_watch(const bh_context* context, const char* path, uint32_t wait_ms,
                           bh_change_fn changed, bh_resource_fn done, void* user,
                           bh_handle* operation) {
  return on_loop(context, "fs.watch", [&](Compartment& caller) {
    require_given(path, changed, done);
    return caller.begin<WatchOperation>(
        operation, WatchOperation::Arguments{path, wait_ms, changed, done, user});
  });
}

} // namespace

const bh_fs_ext fs_extension{
    .size = sizeof(bh_fs_ext),
    .open = fs_open,
    .read = fs_read,
    .write = fs_write,
    .flush = fs_flush,
    .read_file = fs_read_file,
    .replace_file = fs_replace_file,
    .stat = fs_stat,
    .list = fs_list,
    .rename = fs_rename,
    .remove = fs_remove,
    .make_directory = fs_make_directory,
    .watch = fs_watch,
};

} // namespace bulkhead::abi
