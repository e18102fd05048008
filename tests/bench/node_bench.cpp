// The npm package, against what a Node program does without it.
#include "bench/bench.hpp"
#include "bench/session_homes.hpp"

namespace bulkhead::bench {
namespace {

// ./dev installs the package beside that script.
double seconds_in_node(const std::string& what, const std::string& path = "") {
  return test::run({"node", test::built("node-bench/node_binding.mjs"), what, path})
      .json()["seconds"]
      .double_or(0);
}

} // namespace

void node() {
  const BenchHome home(8780, false);
  const auto first_page = [&] {
    home.remove_index();
    return seconds_in_node("page", home.path());
  };
  const auto loader = [&] {
    return test::run({"node", test::source("tests/bench/node_load.mjs"), home.table(), "64"})
        .json()["seconds"]
        .double_or(0);
  };
  const auto pages =
      take_turns(7, {first_page, [&] { return seconds_in_node("page", home.path()); }, loader});
  figure("the first page of 8780 sessions, at the first boot", duration(pages[0]));
  figure("at a later boot", duration(pages[1]));
  figure("the Node loader", duration(pages[2]));
  at_least("sooner than the Node loader, at the first boot", pages[2] / pages[0], 10);
  at_least("at a later boot", pages[2] / pages[1], 10);

  const auto calls =
      take_turns(5, {[] { return seconds_in_node("call", test::built("tests/bench/echo.so")); },
                     [] { return seconds_in_node("worker"); }});
  figure("an awaited call to a plugin in the process", duration(calls[0]));
  figure("an awaited round trip to a worker thread", duration(calls[1]));
  at_least("faster than a worker", calls[1] / calls[0], 5);

  const std::string echo = test::built("tests/bench/echo.so");
  const auto against_wasm = take_turns(5, {[&] { return seconds_in_node("call", echo); },
                                           [] { return seconds_in_node("wasm_call"); },
                                           [&] { return seconds_in_node("start", echo); },
                                           [] { return seconds_in_node("wasm_start"); }});
  figure("that call again", duration(against_wasm[0]));
  figure("a call into Wasm", duration(against_wasm[1]));
  figure("the start of a sandboxed plugin", duration(against_wasm[2]));
  figure("the start of an instance of Wasm", duration(against_wasm[3]));
}

} // namespace bulkhead::bench
