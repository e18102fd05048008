// Today's library against that of 1.0.0, under one host program.
#include <fmt/format.h>

#include <map>

#include "bench/bench.hpp"
#include "support/program.hpp"

namespace bulkhead::bench {

void first_release() {
  const std::array directories{test::built("abi"), test::source("build-first-release/build/abi")};
  if (!test::exists(directories[1])) {
    return figure("1.0.0", "is not built, since its source comes from the git history");
  }
  const test::TemporaryDirectory home;
  std::map<std::string, std::array<std::vector<double>, 2>> samples;
  for (std::size_t turn = 0; turn < 30; ++turn) {
    const std::string& directory = directories.at(turn % 2);
    const Value times =
        test::run({test::built("tests/bench/linked-host"), test::built("tests/bench/echo.so"),
                   directory + "/bulkhead-helper", home.path()},
                  {.environment = {"LD_LIBRARY_PATH=" + directory}})
            .json();
    if (!times["library"].string().starts_with(directory)) {
      throw std::runtime_error("the host did not load the library in " + directory);
    }
    for (const char* const key : {"call", "isolated_call", "boot"}) {
      samples[key].at(turn % 2).push_back(times[key].double_or(0));
    }
  }
  const auto compare = [&](const char* key, const char* name) {
    const double today = median(samples[key][0]);
    const double first = median(samples[key][1]);
    figure(name, fmt::format("{}  (1.0.0: {}; {:.2f} x)", duration(today), duration(first),
                             today / first));
    return today / first;
  };
  compare("boot", "booting and stopping 1,000 plugins");
  compare("isolated_call", "an isolated call");
  at_most("a call against 1.0.0", compare("call", "a call in the host"), 1.15);
}

} // namespace bulkhead::bench
