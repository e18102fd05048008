// Callers, readers of streams and clients that never rest, and that count what becomes of them.
#pragma once

#include <bulkhead/cpp/items.hpp>
#include <bulkhead/cpp/lending.hpp>
#include <bulkhead/cpp/net.hpp>

#include <map>
#include <string>

namespace bulkhead::test {

class Traffic {
public:
  explicit Traffic(bh::Context host) : host_(host) {}

  // Each success adds one to that plugin's count. Unless it `may_fail`, an error is a fault.
  void call(const std::string& id, bool may_fail) { tasks_.start(keep_calling(id, may_fail)); }
  void read_streams(const std::string& id, bool may_fail) {
    tasks_.start(keep_reading(id, may_fail));
  }
  void connect(const std::string& id, std::uint32_t port) {
    tasks_.start(keep_connecting(id, port));
  }

  // To the pool `risky`. The file has its own path as its content.
  void lend(const std::string& path) { tasks_.start(keep_lending(path)); }

  // Each then ends with what it has begun. After `expect_stop` no error is a fault.
  void wind_down() { is_over_ = true; }
  void expect_stop() { is_over_ = host_stops_ = true; }
  [[nodiscard]] bool has_ended() const { return tasks_.size() == 0; }

  std::map<std::string, std::int64_t> added; // by plugin
  std::int64_t items = 0;
  std::string faults;

private:
  void note(const std::string& id, const bh::Error& error, bool may_fail) {
    if (!host_stops_ && (!may_fail || error.status != BH_ERROR_UNAVAILABLE)) {
      faults += id + ": " + error.reason + "\n";
    }
  }

  bh::Task<> keep_calling(std::string id, bool may_fail) {
    const std::string address = "counter@" + id;
    for (int turn = 0; !is_over_; ++turn) {
      const bh::Value takes_ms(turn % 4);
      const bh::Result<bh::Value> reply = co_await host_.call(address, "add", takes_ms);
      reply ? void(++added[id]) : note(id, reply.error(), may_fail);
      static_cast<void>(co_await host_.sleep(2));
    }
  }

  // A call may be killed with its instance, or find no descriptor. It must never read another file.
  bh::Task<> keep_lending(std::string path) {
    const bh::File file = *co_await bh::Files(host_).open(path, BH_OPEN_READ);
    for (int turn = 0; !is_over_; ++turn) {
      const bool is_poison = turn % 9 == 8;
      const bh::Result<bh::Value> reply = co_await lend_once(file, is_poison, turn);
      const bh_status status = reply.status();
      if (reply) {
        faults +=
            is_poison || (*reply)["text"].string() != path ? "the pool read another file\n" : "";
        ++added["risky"];
      } else if (status != BH_ERROR_CRASHED && status != BH_ERROR_HUNG &&
                 status != BH_ERROR_DESCRIPTORS && status != BH_ERROR_QUOTA) {
        note("risky", reply.error(), true);
      }
      static_cast<void>(co_await host_.sleep(5));
    }
  }

  bh::Task<bh::Value> lend_once(const bh::File& file, bool is_poison, int turn) {
    bh::Value arguments = bh::map();
    arguments.add("file", bh::Lending(host_).lend(file))
        .add("ms", turn % 4)
        .add("job", turn % 2 == 0);
    const std::string act = is_poison ? "crash" : "read";
    co_return co_await host_.call("risky", act, arguments);
  }

  bh::Task<> read_stream(std::string id) {
    constexpr std::int64_t count = 300; // more than one window
    const bh::ItemCall stream(host_, "counter@" + id, "numbers", bh::map({{"count", count}}));
    std::int64_t next = 0;
    while (const std::optional<bh::Value> item = *co_await stream.next()) {
      if (item->integer_or(-1) != next++) {
        throw bh::Exception(BH_ERROR_CORRUPT, "an item came out of order");
      }
      ++items;
    }
    if (next != count) {
      throw bh::Exception(BH_ERROR_CORRUPT, "a stream ended well without all its items");
    }
  }

  bh::Task<> keep_reading(std::string id, bool may_fail) {
    while (!is_over_) {
      if (const bh::Result<void> read = co_await read_stream(id); !read) {
        note(id, read.error(), may_fail);
      }
      static_cast<void>(co_await host_.sleep(30));
    }
  }

  static bh::Task<> visit(bh::TcpConnection server) {
    (co_await server.write("+")).check();
    const std::string answer = *co_await server.read();
    if (answer != "k") {
      throw bh::Exception(BH_ERROR_IO, "a connection was closed unanswered");
    }
  }

  // That the host has no descriptor for a client is no loss of the server's.
  bh::Task<> keep_connecting(std::string id, std::uint32_t port) {
    while (!is_over_) {
      bh::Result<bh::TcpConnection> server = co_await bh::Network(host_).connect("127.0.0.1", port);
      if (server) {
        const bh::Result<void> served = co_await visit(std::move(*server));
        served ? void(++added[id]) : note(id, served.error(), false);
      } else if (server.status() != BH_ERROR_DESCRIPTORS && server.status() != BH_ERROR_QUOTA) {
        note(id, server.error(), false);
      }
      static_cast<void>(co_await host_.sleep(10));
    }
  }

  bh::Context host_;
  bool is_over_ = false;
  bool host_stops_ = false;
  bh::Tasks tasks_{host_};
};

} // namespace bulkhead::test
