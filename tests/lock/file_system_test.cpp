// File systems that lack something: the lock works, or says clearly that it cannot.
#include "lock/fixture.hpp"
#include "lock/kernel_hook.hpp"
#include "report/storing/store.hpp"

#include <sys/file.h>

#include <set>

using namespace bulkhead;
using namespace bulkhead::test;

namespace {

KernelHook::Function lacking(std::set<long> numbers) {
  return [numbers = std::move(numbers)](const KernelCall& call) -> std::optional<long> {
    const bool unnamed = call.number == SYS_openat && (call.arguments[2] & O_TMPFILE) == O_TMPFILE;
    if (unnamed || numbers.contains(call.number)) {
      return call.number == SYS_linkat ? -EPERM : -EOPNOTSUPP;
    }
    return std::nullopt;
  };
}

// As rclone's mount: a link is an I/O error, and a rename works only if it may replace.
std::optional<long> with_exclusive_create_alone(const KernelCall& call) {
  if (call.number == SYS_renameat2 && call.arguments[4] != 0) {
    return -EINVAL;
  }
  return call.number == SYS_linkat ? -EIO : lacking({})(call);
}

void check_locks_and_recovers(LockedFile& scene) {
  scene.leave_dead_holder();
  {
    const auto lock = scene.attempt();
    BOOST_CHECK(lock);
    BOOST_CHECK_EQUAL(read_file(scene.marker), std::to_string(::getpid()) + "\n");
    BOOST_CHECK_EQUAL(scene.names(), "f.guard f.lock");
    BOOST_CHECK_EQUAL(scene.attempt().status(), BH_ERROR_BUSY);
  }
  BOOST_CHECK_EQUAL(scene.names(), "f.guard");
}

} // namespace

BOOST_FIXTURE_TEST_SUITE(lock_file_systems, LockedFile)

BOOST_AUTO_TEST_CASE(without_unnamed_files) {
  const KernelHook hook(lacking({}));
  check_locks_and_recovers(*this);
}

BOOST_AUTO_TEST_CASE(without_links_or_time_stamps) {
  const KernelHook hook(lacking({SYS_linkat, SYS_utimensat}));
  check_locks_and_recovers(*this);
}

BOOST_AUTO_TEST_CASE(without_proc) {
  const KernelHook hook([](const KernelCall& call) {
    const bool takes_path = call.number == SYS_linkat || call.number == SYS_openat;
    return takes_path && call.text(1).starts_with("/proc") ? std::optional<long>(-ENOENT)
                                                           : std::nullopt;
  });
  check_locks_and_recovers(*this);
}

BOOST_AUTO_TEST_CASE(with_the_rules_of_nfs) {
  const KernelHook hook([plain = lacking({})](const KernelCall& call) -> std::optional<long> {
    if (call.number == SYS_flock && (call.arguments[1] & LOCK_EX) != 0 &&
        (::fcntl(static_cast<int>(call.arguments[0]), F_GETFL) & O_ACCMODE) == O_RDONLY) {
      return -EBADF;
    }
    if (call.number == SYS_linkat) { // the reply is lost, and the second try finds the first's link
      static_cast<void>(call.make());
      return -EEXIST;
    }
    return plain(call);
  });
  check_locks_and_recovers(*this);
}

BOOST_AUTO_TEST_CASE(with_an_exclusive_create_alone) {
  const KernelHook hook(with_exclusive_create_alone);
  check_locks_and_recovers(*this);
  BOOST_CHECK(replace(*attempt(), "new"));
  BOOST_CHECK_EQUAL(read_file(file), "new");
}

BOOST_AUTO_TEST_CASE(with_an_exclusive_create_alone_a_crash_at_any_call_is_recovered) {
  bool left_empty_marker = false;
  for (int calls = 0, outcome = -SIGKILL; outcome == -SIGKILL; ++calls) {
    write_file(marker, dead_pid_line()); // so that it makes a claim too
    outcome = Fork([&] {
                const KernelHook hook([left = calls](const KernelCall& call) mutable {
                  if (left-- == 0) {
                    ::raise(SIGKILL);
                  }
                  return with_exclusive_create_alone(call);
                });
                return attempt().status();
              }).wait();
    BOOST_REQUIRE(outcome == -SIGKILL || outcome == BH_OK);
    left_empty_marker |= exists(marker) && read_file(marker).empty();

    const KernelHook hook(with_exclusive_create_alone);
    BOOST_REQUIRE(attempt({.grace = {}, .tidy = true}));
    BOOST_REQUIRE_EQUAL(names(), "f.guard");
  }
  BOOST_CHECK(left_empty_marker);
}

BOOST_AUTO_TEST_CASE(with_an_exclusive_create_alone_a_failure_at_any_call_is_recovered) {
  for (int calls = 0, left = -1; left < 0; ++calls) {
    {
      left = calls;
      const KernelHook hook([&](const KernelCall& call) {
        const bool fails = call.number != SYS_close && left-- == 0;
        return fails ? std::optional<long>(-EIO) : with_exclusive_create_alone(call);
      });
      const auto lock = attempt({.durable = true});
      BOOST_REQUIRE(!lock || read_file(marker) == own_pid_line());
    }
    BOOST_REQUIRE(attempt({.tidy = true})); // at once, so no empty marker was left
    BOOST_REQUIRE_EQUAL(names(), "f.guard");
  }
}

BOOST_AUTO_TEST_CASE(with_an_exclusive_create_alone_a_marker_lost_while_empty_is_no_lock) {
  const KernelHook hook([this](const KernelCall& call) {
    if (call.number == SYS_flock && exists(marker) && read_file(marker).empty()) {
      ::unlink(marker.c_str());
      write_file(marker, "1\n");
    }
    return with_exclusive_create_alone(call);
  });
  BOOST_CHECK_EQUAL(attempt().status(), BH_ERROR_BUSY);
  BOOST_CHECK_EQUAL(read_file(marker), "1\n");
}

BOOST_AUTO_TEST_CASE(without_locks_it_is_an_error) {
  const KernelHook hook(refusing(SYS_flock, ENOLCK));
  const Error error = attempt().error();
  BOOST_CHECK(error.status == BH_ERROR_UNSUPPORTED && contains(error.fix, "has locks"));
}

BOOST_AUTO_TEST_CASE(without_leases_an_empty_marker_has_to_be_older) {
  const KernelHook hook(refusing(SYS_fcntl, EINVAL));
  write_aged(marker, "", 10);
  BOOST_CHECK_EQUAL(attempt().status(), BH_ERROR_BUSY);
  write_aged(marker, "", 100);
  BOOST_CHECK(attempt());
}

BOOST_AUTO_TEST_CASE(a_lease_that_is_refused_to_all_proves_no_writer) {
  for (const bool has_unnamed_files : {true, false}) {
    const KernelHook hook([=](const KernelCall& call) -> std::optional<long> {
      if (call.number == SYS_fcntl && call.arguments[1] == F_SETLEASE) {
        return -EAGAIN;
      }
      return has_unnamed_files ? std::nullopt : lacking({})(call);
    });
    write_aged(marker, "", 10);
    BOOST_CHECK_EQUAL(attempt().status(), BH_ERROR_BUSY);
    write_aged(marker, "", 100);
    BOOST_CHECK(attempt());
  }
}

BOOST_AUTO_TEST_CASE(where_leases_work_a_writer_keeps_its_empty_marker_at_any_age) {
  write_aged(marker, "", 1'000'000);
  const os::Descriptor writer(::open(marker.c_str(), O_WRONLY | O_CLOEXEC));
  BOOST_CHECK(contains(attempt().error().reason, "its writer still has it open"));
  BOOST_CHECK_EQUAL(names(), "f.guard f.lock");
}

BOOST_AUTO_TEST_CASE(a_hidden_process_did_not_write_a_marker_from_before_the_boot) {
  const KernelHook hidepid([](const KernelCall& call) -> std::optional<long> {
    if (call.number == SYS_openat && call.text(1).starts_with("/proc/1/")) {
      return -ENOENT;
    }
    return call.number == SYS_kill ? std::optional<long>(-EPERM) : std::nullopt;
  });
  timespec uptime{};
  ::clock_gettime(CLOCK_BOOTTIME, &uptime);
  write_aged(marker, "1\n", uptime.tv_sec - 1);
  BOOST_CHECK_EQUAL(attempt().status(), BH_ERROR_BUSY);
  write_aged(marker, "1\n", uptime.tv_sec + 10);
  BOOST_CHECK(attempt());
}

BOOST_AUTO_TEST_CASE(with_an_exclusive_create_alone_the_report_says_that_its_host_runs) {
  const KernelHook hook(with_exclusive_create_alone);
  TestHost host({.home = directory.path()});
  host.boot();
  host.wait_for([&] { return static_cast<bool>(load_report(directory.path())); });
  BOOST_CHECK((*load_report(directory.path()))["instance"]["running"].bool_or(false));
}

BOOST_AUTO_TEST_SUITE_END()
