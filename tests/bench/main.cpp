// `./dev bench [NAME...]`. docs/internals/benchmarks.md has the methods and the present figures.
#include <fmt/format.h>

#include <algorithm>

#include "base/result.hpp"
#include "bench/bench.hpp"
#include "support/allocations.hpp"

namespace {

using namespace bulkhead;

constexpr std::pair<std::string_view, void (*)()> benchmarks[] = {
    {"boot", bench::boot},
    {"call", bench::call},
    {"files", bench::files},
    {"growth", bench::growth},
    {"isolation", bench::isolation},
    {"locks", bench::locks},
    {"neighbours", bench::neighbours},
    {"node", bench::node},
    {"pools", bench::pools},
    {"programs", bench::programs},
    {"sandbox", bench::sandbox},
    {"services", bench::services},
    {"sessions", bench::sessions},
    {"sessions-million", bench::sessions_million},
    {"spawn", bench::spawn},
    {"spawn-leaks", bench::spawn_leaks},
};

} // namespace

int main(int count, char** arguments) try {
  test::count_only_allocations();
  const std::vector<std::string_view> wanted(arguments + 1, arguments + count);
  if (wanted.size() == 4 && wanted[0] == "--flood") {
    bench::flood(arguments[2], arguments[3], std::stoi(arguments[4]));
    return 0;
  }
  if (wanted.size() == 3 && wanted[0] == "--grow") {
    bench::grow(wanted[1], std::stoi(arguments[3]));
    return 0;
  }
  for (const std::string_view name : wanted) {
    if (std::ranges::none_of(benchmarks, [&](const auto& each) { return each.first == name; })) {
      fmt::print(stderr, "no benchmark is named {}. There are:\n", name);
      std::ranges::for_each(benchmarks,
                            [](auto each) { fmt::print(stderr, "  {}\n", each.first); });
      return 2;
    }
  }
  for (const auto& [name, run] : benchmarks) {
    if (wanted.empty() || std::ranges::count(wanted, name) != 0) {
      fmt::print("\n{}\n", name);
      run();
    }
  }
  return 0;
} catch (...) {
  fmt::print(stderr, "bench: {}\n", bh::current_error().reason);
  return 1;
}
