// One request of a client, and the answers that wait for it. The loop writes them, and the
// server's thread sends them, so the loop never waits for a client. Any thread may call any of it.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "os/local_socket.hpp"

namespace bulkhead::control {

class Exchange : Pinned {
public:
  // `listener` is woken for each answer, and not used once the exchange is over.
  Exchange(Value request, os::LocalListener& listener)
      : request_(std::move(request)), listener_(listener) {}

  [[nodiscard]] View request() const { return request_; }
  [[nodiscard]] std::string_view command() const { return request_["command"].string(); }

  // Whether it goes on until the client leaves or the host stops.
  [[nodiscard]] bool is_endless() const { return command() == "events" || command() == "trace"; }

  // `make_item` runs only if the client is keeping up. Otherwise the item counts as missed.
  template <class MakeItem> void send_item(MakeItem make_item) noexcept {
    try {
      if (has_room()) {
        return add_item(make_item());
      }
    } catch (...) { // memory is short
    }
    count_missed(1);
  }
  void count_missed(std::uint64_t count) noexcept;

  // For items that must not be missed: add each, and then wait until there is room again.
  void add_item(View item);
  [[nodiscard]] bool has_room() const;

  // Only the first counts.
  void finish(const Result<View>& outcome);

  // `other` asks the same, and gets this one's outcome, even if this one's client has gone by then.
  void share_outcome_with(std::shared_ptr<Exchange> other);

  // The client has gone.
  void abandon() noexcept;
  [[nodiscard]] bool is_over() const;

  // Gives the lines that have come since the last call.
  std::string take_output();

private:
  void add_missed_item();
  void end_with(const std::string& line);

  const Value request_;
  os::LocalListener& listener_;

  mutable std::mutex mutex_; // guards all below it
  std::string output_;
  std::vector<std::shared_ptr<Exchange>> sharers_;
  std::uint64_t missed_ = 0;
  bool over_ = false;
};

} // namespace bulkhead::control
