// The operations of ext/fs.h, each a job of its plugin.
#pragma once

#include <memory>
#include <unordered_set>

#include "os/file.hpp"
#include "work/job.hpp"
#include "work/write_charge.hpp"

namespace bulkhead {

// What the job's thread does, and what the loop then tells the plugin.
struct FileWork {
  std::function<Result<>(const Job&)> work;
  std::function<void(const bh_error*)> deliver;
  std::optional<SlotKind> slot{}; // if it opens something meanwhile
  std::uint32_t wait_ms = 0;
  WriteCharge charge{};
};

class PathOperation : public Job {
public:
  PathOperation(Compartment& owner, FileWork work) : Job(owner), work_(std::move(work)) {}

  void start() { submit(work_.slot.value_or(SlotKind::file), work_.slot ? 1 : 0, work_.wait_ms); }

private:
  Result<> work() override { return work_.work(*this); }
  void deliver(const bh_error* error) override {
    work_.charge = {};
    work_.deliver(error);
  }

  FileWork work_;
};

// A file that a plugin holds. A job that still uses it keeps it open, and charged, past its
// release.
class OpenFile final : public Resource {
public:
  struct Shared {
    Slots slot;
    os::SystemFile file;
    std::unordered_set<Operation*> operations{};
  };

  OpenFile(Compartment& owner, Slots slot, os::SystemFile file)
      : Resource(owner), shared_(new Shared{std::move(slot), std::move(file)}) {}

  [[nodiscard]] const os::SystemFile& file() const { return shared_->file; }
  [[nodiscard]] std::intptr_t native() const override { return file().native(); }
  [[nodiscard]] const std::shared_ptr<Shared>& shared() const { return shared_; }

private:
  void on_release() override;

  std::shared_ptr<Shared> shared_;
};

class OpenFileOperation final : public PathOperation {
public:
  OpenFileOperation(Compartment& owner, const OpenFile& file, FileWork work);
  ~OpenFileOperation() override { file_->operations.erase(this); }

private:
  std::shared_ptr<OpenFile::Shared> file_;
};

class OpenOperation final : public Job {
public:
  struct Arguments {
    std::string path;
    std::uint32_t flags;
    std::uint32_t mode;
    std::uint32_t wait_ms;
  };

  OpenOperation(Compartment& owner, Arguments arguments, bh_resource_fn done, void* user)
      : Job(owner), arguments_(std::move(arguments)), done_(done), user_(user) {}

  void start() { submit(slot_kind(), 1, arguments_.wait_ms); }

private:
  [[nodiscard]] SlotKind slot_kind() const {
    return arguments_.flags == BH_OPEN_DIRECTORY ? SlotKind::directory : SlotKind::file;
  }
  Result<> work() override;
  void worked(Result<> result) override;
  void deliver(const bh_error* error) override { done_(user_, error, resource_); }

  Arguments arguments_;
  bh_resource_fn done_;
  void* user_;
  os::SystemFile file_;
  bh_handle resource_ = BH_NO_HANDLE;
};

// For work that yields nothing but success or an error.
FileWork plain_work(std::function<Result<>(const Job&)> work, bh_done_fn done, void* user);

FileWork read_work(Compartment& owner, const os::SystemFile& file, std::uint64_t offset,
                   std::uint32_t size, bh_value_fn done, void* user);
FileWork read_file_work(Compartment& owner, std::string path, std::uint32_t max_size,
                        std::uint32_t wait_ms, bh_value_fn done, void* user);
FileWork replace_file_work(std::string path, std::string bytes, std::uint32_t mode,
                           std::uint32_t wait_ms, bh_done_fn done, void* user);
FileWork stat_work(std::string path, std::uint32_t flags, bh_file_info_fn done, void* user);
FileWork list_work(std::string path, std::uint32_t wait_ms, bh_entries_fn done, void* user);

} // namespace bulkhead
