// The descriptors of the whole process, whoever opened them.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/pinned.hpp"

namespace bulkhead::os {

std::uint32_t process_id();

// Differs after the machine has restarted. Empty if that cannot be told.
std::string machine_run();

// How many descriptors the process may have.
std::uint32_t descriptor_limit();

struct OpenDescriptor {
  std::int64_t number = 0;
  std::string kind; // "file", "socket", "pipe" or "other"
  std::string target;
  bool inheritable = false; // a child of a plain spawn would get it
};

// It needs no new descriptor, so it also works when the table is full. [any thread]
class Census : Pinned {
public:
  Census();
  ~Census();

  // Until this is called, a forked process is told about its parent.
  void continue_after_fork();

  [[nodiscard]] std::uint32_t count() const;

  // Whether `count` is one system call, however many are open.
  [[nodiscard]] bool counts_cheaply() const;

  [[nodiscard]] std::vector<OpenDescriptor> list() const;

private:
  struct State;
  std::unique_ptr<State> state_;
};

} // namespace bulkhead::os
