#include "lock/fixture.hpp"
#include "lock/kernel_hook.hpp"

#include <sys/eventfd.h>

#include "loop/lifeboat.hpp"
#include "os/posix/kernel.hpp"
#include "support/platform.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

namespace {

void check_works_with_a_full_table(LockedFile& scene, Lifeboat& lifeboat) {
  std::size_t written = 0;
  {
    CrowdedTable table;
    for (int round = 0; round < 50; ++round) {
      lifeboat.run([&] { written += scene.replace(*scene.attempt(), "new") ? 1 : 0; });
      BOOST_REQUIRE_EQUAL(table.top_up(), 0);
    }
  }
  BOOST_CHECK_EQUAL(written, 50);
  BOOST_CHECK_EQUAL(read_file(scene.file), "new");
}

} // namespace

BOOST_FIXTURE_TEST_SUITE(lifeboat, LockedFile)

BOOST_AUTO_TEST_CASE(recovers_locks_and_writes_with_a_full_table) {
  leave_dead_holder();
  check_works_with_a_full_table(*this, **Lifeboat::launch(-1));
}

BOOST_AUTO_TEST_CASE(its_fallback_does_too_and_says_so) {
  leave_dead_holder();
  const KernelHook hook(refusing(SYS_close_range, EPERM));
  const std::string before = names_in("/proc/self/fd");
  {
    const auto boat = *Lifeboat::launch(-1);
    BOOST_CHECK(contains(boat->fallback().value_or(Error{}).reason, "spare descriptors"));
    check_works_with_a_full_table(*this, *boat);
  }
  BOOST_CHECK_EQUAL(names_in("/proc/self/fd"), before);

  const CrowdedTable table;
  BOOST_CHECK_EQUAL(Lifeboat::launch(-1).status(), BH_ERROR_DESCRIPTORS);
}

BOOST_AUTO_TEST_CASE(keeps_only_its_wake_descriptor_and_blocks_every_signal,
                     *skipped_when([] { return (*Lifeboat::launch(-1))->fallback().has_value(); },
                                   "this kernel gives a thread no table of its own")) {
  const os::Descriptor lower(::open("/dev/null", O_RDONLY | O_CLOEXEC));
  const os::Descriptor wake(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  const os::Descriptor higher(::open("/dev/null", O_RDONLY | O_CLOEXEC));
  const auto boat = *Lifeboat::launch(wake.get());
  pid_t thread = 0;
  sigset_t blocked;
  boat->run([&] {
    thread = ::gettid();
    ::pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    const std::uint64_t one = 1;
    os::kernel(SYS_write, wake.get(), &one, sizeof one);
  });
  const std::string table = "/proc/self/task/" + std::to_string(thread) + "/fd";
  const std::filesystem::directory_iterator entries(table);
  BOOST_CHECK_EQUAL(std::distance(begin(entries), end(entries)), 4);
  BOOST_CHECK_EQUAL(std::filesystem::read_symlink(table + "/2"), "/dev/null");
  eventfd_t count = 0;
  BOOST_CHECK_EQUAL(::eventfd_read(wake.get(), &count), 0);
  BOOST_CHECK(::sigismember(&blocked, SIGIO) && ::sigismember(&blocked, SIGTERM));
}

BOOST_AUTO_TEST_CASE(a_writer_that_breaks_its_lease_does_not_kill_the_host) {
  write_aged(marker, "", 3600);
  int refusal = 0;
  const KernelHook hook([&](const KernelCall& call) {
    if (call.number == SYS_fcntl && call.arguments[1] == F_SETLEASE &&
        call.arguments[2] == F_UNLCK) {
      os::kernel(SYS_openat, AT_FDCWD, marker.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC);
      refusal = errno;
    }
    return std::nullopt;
  });
  (*Lifeboat::launch(-1))->run([this] { static_cast<void>(attempt()); });
  BOOST_CHECK_EQUAL(refusal, EWOULDBLOCK);
}

BOOST_AUTO_TEST_SUITE_END()
