// The small examples.
#include <boost/test/unit_test.hpp>

#include "boot/scripts.hpp"
#include "plugins/paths.hpp"
#include "support/program.hpp"

using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(example_plugins)

BOOST_AUTO_TEST_CASE(the_minimal_host_runs_the_minimal_plugin) {
  const Ended ended = run({built_binary("examples/minimal-host/minimal-host"),
                           built("examples/minimal-plugin/bulkhead.yaml")});
  BOOST_CHECK(ended.status == 0 && ended.out.starts_with("ready: 1 of 1"));
  CHECK_CONTAINS(ended.out, "Hello, host!");
}

BOOST_AUTO_TEST_CASE(the_converter_runs_a_worker_for_each_document) {
  const TemporaryDirectory directory;
  for (int number = 0; number < 30; ++number) {
    write_file(directory / ("in/" + std::to_string(number) + ".txt"),
               "page " + std::to_string(number));
  }
  write_file(directory / "in/bad.txt", "!");
  TestHost host;
  host.boot_yaml("plugins: [{id: c, fds: {limit: 256}, use: '" +
                 built_binary("examples/converter/converter") +
                 "'}, {id: txt, shared: format, instances: 2, use: '" +
                 built_binary("examples/converter/filter") + "', config: {command: [" +
                 quoted_binary("worker") + ", shout]}}]");
  std::int64_t progress = 0;
  const bh::Resource listening = host.context().subscribe("converter.progress", [&](auto* event) {
    BOOST_CHECK_EQUAL(bh::View(event->value)["done"].integer_or(0), ++progress);
  });
  const bh::Value result = *host.call(
      "converter", "convert", bh::map({{"from", directory / "in"}, {"to", directory / "out"}}));
  BOOST_CHECK_EQUAL(result["converted"].integer_or(0), 30);
  CHECK_CONTAINS(result["failed"]["bad.txt"]["reason"].string(), "status 9");
  BOOST_CHECK_EQUAL(read_file(directory / "out/17.txt.txt"), "PAGE 17");
  BOOST_CHECK(!exists(directory / "out/bad.txt.txt") && !exists(directory / "out/bad.txt.partial"));
  host.wait_for([&] { return progress == 31; });
}

BOOST_AUTO_TEST_SUITE_END()
