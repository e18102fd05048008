// What the Rust crate does beyond the service cases: streams, wakers, conversions, files and
// panics.
#include <fcntl.h>
#include <unistd.h>

#include <boost/test/unit_test.hpp>
#include <bulkhead/cpp/items.hpp>

#include <algorithm>
#include <filesystem>

#include "isolation/probe_host.hpp"

using namespace bulkhead::test;

struct RustHost : ProbeHost {
  RustHost() : ProbeHost("isolation: none", test_binary("rust-probe")) {}
};

struct RustFileHost : RustHost {
  RustFileHost() {
    write_file(input, "0123456789");
    write_file(output, "");
  }

  // How many descriptors of this process lead to the two files.
  [[nodiscard]] std::ptrdiff_t open_files() const {
    return std::ranges::count_if(std::filesystem::directory_iterator("/proc/self/fd"),
                                 [this](const auto& entry) {
                                   std::error_code closed;
                                   return std::filesystem::equivalent(entry, input, closed) ||
                                          std::filesystem::equivalent(entry, output, closed);
                                 });
  }

  std::string input = home.path() + "/input";
  std::string output = home.path() + "/output";
};

BOOST_FIXTURE_TEST_SUITE(rust_crate, RustHost)

BOOST_AUTO_TEST_CASE(it_streams_as_a_provider_and_as_a_caller) {
  BOOST_CHECK_EQUAL(ask("sum_of_doubles", bh::Value(1000))->integer_or(0), 999 * 1000);
  CHECK_CONTAINS(ask("double_items").error().reason, "the call takes none");
  const bh::ItemCall stream(context(), "probe", "double_items", {}, BH_REQUEST_SENDS_ITEMS);
  for (int number = 0; number < 400; ++number) { // more than it has credit for
    wait(stream.send(number)).check();
  }
  for (std::int64_t number = 0; number < 400; ++number) {
    BOOST_REQUIRE_EQUAL(wait(stream.next())->value_or(bh::Value()).integer_or(-1), 2 * number);
  }
  stream.finish();
  BOOST_CHECK_EQUAL(wait(stream.reply())->string(), "all doubled");
}

BOOST_AUTO_TEST_CASE(a_timer_a_job_and_a_foreign_thread_wake_a_task) {
  BOOST_CHECK_EQUAL(ask("wait_for_others")->string(),
                    "it panicked: in a job, " + context().home() + "/plugin-data/p");
}

BOOST_AUTO_TEST_CASE(a_value_of_another_type_is_named_by_its_place) {
  BOOST_CHECK_EQUAL(*ask("integers", yaml("rows: [[1], []]")), yaml("[[1], []]"));
  BOOST_CHECK_EQUAL(ask("integers", yaml("rows: [[1], [2, x]]")).error().reason,
                    "`rows[1][1]` must be an integer");
}

BOOST_FIXTURE_TEST_CASE(a_received_file_allows_what_was_lent_until_it_is_dropped, RustFileHost) {
  const int from = ::open(input.c_str(), O_RDONLY | O_CLOEXEC);
  const int to = ::open(output.c_str(), O_RDWR | O_CLOEXEC);
  const auto copy = [&](const bh::Value& target) {
    return call("files", "copy", bh::map({{"from", bh::lend(from)}, {"to", target}}));
  };
  BOOST_CHECK_EQUAL(copy(bh::lend(to, BH_LEND_READ)).status(), BH_ERROR_IO);
  BOOST_CHECK_EQUAL(copy("a path").error().reason, "`to` must be a lent file");
  BOOST_CHECK_EQUAL(copy(bh::lend(to, BH_LEND_WRITE))->integer_or(0), 10);
  BOOST_CHECK_EQUAL(read_file(output), "0123456789");
  BOOST_CHECK(call("files", "swap", bh::lend(from))->is_null());
  ::close(from);
  ::close(to);
  BOOST_CHECK_EQUAL(open_files(), 1);
  BOOST_CHECK_EQUAL(call("files", "swap")->string(), "0123456789");
  BOOST_CHECK_EQUAL(open_files(), 0);
}

BOOST_FIXTURE_TEST_CASE(it_lends_a_file_in_a_call_and_in_a_reply, RustFileHost) {
  const auto lend_to = [&](const char* service) {
    return call("files", "lend", bh::map({{"path", input}, {"service", service}}));
  };
  BOOST_CHECK_EQUAL(lend_to("files")->string(), "Read 23456789");
  BOOST_CHECK_EQUAL(lend_to("probe").status(), BH_ERROR_UNSUPPORTED);
  {
    const bh::Value reply = *call("files", "open", bh::map({{"path", input}}));
    BOOST_REQUIRE(reply.file() != nullptr);
    const int descriptor = static_cast<int>(reply.file()->descriptor);
    char digit = 0;
    BOOST_CHECK_EQUAL(::read(descriptor, &digit, 1), 1);
    BOOST_CHECK_EQUAL(digit, '2');
    BOOST_CHECK_EQUAL(::write(descriptor, &digit, 1), -1);
  }
  BOOST_CHECK_EQUAL(open_files(), 0);
}

BOOST_AUTO_TEST_CASE(a_panic_fails_its_call_or_else_the_plugin) {
  BOOST_CHECK_EQUAL(ask("throw").error().reason, "it panicked: out of range");
  BOOST_CHECK(ask("panic_later"));
  await_state("failed");
  BOOST_CHECK_EQUAL(cause_of(*this, "p"), "gave_up: it panicked: in the background");
}

BOOST_AUTO_TEST_SUITE_END()
