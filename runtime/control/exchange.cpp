#include "control/exchange.hpp"

#include "control/protocol.hpp"

namespace bulkhead::control {
namespace {

constexpr std::size_t most_waiting_item_bytes = std::size_t{1} << 20U;

} // namespace

bool Exchange::has_room() const {
  const std::lock_guard lock(mutex_);
  return !over_ && output_.size() < most_waiting_item_bytes;
}

void Exchange::add_item(View item) {
  const std::string line = answer_line(item_word, item);
  const std::lock_guard lock(mutex_);
  if (over_) {
    return;
  }
  const bool was_empty = output_.empty();
  add_missed_item();
  output_ += line;
  if (was_empty) {
    listener_.wake();
  }
}

void Exchange::add_missed_item() {
  if (missed_ != 0) {
    output_ += answer_line(item_word, bh::map({{"missed", missed_}}));
    missed_ = 0;
  }
}

void Exchange::count_missed(std::uint64_t count) noexcept {
  const std::lock_guard lock(mutex_);
  missed_ += count;
}

void Exchange::finish(const Result<View>& outcome) {
  const std::string line =
      outcome ? answer_line(reply_word, *outcome) : error_line(outcome.error());
  end_with(line);
  std::vector<std::shared_ptr<Exchange>> sharers;
  {
    const std::lock_guard lock(mutex_);
    sharers.swap(sharers_);
  }
  for (const std::shared_ptr<Exchange>& sharer : sharers) {
    sharer->end_with(line);
  }
}

void Exchange::share_outcome_with(std::shared_ptr<Exchange> other) {
  const std::lock_guard lock(mutex_);
  sharers_.push_back(std::move(other));
}

void Exchange::end_with(const std::string& line) {
  const std::lock_guard lock(mutex_);
  if (!over_) {
    add_missed_item();
    output_ += line;
    over_ = true;
    listener_.wake();
  }
}

void Exchange::abandon() noexcept {
  const std::lock_guard lock(mutex_);
  over_ = true;
}

bool Exchange::is_over() const {
  const std::lock_guard lock(mutex_);
  return over_;
}

std::string Exchange::take_output() {
  const std::lock_guard lock(mutex_);
  if (!over_) {
    add_missed_item();
  }
  return std::exchange(output_, {});
}

} // namespace bulkhead::control
