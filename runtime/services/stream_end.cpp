#include "services/stream_end.hpp"

#include "base/sized.hpp"
#include "services/call_stream.hpp"

namespace bulkhead {

void LocalStreamEnd::set_callbacks(const bh_item_callbacks* callbacks) {
  has_callbacks_ = callbacks != nullptr;
  callbacks_ = has_callbacks_ ? read_sized(*callbacks) : bh_item_callbacks{};
  if (callbacks_.credit == nullptr) {
    unlink();
  }
  if (has_callbacks_) {
    side_.accept();
  }
}

bool LocalStreamEnd::ask_for_credit() {
  wants_credit_ = !side_.has_credit();
  if (wants_credit_ && !late_wake_) {
    late_wake_.emplace(side_.owner().loop().timers(), [this] { wake(); });
  }
  return !wants_credit_;
}

void LocalStreamEnd::receive(View item, ItemCost cost) {
  side_.give_back(cost);
  if (callbacks_.item != nullptr) {
    side_.owner().enter([&] { callbacks_.item(callbacks_.user, item.raw()); });
  }
}

void LocalStreamEnd::receive_finish() {
  if (callbacks_.finished != nullptr) {
    side_.owner().enter([this] { callbacks_.finished(callbacks_.user); });
  }
}

// It is woken at half the window, so that it sends many items in one turn.
void LocalStreamEnd::items_taken(ItemCost, std::size_t still_waiting) {
  if (still_waiting <= BH_ITEMS_WINDOW / 2) {
    wake();
  } else if (wants_credit_ && still_waiting < BH_ITEMS_WINDOW && late_wake_ &&
             !late_wake_->running()) {
    late_wake_->start(longest_credit_delay_ms);
  }
}

void LocalStreamEnd::wake() {
  if (late_wake_) {
    late_wake_->stop();
  }
  if (std::exchange(wants_credit_, false) && callbacks_.credit != nullptr) {
    side_.owner().defer(*this);
  }
}

void LocalStreamEnd::run() {
  side_.owner().enter([this] { callbacks_.credit(callbacks_.user); });
}

} // namespace bulkhead
