// An item of a stream while it waits, and the spare ones, by which an item allocates nothing.
//
// All streams share the spare items. So a stream in which nothing waits holds none.
#pragma once

#include "base/task.hpp"
#include "value/packed.hpp"

namespace bulkhead {

class StreamSide;

// It waits in two places: in its writer's lane, until it has had its turn, and at its reader.
struct StreamItem final : Task, Link<StreamItem> {
  void run() override;
  [[nodiscard]] bool has_had_its_turn() const { return !Link<Task>::linked(); }

  StreamSide* reader = nullptr;
  PackedValue value;
};

class SpareItems : Pinned {
public:
  ~SpareItems() {
    items_.for_each([](StreamItem& item) { delete &item; });
  }

  // An item with a copy of the value, which is the caller's until it gives it back.
  Result<StreamItem*> take(View value) {
    if (items_.empty()) {
      give_back(*new StreamItem);
    }
    StreamItem& item = items_.back();
    if (const Result<void> copied = item.value.assign(value); !copied) {
      return copied.error();
    }
    // Only its size counts against the limits, so it must not sit in the block of a larger one.
    if (item.value.capacity() > 2 * item.value.size() + most_slack) {
      item.value.clear(0);
      item.value.assign(value).check();
    }
    item.Link<StreamItem>::unlink();
    --count_;
    return &item;
  }

  void give_back(StreamItem& item) {
    if (count_ == most_items) {
      delete &item;
      return;
    }
    item.Link<Task>::unlink();
    item.value.clear();
    items_.push_back(item);
    ++count_;
  }

private:
  static constexpr std::size_t most_items = 512; // a full window in each direction
  static constexpr std::size_t most_slack = 64;

  List<StreamItem> items_;
  std::size_t count_ = 0;
};

} // namespace bulkhead
