#include "control/server.hpp"

#include <algorithm>
#include <array>

#include "control/endpoints.hpp"
#include "control/protocol.hpp"
#include "os/raw_file.hpp"
#include "os/raw_process.hpp"
#include "value/json.hpp"

namespace bulkhead::control {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds busy_turn(100);
constexpr milliseconds endpoint_check_interval(2000);
constexpr milliseconds alive_interval(1000);
constexpr milliseconds longest_client_stall(10'000);
constexpr milliseconds longest_thread_join(2000);

// Well within the silence after which a client gives up.
constexpr milliseconds longest_wait_in_queue(2000);

// After which a client that does not read its answer makes room for a new one.
constexpr milliseconds longest_stall_when_full(1000);

// How long the loop may be silent before a request that it has not begun is withdrawn, and before
// one that it has begun is given up.
constexpr milliseconds longest_wait_for_loop(2000);
constexpr milliseconds longest_wait_inside_loop(5000);

// The other connections are kept for `report`, so that `status` always gets through.
constexpr std::ptrdiff_t most_lasting_requests = 16;

} // namespace

void Server::Client::refuse(const Error& error) {
  output = error_line(error);
  answered = true;
  input = std::string();
}

Result<void> Server::open() {
  auto listener = os::LocalListener::create(shared_.loop.wake_descriptor());
  if (!listener) {
    return listener.error();
  }
  Result<void> listening = Error{BH_ERROR_MEMORY, "out of memory"};
  (*listener)->run([&] {
    const Result<std::string> path = prepare_endpoint(shared_.home);
    path_ = path ? *path : "";
    listening = path ? (*listener)->listen(path_) : path.error();
  });
  if (!listening) {
    return listening;
  }
  listener_ = *std::move(listener);
  Result<std::thread> thread = listener_->start_thread([this] { serve(); });
  if (!thread) {
    listener_.reset();
    return thread.error();
  }
  thread_ = *std::move(thread);
  return {};
}

bool Server::close() {
  if (!thread_.joinable()) {
    return true;
  }
  {
    std::unique_lock lock(mutex_);
    closing_ = true;
    listener_->wake();
    if (!thread_ended_.wait_for(lock, longest_thread_join, [this] { return ended_; })) {
      return false;
    }
  }
  thread_.join();
  listener_.reset();
  return true;
}

std::vector<std::shared_ptr<Exchange>> Server::take_requests() {
  std::vector<std::shared_ptr<Exchange>> taken;
  {
    const std::lock_guard lock(mutex_);
    loop_silent_for_.reset();
    taken.swap(requests_);
  }
  // Building a large report for each client would keep the loop until it looks stuck.
  std::array<Exchange*, 2> first_reports{};
  for (std::shared_ptr<Exchange>& exchange : taken) {
    if (exchange->command() != "report") {
      continue;
    }
    Exchange*& first = first_reports.at(exchange->request()["process_cpu"].bool_or(false) ? 1 : 0);
    if (first != nullptr) {
      first->share_outcome_with(std::exchange(exchange, nullptr));
    } else {
      first = exchange.get();
    }
  }
  std::erase(taken, nullptr);
  return taken;
}

void Server::serve() {
  for (bool closing = false; !closing;) {
    try {
      take_turn();
    } catch (...) {
      std::this_thread::sleep_for(busy_turn); // memory is short
    }
    const std::lock_guard lock(mutex_);
    closing = closing_;
  }
  dismiss_clients();
  const std::lock_guard lock(mutex_);
  ended_ = true;
  thread_ended_.notify_one();
}

void Server::take_turn() {
  std::vector<os::LocalListener::Interest> interests;
  for (const Client& client : clients_) {
    interests.push_back(
        {client.connection.get(), !client.output.empty() || client.connection->is_writing()});
  }
  const milliseconds timeout = clients_.empty() ? endpoint_check_interval : busy_turn;
  listener_->wait(interests, attends_to_queue(), static_cast<std::uint32_t>(timeout.count()));

  // A process that was suspended must not blame its loop for that time.
  const Clock::time_point before = std::exchange(now_, Clock::now());
  watch_loop(std::min<Clock::duration>(now_ - before, 2 * timeout));
  accept_clients();
  for (auto next = clients_.begin(); next != clients_.end();) {
    const auto client = next++;
    if (!receive(*client) || !send(*client)) {
      drop(client);
    }
  }
  if (now_ - endpoint_checked_at_ >= endpoint_check_interval) {
    endpoint_checked_at_ = now_;
    restore_endpoint();
  }
}

// The oldest one that holds a place and makes no use of it.
std::list<Server::Client>::iterator Server::find_idle_client() {
  return std::ranges::find_if(clients_, [this](const Client& client) {
    return client.awaits_request()
               ? !client.is_sending
               : client.answered && now_ - client.active_at >= longest_stall_when_full;
  });
}

bool Server::attends_to_queue() {
  return clients_.size() < os::LocalListener::most_connections ||
         find_idle_client() != clients_.end() ||
         now_ - queue_was_empty_at_ >= longest_wait_in_queue;
}

// One a turn, so that each has been read from before a newer one can take its place.
void Server::accept_clients() {
  if (!attends_to_queue()) {
    return;
  }
  std::unique_ptr<os::LocalConnection> connection = listener_->accept();
  if (!connection) {
    queue_was_empty_at_ = now_;
    return;
  }
  if (!connection->client_is_entitled()) {
    connection->write(error_line(another_user()));
    return;
  }
  if (clients_.size() == os::LocalListener::most_connections) {
    const auto idle = find_idle_client();
    if (idle == clients_.end()) {
      connection->write(full_lines());
      return;
    }
    if (idle->awaits_request()) {
      idle->connection->write(full_lines()); // it may only have been slow to begin
    }
    drop(idle);
  }
  clients_.push_back({std::move(connection), now_});
}

// False if the client has gone, or talks on after its request.
bool Server::receive(Client& client) {
  std::array<char, std::size_t{16} * 1024> buffer;
  const std::optional<std::size_t> count = client.connection->read(buffer);
  client.is_sending = count.value_or(0) != 0;
  if (!count || !client.awaits_request()) {
    return count && (*count == 0 || client.answered);
  }
  const std::string_view bytes(buffer.data(), *count);
  const std::size_t end = bytes.find('\n');
  client.input += bytes.substr(0, end);
  if (client.input.size() >= largest_request) {
    client.refuse(request_too_large());
  } else if (end != bytes.npos) {
    begin_exchange(client, std::exchange(client.input, {}));
  } else if (now_ - client.active_at > longest_client_stall) {
    client.refuse({BH_ERROR_TIMEOUT, "no whole request came within 10 s"});
  }
  return true;
}

void Server::begin_exchange(Client& client, std::string_view line) {
  Result<Value> request = parse_json(line);
  if (!request || !(*request)["command"].is(BH_STRING)) {
    return client.refuse({BH_ERROR_ARGUMENT, "a request is one line of JSON, with a `command`"});
  }
  auto exchange = std::make_shared<Exchange>(*std::move(request), *listener_);
  const auto may_last = [](const Client& other) {
    return other.exchange && !other.answered && other.exchange->command() != "report";
  };
  if (exchange->command() != "report" &&
      std::ranges::count_if(clients_, may_last) >= most_lasting_requests) {
    return client.refuse({BH_ERROR_OVERFLOW, "16 requests to this host are under way already",
                          "end a `ctl trace`, `ctl events` or `ctl call`", true});
  }
  client.exchange = exchange;
  client.active_at = now_;
  {
    const std::lock_guard lock(mutex_);
    requests_.push_back(std::move(exchange));
  }
  call_loop();
}

// False once there is no more to do for the client.
bool Server::send(Client& client) {
  const bool is_quiet = now_ - client.active_at >= alive_interval;
  if (client.output.empty() && client.exchange && !client.answered) {
    const bool is_over = client.exchange->is_over();
    client.output = client.exchange->take_output();
    client.answered = is_over;
    if (client.output.empty() && !is_over && is_quiet) {
      client.output = answer_line(alive_word, {});
    }
  }
  if (!client.output.empty()) {
    const auto count =
        client.connection->write(std::string_view(client.output).substr(client.sent));
    if (!count) {
      return false;
    }
    client.sent += *count;
    client.active_at = *count != 0 ? now_ : client.active_at;
    if (client.sent == client.output.size()) {
      client.output = std::string();
      client.sent = 0;
      if (!client.answered) {
        listener_->wake(); // more may have come meanwhile
      }
    }
  }
  if (client.output.empty() && !client.connection->is_writing()) {
    return !client.answered;
  }
  // Someone who reads a trace in a pager may pause for long, and only misses items.
  const bool may_stall = !client.answered && client.exchange && client.exchange->is_endless();
  return may_stall || now_ - client.active_at <= longest_client_stall;
}

void Server::drop(std::list<Client>::iterator client) {
  const std::shared_ptr<Exchange> exchange = std::move(client->exchange);
  clients_.erase(client);
  if (exchange) {
    exchange->abandon();
    {
      const std::lock_guard lock(mutex_);
      std::erase(requests_, exchange);
    }
    call_loop();
  }
}

// At most one post waits, however long the loop is stuck.
void Server::call_loop() {
  const std::lock_guard lock(mutex_);
  if (!loop_silent_for_ && !closing_) {
    shared_.loop.post(handle_requests_);
    loop_silent_for_.emplace();
    loop_called_at_ = now_;
  }
}

void Server::watch_loop(Clock::duration elapsed) {
  std::vector<std::shared_ptr<Exchange>> withdrawn;
  Clock::duration silence{};
  {
    const std::lock_guard lock(mutex_);
    if (loop_silent_for_) {
      silence = *loop_silent_for_ += elapsed;
    }
    if (silence >= longest_wait_for_loop) {
      withdrawn.swap(requests_);
    }
  }
  for (const std::shared_ptr<Exchange>& exchange : withdrawn) {
    answer_for_stuck_loop(*exchange, false);
  }
  for (const Client& client : clients_) {
    if (!client.exchange || client.answered || client.exchange->is_endless()) {
      continue;
    }
    if (silence >= longest_wait_inside_loop) {
      answer_for_stuck_loop(*client.exchange, true);
    } else if (now_ - loop_called_at_ >= 2 * busy_turn) {
      call_loop();
    }
  }
}

void Server::answer_for_stuck_loop(Exchange& exchange, bool begun) const {
  const Compartment* const running = shared_.callbacks.running();
  const bool is_plugin = running != nullptr && !running->is_host();
  Error error{BH_ERROR_BUSY, "the loop does not turn, and no plugin's callback is running",
              "look at the host's main thread in a debugger, or restart the host", true};
  if (running != nullptr) {
    error.reason =
        "the loop is stuck in a callback of " + (is_plugin ? running->id() : "the host's own");
  }
  if (is_plugin) {
    error.fix = "give " + running->id() + " `isolation: process`, and restart the host";
  }
  if (exchange.command() == "report") {
    return exchange.finish(View(bh::map({{"outcome", "stuck"},
                                         {"pid", os::raw::own_pid()},
                                         {"plugin", is_plugin ? Value(running->id()) : Value()},
                                         {"message", error.reason},
                                         {"fix", error.fix}})));
  }
  error.reason += begun ? "; the request was begun, and may yet take effect" : "; nothing was done";
  exchange.finish(error);
}

// Someone may clear the directory under a host that runs for months. A home that is away is not
// made anew.
void Server::restore_endpoint() {
  const auto present = os::raw::facts_of(path_);
  if (!present || present->has_value()) {
    return;
  }
  if (const auto home = os::raw::facts_of(shared_.home);
      home && home->has_value() && os::raw::make_directories(os::raw::directory_of(path_), false)) {
    static_cast<void>(listener_->listen(path_));
  }
}

void Server::dismiss_clients() {
  for (Client& client : clients_) {
    try {
      if (client.exchange) {
        client.exchange->finish(client.exchange->is_endless()
                                    ? Result<View>(View())
                                    : Error{BH_ERROR_STOPPED, "the host has stopped"});
      }
      // The first sends what was under way, and the second what has come since.
      static_cast<void>(send(client) && send(client));
    } catch (const std::bad_alloc&) {
      if (client.exchange) {
        client.exchange->abandon();
      }
    }
  }
  clients_.clear();
  try {
    static_cast<void>(os::raw::remove(path_));
  } catch (const std::bad_alloc&) { // the next host removes it
  }
}

} // namespace bulkhead::control
