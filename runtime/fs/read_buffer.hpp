// The memory that one read of a file fills, on a job's thread.
//
// The allocator keeps what was freed apart for each thread, so many large reads would in time cost
// their peak once for every thread. So a plugin's reads pass their large buffers on to each other,
// for as long as any of them is under way.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "compartment/compartment.hpp"

namespace bulkhead {

class ReadBuffer : Pinned {
public:
  // [loop thread]
  explicit ReadBuffer(Compartment& owner);
  ~ReadBuffer();

  // What was in it may be lost, unless it shrinks.
  std::span<char> resize(std::size_t size);

  [[nodiscard]] const std::string& bytes() const { return bytes_; }

private:
  struct Pool;
  struct PoolOfPlugin;

  std::shared_ptr<Pool> pool_;
  std::string bytes_;
};

} // namespace bulkhead
