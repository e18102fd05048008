// A call with its reply, against the cheapest system call, and against one that is checked.
#include <fmt/format.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/result.hpp"
#include "bench/bench.hpp"
#include "support/allocations.hpp"
#include "support/echo.hpp"

namespace bulkhead::bench {

void call() {
  constexpr int count = 500'000;
  const bh::Host host;
  const test::CheckedEcho checked_plugin(test::person_schema);
  const bh::Host checking_host;
  for (const auto& [each, plugin] :
       {std::pair(&host, test::echo_plugin()), {&checking_host, checked_plugin.raw()}}) {
    each->add_plugin(plugin);
    each->configure(bh::map({{"plugins", bh::list({bh::map({{"id", "echo"}, {"use", "echo"}})})}}));
    each->boot();
  }
  const bh::Value arguments = bh::map({{"name", "Ada"}, {"age", 36}});
  const auto calls = [&] { test::call_echo(host, arguments, count); };
  const auto checked_calls = [&] { test::call_echo(checking_host, arguments, count); };
  const auto system_calls = [] {
    for (int index = 0; index < count; ++index) {
      ::syscall(SYS_getppid);
    }
  };
  const auto took = take_turns(9, {[&] { return seconds(calls) / count; },
                                   [&] { return seconds(system_calls) / count; },
                                   [&] { return seconds(checked_calls) / count; }});
  figure("a call with a map of two, echoed back", duration(took[0]));
  figure("getppid", duration(took[1]));
  at_most("a call in getppids", took[0] / took[1], 2);
  figure("the same call, checked against a schema", duration(took[2]));
  at_most("a checked call in unchecked ones", took[2] / took[0], 2);
  const std::uint64_t before = test::allocations();
  calls();
  checked_calls();
  at_most(fmt::format("allocations in {} calls of each kind", count),
          static_cast<double>(test::allocations() - before), 0, "");
}

} // namespace bulkhead::bench
