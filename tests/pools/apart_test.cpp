// In a sandbox: a lent file gives no other right, and the instances of a pool cannot reach each
// other.
#include <boost/test/unit_test.hpp>
#include <fcntl.h>
#include <sys/mman.h>

#include "os/posix/descriptor.hpp"
#include "pools/risky_host.hpp"
#include "sandbox/preconditions.hpp"

using namespace bulkhead::test;
using bulkhead::os::Descriptor;

BOOST_AUTO_TEST_SUITE(sandbox_apart, *needs_broker())

struct NosyHost : RiskyHost {
  explicit NosyHost(const std::string& keys) {
    const bh_outcome booted =
        boot_yaml(fmt::format("plugins: [{{id: nosy, use: {}, {}}}]", quoted_binary("nosy"), keys));
    BOOST_REQUIRE_MESSAGE(booted == BH_OUTCOME_READY, report_text());
  }

  // 0, or the errno.
  std::int64_t attempt(const std::string& act, const char* key, bh::Value subject) const {
    return call("nosy", act, bh::map({{key, std::move(subject)}}))->integer_or(-1);
  }

  // The acts that succeed.
  std::string allowed(std::initializer_list<const char*> acts, const char* key,
                      const bh::Value& subject) const {
    std::string names;
    for (const char* const act : acts) {
      const std::int64_t result = attempt(act, key, subject);
      BOOST_CHECK_NE(result, ENOSYS);
      names += result == 0 ? std::string(names.empty() ? "" : " ") + act : "";
    }
    return names;
  }

  std::string allowed_with(int file, std::uint32_t access) const {
    return allowed({"read", "write", "reopen_to_write", "reopen_to_read", "truncate_path", "chmod",
                    "touch", "flock", "lock_range", "link", "truncate"},
                   "file", bh::lend(file, access));
  }
};

BOOST_AUTO_TEST_CASE(a_lent_file_gives_no_other_right) {
  const NosyHost host("sandbox: true");
  write_file(host.home / "page", "content");
  const Descriptor file(::open((host.home / "page").c_str(), O_RDWR | O_CLOEXEC));
  BOOST_CHECK_EQUAL(host.allowed_with(file.get(), BH_LEND_READ), "read");
  BOOST_CHECK(read_file(host.home / "page") == "content" && is_private(host.home / "page"));
  BOOST_CHECK_EQUAL(host.allowed_with(file.get(), BH_LEND_WRITE), "write truncate");
  BOOST_CHECK_NE(host.attempt("open", "path", host.home / "page"), 0);
}

BOOST_AUTO_TEST_CASE(a_memfd_or_a_pipe_cannot_be_opened_anew_for_more) {
  const NosyHost host("sandbox: true");
  const auto allowed = [&](int file, std::uint32_t access) {
    return host.allowed({"chmod", "reopen_to_write", "reopen_to_read", "truncate_path"}, "file",
                        bh::lend(file, access));
  };
  const Descriptor memory(::memfd_create("lent", MFD_CLOEXEC));
  BOOST_CHECK_EQUAL(allowed(memory.get(), BH_LEND_READ), "reopen_to_read");
  BOOST_CHECK_NE(host.attempt("write", "file", bh::lend(memory.get(), BH_LEND_READ)), 0);
  BOOST_CHECK_EQUAL(host.attempt("write", "file", bh::lend(memory.get(), BH_LEND_WRITE)), 0);
  for (const int lent : {0, 1}) {
    std::array<int, 2> ends{};
    BOOST_REQUIRE_EQUAL(::pipe2(ends.data(), O_CLOEXEC), 0);
    const std::array owned{Descriptor(ends[0]), Descriptor(ends[1])};
    BOOST_CHECK_EQUAL(allowed(owned.at(lent).get(), lent == 0 ? BH_LEND_READ : BH_LEND_WRITE),
                      lent == 0 ? "reopen_to_read" : "reopen_to_write");
  }
}

BOOST_AUTO_TEST_CASE(it_cannot_lend_a_file_that_it_may_not_open) {
  const NosyHost host("sandbox: true");
  write_file(host.home / "secret", "content");
  const bh::Result<bh::Value> outcome =
      host.call("nosy", "lend_by_name", bh::map({{"path", host.home / "secret"}}));
  CHECK_CONTAINS(reason_of(outcome), "is not open for reading");
}

void check_instances_are_apart(const std::string& keys, bool are_forked) {
  const NosyHost host("instances: 2, " + keys);
  BOOST_REQUIRE_EQUAL(host.plugin("nosy")["pool"]["forked"].bool_or(false), are_forked);
  const bh::Value first = *host.call("nosy", "self");
  const std::string its_own(first.at(1).string());
  BOOST_CHECK_EQUAL(host.allowed({"create", "open", "chmod", "lock"}, "path", its_own + "/file"),
                    "create open chmod lock");
  BOOST_CHECK_EQUAL(host.allowed({"listen", "connect"}, "path", its_own + "/socket"),
                    "listen connect");
  BOOST_CHECK_EQUAL(host.allowed({"shm_create", "shm_open"}, "path", "/shared"),
                    "shm_create shm_open");
  BOOST_CHECK_EQUAL(host.allowed({"signal", "environ"}, "pid", first.at(0)), "signal environ");

  const auto held = host.context().call("nosy", "hold");
  BOOST_REQUIRE_NE(host.call("nosy", "self")->at(0), first.at(0));
  for (int round = 0; round < 2; ++round) {
    BOOST_CHECK_EQUAL(host.allowed({"open", "chmod", "create"}, "path", its_own + "/file"), "");
    BOOST_CHECK_EQUAL(host.allowed({"connect"}, "path", its_own + "/socket"), "");
    BOOST_CHECK_EQUAL(host.allowed({"listen"}, "path", its_own + "/another"), "");
    BOOST_CHECK_EQUAL(host.allowed({"shm_open", "fork"}, "path", "/shared"), "");
    for (const bh::Value& other : {bh::Value(first.at(0)), host.plugin("nosy")["pid"]}) {
      BOOST_CHECK_EQUAL(host.allowed({"signal", "mem", "environ", "maps", "fd/1"}, "pid", other),
                        "");
    }
    BOOST_CHECK_EQUAL(host.attempt("leave_slot", "path", ""), 0);
  }
}

BOOST_AUTO_TEST_CASE(forked_instances_cannot_reach_each_other,
                     *skipped_if(thread_sanitized, "ThreadSanitizer has a thread of its own")) {
  check_instances_are_apart("sandbox: true", true);
}

BOOST_AUTO_TEST_CASE(nor_can_those_that_are_helpers_of_their_own) {
  check_instances_are_apart("sandbox: {connect: 9}", false);
}

BOOST_AUTO_TEST_CASE(the_next_instance_finds_nothing_of_the_last) {
  const NosyHost host("sandbox: true, instances: 1, recycle: {calls: 2}");
  for (int round = 0; round < 4; ++round) {
    const std::string own(host.call("nosy", "self")->at(1).string());
    BOOST_CHECK_EQUAL(host.attempt(round < 2 ? "create" : "open", "path", own + "/file"),
                      round < 2 ? 0 : ENOENT);
  }
}

BOOST_AUTO_TEST_CASE(a_library_that_starts_a_thread_is_not_forked) {
  RiskyHost host;
  host.install("risky-threaded");
  host.boot_yaml(host.config("sandbox: true, instances: 2"));
  BOOST_CHECK(!host.pool()["forked"].bool_or(true) && host.ask("pid"));
  CHECK_CONTAINS(events_of(host.report(), "instances_not_forked").at(0)["message"].string(),
                 "a thread");
}

BOOST_AUTO_TEST_SUITE_END()
