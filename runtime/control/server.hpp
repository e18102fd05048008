// The host's end of the control channel. It has a thread and a descriptor table of its own, so it
// answers while the process's table is full, and while the loop is stuck. It reads requests, hands
// them to the loop, and sends what the loop answers. No client can make it wait.
//
// It serves a fixed number of clients at once. Further ones wait their turn in the system's queue.
// Those cannot tell that from a host that is suspended, so from time to time the server tells them
// all that it is full, and they line up again.
#pragma once

#include <chrono>
#include <condition_variable>
#include <list>
#include <vector>

#include "compartment/compartment.hpp"
#include "control/exchange.hpp"

namespace bulkhead::control {

class Server : Pinned {
public:
  // `handle_requests` runs on the loop whenever a request has come or a client has gone. It must
  // call `take_requests`, which is also how the server knows that the loop turns.
  Server(SharedParts& shared, std::function<void()> handle_requests)
      : shared_(shared), handle_requests_(std::move(handle_requests)) {}

  Result<void> open();

  // Ends every exchange. False if the thread hangs on the home's disk: then this must not be
  // destroyed. It may be called again.
  bool close();

  [[nodiscard]] std::uint32_t shared_descriptors() const { return listener_->shared_descriptors(); }

  // Of several like requests for the report it gives one, whose answer goes to them all.
  std::vector<std::shared_ptr<Exchange>> take_requests();

private:
  using Clock = std::chrono::steady_clock;

  struct Client {
    std::unique_ptr<os::LocalConnection> connection;
    Clock::time_point active_at; // when it connected, or last took a byte
    std::string input{};
    std::shared_ptr<Exchange> exchange{};
    std::string output{};
    std::size_t sent = 0;
    bool answered = false;   // `output` ends with the last line
    bool is_sending = false; // the last read gave bytes

    [[nodiscard]] bool awaits_request() const { return !exchange && !answered; }
    void refuse(const Error& error);
  };

  // These run on the server's thread.
  void serve();
  void take_turn();
  std::list<Client>::iterator find_idle_client();
  bool attends_to_queue();
  void accept_clients();
  bool receive(Client& client);
  bool send(Client& client);
  void begin_exchange(Client& client, std::string_view line);
  void drop(std::list<Client>::iterator client);
  void call_loop();
  void watch_loop(Clock::duration elapsed);
  void answer_for_stuck_loop(Exchange& exchange, bool begun) const;
  void restore_endpoint();
  void dismiss_clients();

  SharedParts& shared_;
  const std::function<void()> handle_requests_;
  std::unique_ptr<os::LocalListener> listener_;
  std::thread thread_;

  // Only the server's thread uses these.
  std::string path_;
  std::list<Client> clients_;
  Clock::time_point now_ = Clock::now();
  Clock::time_point endpoint_checked_at_ = now_;
  Clock::time_point loop_called_at_ = now_;
  Clock::time_point queue_was_empty_at_ = now_;

  std::mutex mutex_; // guards all below it
  std::condition_variable thread_ended_;
  std::vector<std::shared_ptr<Exchange>> requests_; // that the loop has not taken
  std::optional<Clock::duration> loop_silent_for_;  // set while `handle_requests_` is posted
  bool closing_ = false;
  bool ended_ = false;
};

} // namespace bulkhead::control
