// Pools, lent files, large calls and idle helpers, each beside its floor.
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cstring>
#include <filesystem>

#include "bench/bench.hpp"
#include "bench/processor_time.hpp"
#include "os/posix/descriptor.hpp"
#include "os/posix/warden/process_tree.hpp"
#include "plugins/paths.hpp"
#include "support/files.hpp"
#include "support/host.hpp"
#include "support/program.hpp"

namespace bulkhead::bench {
namespace {

constexpr int pool_turns = 9;

struct RiskyBenchHost : test::TestHost {
  RiskyBenchHost(const std::string& home, const std::string& keys, int copies = 1)
      : TestHost({.home = home, .flags = BH_HOST_NO_STORED_REPORT, .log_level = BH_LOG_ERROR}) {
    std::string entries;
    for (int copy = 0; copy < copies; ++copy) {
      entries += fmt::format("{{id: risky{}, use: '{}', shared: risky, {}}},", copy,
                             test::test_binary("risky"), keys);
    }
    if (boot_yaml("plugins: [" + entries + "]") != BH_OUTCOME_READY) {
      throw std::runtime_error(report_text());
    }
  }

  // Keeps `at_once` calls under way. Every `poison`th crashes, unless that is 0.
  void run_calls(const std::string& method, bh::View arguments, int count, int at_once,
                 int poison = 0) const {
    int begun = 0;
    int ended = 0;
    std::function<void()> begin_next = [&] {
      const bool is_poison = poison != 0 && ++begun % poison == 0;
      begun += poison == 0 ? 1 : 0;
      context().call("risky", is_poison ? "crash" : method, is_poison ? bh::View() : arguments,
                     [&, is_poison](const bh::Result<bh::View>& reply) {
                       if (reply.status() != (is_poison ? BH_ERROR_CRASHED : BH_OK)) {
                         std::fputs(reply ? "no crash\n" : reply.error().reason.c_str(), stderr);
                         std::abort();
                       }
                       ++ended;
                       if (begun < count) {
                         begin_next();
                       }
                     });
    };
    while (begun < at_once) {
      begin_next();
    }
    while (ended < count) {
      step(BH_FOREVER);
    }
  }
};

// Of this process and of all that it has reaped, and they in turn.
double family_cpu_seconds() {
  rusage children{};
  ::getrusage(RUSAGE_CHILDREN, &children);
  const auto seconds_of = [](timeval time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) * 1e-6;
  };
  return processor_seconds(0) + seconds_of(children.ru_utime) + seconds_of(children.ru_stime);
}

// The whole life of a host counts, since only then has each process been reaped.
void compare_fresh_processes(const std::string& home) {
  constexpr int calls = 3000;
  const auto cpu = take_turns(
      pool_turns,
      {[] { return std::stod(test::run({test::built("tests/bench/bare-fork")}).out) * 1e-6; },
       [&] {
         const double before = family_cpu_seconds();
         RiskyBenchHost(home, "sandbox: true, instances: 2, recycle: {calls: 1}")
             .run_calls("echo", {}, calls, 16);
         return (family_cpu_seconds() - before) / calls;
       }});
  figure("CPU for a fresh sandboxed process for each call",
         fmt::format("{}  (a bare fork, exit and wait: {})", duration(cpu[1]), duration(cpu[0])));
  at_most("  as a multiple of that", cpu[1] / cpu[0], 5);
}

void compare_batches(const std::string& home) {
  constexpr int calls = 1000;
  const bh::Value millisecond = bh::map({{"us", 1000}});
  const RiskyBenchHost one(home, "sandbox: true, instances: 1");
  const RiskyBenchHost two(home, "sandbox: true, instances: 2");
  const auto batch = [&](const RiskyBenchHost& host, int poison) {
    return [&, poison] {
      return seconds([&] { host.run_calls("burn", millisecond, calls, 16, poison); });
    };
  };
  const auto took = take_turns(pool_turns, {batch(one, 0), batch(two, 0), batch(two, 33)});
  figure("1,000 calls of 1 ms of CPU",
         fmt::format("{} on two instances  (on one: {})", duration(took[1]), duration(took[0])));
  at_least("  two instances over one", took[0] / took[1], 1.8);
  figure("the same with 3% that crash", duration(took[2]));
  at_most("  as a multiple of the clean run", took[2] / took[1], 1.5);
}

// A child takes a descriptor, closes it, and answers with a byte.
class BareDescriptorTaker {
public:
  BareDescriptorTaker() {
    std::array<int, 2> ends{};
    ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
    socket_ = os::Descriptor(ends[0]);
    child_ = ::fork();
    if (child_ == 0) {
      socket_ = {};
      for (Message message; ::recvmsg(ends[1], message.reset(), 0) == 1;) {
        ::close(message.descriptor());
        ::send(ends[1], "", 1, 0);
      }
      ::_exit(0);
    }
    ::close(ends[1]);
  }
  ~BareDescriptorTaker() {
    socket_ = {};
    ::waitpid(child_, nullptr, 0);
  }

  void pass(int file) const {
    Message message;
    msghdr* const header = message.reset();
    cmsghdr* const rights = CMSG_FIRSTHDR(header);
    rights->cmsg_len = CMSG_LEN(sizeof file);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(rights), &file, sizeof file);
    if (::sendmsg(socket_.get(), header, 0) != 1 ||
        ::recv(socket_.get(), &message.byte, 1, 0) != 1) {
      throw std::runtime_error("cannot pass a descriptor");
    }
  }

private:
  struct Message {
    msghdr* reset() {
      header.msg_iov = &payload;
      header.msg_iovlen = 1;
      header.msg_control = control.data();
      header.msg_controllen = control.size();
      return &header;
    }
    int descriptor() {
      int number = -1;
      std::memcpy(&number, CMSG_DATA(CMSG_FIRSTHDR(&header)), sizeof number);
      return number;
    }

    char byte = 0;
    iovec payload{&byte, 1};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    msghdr header{};
  };

  os::Descriptor socket_;
  pid_t child_;
};

void compare_lending(const test::TemporaryDirectory& root) {
  constexpr int calls = 5000;
  const BareDescriptorTaker bare;
  const RiskyBenchHost host(root / "home", "sandbox: true");
  for (const auto& [name, bytes] : {std::pair("1 KiB", 1 << 10), {"1 GiB", 1 << 30}}) {
    test::write_file(root / name, "");
    std::filesystem::resize_file(root / name, bytes);
    const os::Descriptor file(::open((root / name).c_str(), O_RDONLY | O_CLOEXEC));
    const bh::Value arguments = bh::map({{"file", bh::lend(file.get())}});
    const auto passes = [&] {
      for (int count = 0; count < calls; ++count) {
        bare.pass(file.get());
      }
    };
    const auto took = take_turns(
        3 * pool_turns,
        {[&] { return seconds(passes) / calls; },
         [&] { return seconds([&] { host.run_calls("pid", arguments, calls, 1); }) / calls; }});
    figure(fmt::format("a call that lends {} to a sandbox", name),
           fmt::format("{}  (a descriptor on a bare socket: {})", duration(took[1]),
                       duration(took[0])));
    at_most("  as a multiple of that", took[1] / took[0], 1.5);
  }
}

void compare_large_echo(const std::string& home) {
  constexpr int calls = 200;
  const RiskyBenchHost host(home, "isolation: none");
  std::array<std::string, 4> buffers;
  buffers.fill(std::string(std::size_t{1} << 20U, 'x'));
  const bh::View bytes = bh_bytes(buffers[0].data(), buffers[0].size());
  const auto copies = [&] {
    for (int count = 0; count < 3 * calls; ++count) {
      char* volatile to = buffers.at(count % 3 + 1).data();
      std::memcpy(to, buffers.at(count % 3).data(), buffers[0].size());
    }
  };
  const auto took = take_turns(
      3 * pool_turns,
      {[&] { return seconds(copies) / calls; },
       [&] { return seconds([&] { host.run_calls("echo", bytes, calls, 1); }) / calls; }});
  figure("an echo of 1 MiB in the host",
         fmt::format("{}  (three memcpy: {})", duration(took[1]), duration(took[0])));
  at_most("  as a multiple of that", took[1] / took[0], 1.2);
}

// Over the period in which an idle helper is pinged once.
void measure_idle_helpers(const std::string& home) {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
  const RiskyBenchHost host(home, "isolation: process", 1000);
  host.pass(3000);
  const std::vector<os::TreeMember> tree = os::processes_below(::getpid());
  if (tree.size() != 2000) {
    throw std::runtime_error(fmt::format("found {} processes of 1,000 helpers", tree.size()));
  }
  const auto used = [&] {
    double total = processor_seconds(0);
    for (const os::TreeMember& member : tree) {
      total += processor_seconds(member.process);
    }
    return total;
  };
  const double before = used();
  const double passed = seconds([&] {
    for (const std::uint64_t end = host.context().now_ns() + 300'000'000'000;
         host.context().now_ns() < end;) {
      host.step(1000);
    }
  });
  at_most(fmt::format("1,000 idle helpers ({} processes) and their host", tree.size()),
          100 * (used() - before) / passed, 2, "% of a core");
}

} // namespace

void pools() {
  const rlimit no_core_dumps{};
  ::setrlimit(RLIMIT_CORE, &no_core_dumps);
  const test::TemporaryDirectory root;
  compare_fresh_processes(root / "home");
  compare_batches(root / "home");
  compare_lending(root);
  compare_large_echo(root / "home");
  measure_idle_helpers(root / "home");
}

} // namespace bulkhead::bench
