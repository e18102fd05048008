#include "fs/read_buffer.hpp"

#include <array>
#include <mutex>

namespace bulkhead {
namespace {

constexpr bool is_worth_passing_on(std::size_t size) {
  return size >= std::size_t{64} << 10U && size <= std::size_t{8} << 20U;
}

} // namespace

struct ReadBuffer::Pool {
  std::mutex mutex; // guards all below it
  std::array<std::string, 8> buffers;
  std::size_t count = 0;
};

struct ReadBuffer::PoolOfPlugin {
  explicit PoolOfPlugin(Compartment&) {}
  std::weak_ptr<Pool> pool;
};

ReadBuffer::ReadBuffer(Compartment& owner) {
  std::weak_ptr<Pool>& shared = owner.part<PoolOfPlugin>().pool;
  pool_ = shared.lock();
  if (!pool_) {
    shared = pool_ = std::make_shared<Pool>();
  }
}

ReadBuffer::~ReadBuffer() {
  const std::lock_guard lock(pool_->mutex);
  if (is_worth_passing_on(bytes_.capacity()) && pool_->count < pool_->buffers.size()) {
    pool_->buffers[pool_->count++].swap(bytes_);
  }
}

std::span<char> ReadBuffer::resize(std::size_t size) {
  if (bytes_.empty() && is_worth_passing_on(size)) {
    const std::lock_guard lock(pool_->mutex);
    if (pool_->count != 0) {
      bytes_.swap(pool_->buffers[--pool_->count]);
    }
  }
  bytes_.resize(size);
  return bytes_;
}

} // namespace bulkhead
