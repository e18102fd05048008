// Opens the files that a `call` request lends, off the loop.
//
// A file for writing is emptied only once all the others are open, so a request that is refused
// destroys nothing.
#pragma once

#include <functional>
#include <vector>

#include "os/file.hpp"
#include "work/job.hpp"

namespace bulkhead::control {

class FilesToLend final : public Job {
public:
  // Gets the call's arguments, with the files. Those stay open until it returns. It must not throw.
  using Done = std::function<void(const Result<View>& arguments)>;

  // Throws if the request's `lend` is malformed, or does not fit its `arguments`.
  FilesToLend(Compartment& owner, View request, Done done);

  void start();

private:
  enum class Access : std::uint8_t { read, write, append };

  struct Entry {
    std::string key;
    std::string path;
    Access access;
    os::SystemFile file{};
    bh_file_info info{};
  };

  static Entry read_entry(View given);
  Result<void> open(Entry& entry, std::uint32_t flags) const;
  Result<void> work() override;
  void worked(Result<void> result) override;
  void deliver(const bh_error* error) override;

  Value arguments_;
  Done done_;
  Slots kept_slots_;
  std::vector<Entry> entries_;
};

} // namespace bulkhead::control
