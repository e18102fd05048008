#pragma once

#include "os/channel.hpp"
#include "os/posix/descriptor.hpp"
#include "os/readiness.hpp"

namespace bulkhead::os {

// `descriptor` does not block.
class DescriptorChannel final : public Channel {
public:
  enum class Type { socket, pipe };

  DescriptorChannel(Scheduler& loop, Descriptor descriptor, Type type)
      : descriptor_(std::move(descriptor)), type_(type),
        readiness_(std::in_place, loop, descriptor_.get()) {}

  Result<std::optional<std::size_t>> read(std::span<char> buffer) override;
  Result<std::size_t> write(std::string_view bytes) override;
  void finish_writing() override;
  void await(bool readable, bool writable, Task& ready) override;
  [[nodiscard]] std::intptr_t native() const override { return descriptor_.get(); }

  // It no longer closes the descriptor.
  void disown() { descriptor_.release(); }

private:
  Descriptor descriptor_;
  Type type_;
  std::optional<Readiness> readiness_;
};

} // namespace bulkhead::os
