// What a helper costs: for each call, to start, and in memory.
#include <fmt/format.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/result.hpp"
#include "bench/bench.hpp"
#include "bench/processor_time.hpp"
#include "os/posix/descriptor.hpp"
#include "support/files.hpp"
#include "support/host.hpp"
#include "support/program.hpp"

namespace bulkhead::bench {
namespace {

constexpr std::size_t small_echo = 64;
constexpr std::size_t large_echo = std::size_t{1} << 20U;
constexpr int round_trips = 5000;
constexpr int large_round_trips = 100;
constexpr int echo_turns = 11;

// Two processes that block in `read`, and do nothing else.
double bare_round_trip(std::size_t size, int trips) {
  std::array<int, 2> ends{};
  ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
  const os::Descriptor near(ends[0]);
  const os::Descriptor far(ends[1]);
  std::string message(size, 'x');
  const auto send = [&](const os::Descriptor& socket) {
    return ::write(socket.get(), message.data(), size) == static_cast<ssize_t>(size);
  };
  const auto receive = [&](const os::Descriptor& socket) {
    return ::recv(socket.get(), message.data(), size, MSG_WAITALL) == static_cast<ssize_t>(size);
  };
  const pid_t child = ::fork();
  if (child == 0) {
    for (int trip = 0; trip <= trips && receive(far) && send(far); ++trip) {
    }
    ::_exit(0);
  }
  const auto make_trips = [&](int count) {
    for (int trip = 0; trip < count; ++trip) {
      if (child < 0 || !send(near) || !receive(near)) {
        throw std::runtime_error("the socket pair does not work");
      }
    }
  };
  make_trips(1); // it pays for the pages that the fork has shared
  const double took = seconds([&] { make_trips(trips); });
  ::waitpid(child, nullptr, 0);
  return took / trips;
}

std::string isolated_entry(const std::string& id, const std::string& library) {
  return fmt::format("{{id: {}, isolation: process, use: '{}'}}", id,
                     test::built("tests/bench/" + library));
}

class IsolatedEcho {
public:
  IsolatedEcho() {
    if (host_.boot_yaml("plugins: [" + isolated_entry("echo", "echo.so") + ", " +
                        isolated_entry("driver", "echo-driver.so") + "]") != BH_OUTCOME_READY) {
      throw std::runtime_error(host_.report_text());
    }
    helper_ = static_cast<pid_t>(host_.plugin("echo")["pid"].integer_or(0));
  }

  // Seconds for each call. Each reply makes the next call.
  double time(std::size_t size, int count, int under_way = 1) {
    payload_ = Value::from_bytes(std::string(size, 'x'));
    unsent_ = unanswered_ = count;
    const auto calls = [&] {
      for (int call = 0; call < under_way; ++call) {
        send_next();
      }
      host_.run_until([&] { return unanswered_ == 0 || failed_; });
    };
    const double took = seconds(calls);
    if (failed_) {
      throw std::runtime_error("a call of `echo` failed");
    }
    return took / count;
  }

  // Of the host and the helper together.
  double processor_time_of_a_call() {
    const double before = processor_seconds(0) + processor_seconds(helper_);
    time(small_echo, round_trips);
    return (processor_seconds(0) + processor_seconds(helper_) - before) / round_trips;
  }

  double slowest_of_a_hundred() {
    std::vector<double> singles(round_trips);
    std::ranges::generate(singles, [this] { return time(small_echo, 1); });
    std::ranges::sort(singles);
    return singles[singles.size() * 99 / 100];
  }

  double time_between_helpers() {
    return seconds([&] { host_.call("driver", "run", Value(round_trips)).check(); }) / round_trips;
  }

private:
  void send_next() {
    if (unsent_-- > 0 && context_->call(context_, "echo", "echo", payload_.raw(), BH_FOREVER,
                                        answered, this, nullptr) != BH_OK) {
      failed_ = true;
    }
  }

  static void BH_CALL answered(void* user, const bh_error* error, const bh_value* reply) {
    IsolatedEcho& self = *static_cast<IsolatedEcho*>(user);
    self.failed_ = self.failed_ || error != nullptr || reply->size != self.payload_.size();
    --self.unanswered_;
    self.send_next();
  }

  test::TestHost host_;
  const bh_context* context_ = host_.context().raw();
  pid_t helper_ = 0;
  Value payload_;
  int unsent_ = 0;
  int unanswered_ = 0;
  bool failed_ = false;
};

void compare_with_floor(const std::string& name, double took, double floor, double target) {
  figure(name, fmt::format("{}  (a socket pair: {})", duration(took), duration(floor)));
  at_most("  in round trips of that", took / floor, target);
}

void time_echoes() {
  IsolatedEcho echo;
  const auto took =
      take_turns(echo_turns, {[&] { return bare_round_trip(small_echo, round_trips); },
                              [&] { return echo.time(small_echo, round_trips); },
                              [&] { return echo.time(small_echo, 10 * round_trips, 256); },
                              [&] { return bare_round_trip(large_echo, large_round_trips); },
                              [&] { return echo.time(large_echo, large_round_trips); },
                              [&] { return echo.processor_time_of_a_call(); },
                              [&] { return echo.slowest_of_a_hundred(); },
                              [&] { return echo.time_between_helpers(); }});
  compare_with_floor("64 bytes, one at a time", took[1], took[0], 0.33);
  compare_with_floor("64 bytes, 256 under way", took[2], took[0], 0.06);
  compare_with_floor("1 MiB", took[4], took[3], 1.2);
  figure("64 bytes: CPU time of both processes", duration(took[5]));
  figure("64 bytes: 99th percentile", duration(took[6]));
  figure("64 bytes between two isolated plugins", duration(took[7]));
}

// The host's threads and its helpers inherit this thread's affinity.
void time_echoes_on_one_core() {
  cpu_set_t all;
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(::sched_getcpu(), &one);
  if (::sched_getaffinity(0, sizeof all, &all) != 0 ||
      ::sched_setaffinity(0, sizeof one, &one) != 0) {
    throw std::runtime_error("cannot keep to one core");
  }
  IsolatedEcho echo;
  const auto took =
      take_turns(echo_turns, {[&] { return bare_round_trip(small_echo, round_trips); },
                              [&] { return echo.time(small_echo, round_trips); }});
  ::sched_setaffinity(0, sizeof all, &all);
  compare_with_floor("64 bytes, all on one core", took[1], took[0], 1.3);
}

using FiguresByName = std::map<std::string, std::vector<double>, std::less<>>;

void add_figures(FiguresByName& figures, const Value& printed) {
  for (const auto& [key, value] : printed.members()) {
    figures[std::string(View(key).string())].push_back(View(value).double_or(0));
  }
}

void time_peer(const std::string& name, const std::string& program) {
  const std::string path = test::built("tests/bench/" + program);
  if (!test::exists(path)) {
    return figure(name, "is not built; `./dev bench isolation` does that");
  }
  FiguresByName figures;
  for (int turn = 0; turn < 3; ++turn) {
    add_figures(figures, test::run({path}).json());
  }
  const auto of = [&](const char* key) { return duration(median(figures[key])); };
  figure(name + ": one at a time, 256 under way, 1 MiB",
         fmt::format("{}, {}, {}", of("one"), of("pipelined"), of("large")));
  figure(name + ": CPU time, 99th percentile", fmt::format("{}, {}", of("cpu"), of("p99")));
}

void describe_helper(const std::string& name, const std::string& use) {
  const test::TemporaryDirectory home;
  const Value config = bh::map(
      {{"plugins", bh::list({bh::map({{"id", "a"}, {"use", use}, {"isolation", "process"}})})}});
  std::vector<double> samples;
  long kibibytes = 0;
  for (int round = 0; round < 21; ++round) {
    const test::TestHost host({.home = home.path(), .flags = BH_HOST_NO_STORED_REPORT});
    host.configure(config);
    samples.push_back(seconds([&] { host.boot(BH_PHASE_BOOTED); }));
    if (host.outcome() != BH_OUTCOME_READY) {
      throw std::runtime_error(host.report_text());
    }
    const std::string worker = std::to_string(host.plugin("a")["pid"].integer_or(0));
    const std::string warden = std::to_string(process_fact(worker, "status", "PPid:"));
    kibibytes =
        process_fact(worker, "smaps_rollup", "Pss:") + process_fact(warden, "smaps_rollup", "Pss:");
  }
  figure("a helper for " + name,
         fmt::format("starts in {}, holds {:.1f} MB", duration(median(samples)),
                     static_cast<double>(kibibytes) * 1.024e-3));
}

} // namespace

void isolation() {
  const std::string library = test::built("tests/bench/echo.so");
  time_echoes();
  time_echoes_on_one_core();
  time_peer("Cap'n Proto", "capnp-echo");
  time_peer("go-plugin", "go-plugin-echo");
  describe_helper("an empty plugin", library);
  for (const char* const bundled : {"credentials", "session-cache", "sentinel", "drill"}) {
    describe_helper(bundled, bundled);
  }
}

} // namespace bulkhead::bench
