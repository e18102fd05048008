#include "fs/read_buffer.hpp"

#include <array>
#include <mutex>

namespace bulkhead {
namespace {

constexpr bool is_worth_passing_on(std::size_t size) {
  return size >= std::size_t{64} << 10U && size <= std::size_t{8} << 20U;
}

} // namespace

struct ReadBuffer::Spares {
  std::mutex mutex; // guards all below it
  std::array<std::string, 8> buffers;
  std::size_t count = 0;
};

struct ReadBuffer::SparesOfPlugin {
  explicit SparesOfPlugin(Compartment&) {}
  std::weak_ptr<Spares> spares;
};

ReadBuffer::ReadBuffer(Compartment& owner) {
  std::weak_ptr<Spares>& shared = owner.part<SparesOfPlugin>().spares;
  spares_ = shared.lock();
  if (!spares_) {
    shared = spares_ = std::make_shared<Spares>();
  }
}

ReadBuffer::~ReadBuffer() {
  const std::lock_guard lock(spares_->mutex);
  if (is_worth_passing_on(bytes_.capacity()) && spares_->count < spares_->buffers.size()) {
    spares_->buffers[spares_->count++].swap(bytes_);
  }
}

std::span<char> ReadBuffer::resize(std::size_t size) {
  if (bytes_.empty() && is_worth_passing_on(size)) {
    const std::lock_guard lock(spares_->mutex);
    if (spares_->count != 0) {
      bytes_.swap(spares_->buffers[--spares_->count]);
    }
  }
  bytes_.resize(size);
  return bytes_;
}

} // namespace bulkhead
