// A tool for tool-host. It describes its methods, and one of them yields items without end.
#include <bulkhead/cpp/items.hpp>
#include <bulkhead/cpp/plugin.hpp>

namespace {

bool is_prime(std::int64_t number) {
  for (std::int64_t divisor = 2; divisor * divisor <= number; ++divisor) {
    if (number % divisor == 0) {
      return false;
    }
  }
  return true;
}

struct Range {
  std::int64_t from = 2;
  void fields(bh::Fields& field) { field.optional("from", from, {.least = 2, .most = 1e9}); }
};

class Primes {
public:
  Primes(bh::Context context, bh::View /*config*/) : context_(context) {}

  static bh::Methods<Primes> methods() {
    return {{.name = "list",
             .handler = &Primes::list,
             .summary = "Yields the prime numbers in order, until it is cancelled.",
             .yields = R"({"type": "integer"})"},
            {.name = "searches",
             .handler = [](const Primes& self) { return self.searches_; },
             .summary = "Tells how many calls of `list` are under way.",
             .arguments = R"({"type": "object"})"}};
  }

private:
  // When its caller cancels, the task is destroyed where it waits for credit.
  bh::Task<> list(const Range& range, const bh::Call& call) {
    const bh::Items items(call);
    ++searches_;
    const bh::ScopeExit ended(context_, [this] { --searches_; });
    for (std::int64_t number = range.from;; ++number) {
      if (is_prime(number)) {
        (co_await items.send(number)).check();
      }
    }
  }

  bh::Context context_;
  int searches_ = 0;
};

} // namespace

BH_PLUGIN_ENTRY(primes) {
  static const bh::Manifest<Primes> manifest({.id = "primes",
                                              .version = "1.0.0",
                                              .provides = {{"primes", 1}},
                                              .summary = "Finds prime numbers."});
  return manifest.raw();
}
