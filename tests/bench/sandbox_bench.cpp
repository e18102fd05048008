// What a sandbox costs, beside the same plugin in a helper without one.
#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/socket.h>

#include "bench/bench.hpp"
#include "os/posix/descriptor.hpp"
#include "support/echo.hpp"
#include "support/files.hpp"
#include "support/host.hpp"

namespace bulkhead::bench {
namespace {

constexpr int sandbox_turns = 41;
constexpr int connections_in_a_turn = 200;

// It accepts only between the turns, so that it takes no core from them.
class Backlog {
public:
  Backlog() {
    sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    socklen_t size = sizeof address;
    auto* const raw = reinterpret_cast<sockaddr*>(&address);
    if (::bind(socket_.get(), raw, size) != 0 ||
        ::listen(socket_.get(), 2 * connections_in_a_turn) != 0 ||
        ::getsockname(socket_.get(), raw, &size) != 0) {
      throw std::runtime_error("cannot listen");
    }
    port = ntohs(address.sin_port);
  }

  void clear() const {
    while (os::Descriptor(::accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC))) {
    }
  }

  int port = 0;

private:
  os::Descriptor socket_{::socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
};

struct CallerHost : test::TestHost {
  CallerHost(const std::string& home, const std::string& sandbox)
      : TestHost({.home = home, .flags = BH_HOST_NO_STORED_REPORT}) {
    configure(test::yaml(
        fmt::format("plugins: [{{id: echo, use: '{}', isolation: process, sandbox: {}}}]",
                    test::built("tests/bench/system-caller.so"), sandbox)));
    start_seconds = seconds([&] { boot(BH_PHASE_BOOTED); });
    if (outcome() != BH_OUTCOME_READY) {
      throw std::runtime_error(report_text());
    }
  }

  double start_seconds = 0;
};

void compare_sandboxed(const std::string& name, double target,
                       const std::function<double(bool)>& sample) {
  const auto took =
      take_turns(sandbox_turns, {[&] { return sample(false); }, [&] { return sample(true); }});
  figure(name, fmt::format("{}  (without a sandbox: {})", duration(took[1]), duration(took[0])));
  at_most("  as a multiple of that", took[1] / took[0], target);
}

// The kernel takes a slower way into each system call of a process that has any filter.
void compare_reads(const CallerHost& plain, const CallerHost& confined, const std::string& home,
                   const std::string& file) {
  const CallerHost filtered(home, "false");
  if (!filtered.call("echo", "filter")->bool_or(false)) {
    throw std::runtime_error("cannot install a filter");
  }
  for (const int kibibytes : {4, 64}) {
    const auto reads_in = [&](const CallerHost& host) {
      return [&] {
        const bh::Value how =
            bh::map({{"path", file}, {"size", kibibytes * 1024}, {"count", 2000}});
        return host.call("echo", "read", how)->double_or(0);
      };
    };
    const auto took =
        take_turns(10 * sandbox_turns, {reads_in(plain), reads_in(confined), reads_in(filtered)});
    figure(fmt::format("a read of {} KiB", kibibytes),
           fmt::format("{}  (without a sandbox: {}; with a filter that allows all: {})",
                       duration(took[1]), duration(took[0]), duration(took[2])));
    at_most("  as a multiple of one without", took[1] / took[0], 1.1);
  }
}

} // namespace

void sandbox() {
  const test::TemporaryDirectory root;
  const std::string home = root / "home";
  const std::string file = root / "files/one";
  test::write_file(file, std::string(std::size_t{64} * 1024, 'x'));
  const Backlog server;
  const std::string grants =
      fmt::format("{{read: '{}', connect: '127.0.0.1:{}'}}", root / "files", server.port);
  const CallerHost plain(home, "false");
  const CallerHost confined(home, grants);
  const auto in_plugin = [&](const char* method, int count) {
    return [&, method, count](bool is_sandboxed) {
      server.clear();
      return (is_sandboxed ? confined : plain)
          .call("echo", method, bh::map({{"path", file}, {"port", server.port}, {"count", count}}))
          ->double_or(0);
    };
  };
  compare_sandboxed("a call of 64 bytes", 1.1, [&](bool is_sandboxed) {
    constexpr int calls = 5000;
    const bh::Value payload = bh::Value::from_bytes(std::string(64, 'x'));
    return seconds([&] { test::call_echo(is_sandboxed ? confined : plain, payload, calls); }) /
           calls;
  });
  compare_reads(plain, confined, home, file);
  compare_sandboxed("an open and a close", 1.5, in_plugin("open", 5000));
  compare_sandboxed("a TCP connection on loopback", 6, in_plugin("connect", connections_in_a_turn));
  for (const auto& [name, key] :
       {std::pair<const char*, std::string>("a start with `sandbox: true`", "true"),
        {"a start with a directory and a host", grants}}) {
    compare_sandboxed(name, 1.5, [&, with = key](bool is_sandboxed) {
      return CallerHost(home, is_sandboxed ? with : "false").start_seconds;
    });
  }
}

} // namespace bulkhead::bench
