// One credential write, through a whole runtime, with a crash or a failure at each of its system
// calls in turn: lock, takeover, write and release.
#include <boost/test/unit_test.hpp>

#include <sys/syscall.h>

#include <atomic>
#include <cstring>

#include "credentials/aftermath.hpp"
#include "lock/kernel_hook.hpp"
#include "lock/names.hpp"
#include "support/platform.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

namespace {

constexpr int crash = -1; // in place of an errno

// A sanitizer or qemu makes each runtime many times as dear, so there the sweeps skip calls.
constexpr long sweep_stride = thread_sanitized || address_sanitized || emulated ? 5 : 1;

struct Fault {
  int code;
  bool persistent = false;
  bool without_unnamed_files = false;
};

struct SweepRecord {
  std::atomic<long> calls;
  std::atomic<bool> acknowledged;
};

std::optional<long> inject(const KernelCall& call, long count, long step, const Fault& fault) {
  if (count == step && fault.code == crash) {
    ::raise(SIGKILL);
  }
  if (count == step || (count > step && fault.persistent)) {
    if (call.number == SYS_close) {
      static_cast<void>(call.make()); // Linux closes, whatever it reports
    }
    return -fault.code;
  }
  if (fault.without_unnamed_files && call.number == SYS_openat &&
      (call.arguments[2] & O_TMPFILE) == O_TMPFILE) {
    return -EOPNOTSUPP;
  }
  return call.number == SYS_fsync ? std::optional<long>(0) : std::nullopt; // the power stays on
}

// Whether the write had that many calls.
bool check_step(const Outset& outset, const Fault& fault, long step) {
  const Home home;
  outset.arrange(home);
  const Shared<SweepRecord> record;
  const auto write_once = [&] {
    std::optional<KernelHook> hook; // outlives the writer, to cover its release
    // The boot counts, since it too takes over a lock if it finds leftovers.
    const Writer writer(home, 0, [&] {
      hook.emplace(
          [&](const KernelCall& call) { return inject(call, ++record->calls, step, fault); });
    });
    record->acknowledged = static_cast<bool>(writer.set("A", "new"));
    return 0;
  };
  const int ending = Fork(write_once).wait();
  const bool fired = record->calls >= step;

  BOOST_TEST_CONTEXT(outset.name << ", call " << step << ", errno " << fault.code
                                 << (fault.persistent ? " from then on" : "")) {
    BOOST_REQUIRE_EQUAL(ending, fired && fault.code == crash ? -SIGKILL : 0);
    const bool harmless = !fired || (fault.code == EINTR && !fault.persistent);
    BOOST_REQUIRE(record->acknowledged || !harmless);
    if (fault.code != crash && !fault.persistent) {
      BOOST_REQUIRE(!exists(lock::scratch_of(home.file)));
    }
    BOOST_REQUIRE_EQUAL(fault_in_aftermath(home, outset, record->acknowledged), "");
  }
  return fired;
}

void sweep(const Outset& outset, const Fault& fault) {
  long step = 1;
  while (check_step(outset, fault, step)) {
    step += sweep_stride;
  }
  BOOST_TEST_MESSAGE(outset.name << ", errno " << fault.code << ": " << step - 1 << " calls");
  BOOST_CHECK_GT(step, 30);
}

// Each outset leaves out some calls of the others. BULKHEAD_FULL_SWEEP gives every errno them all.
void sweep_failures(int code, const Outset& usual) {
  for (const Outset* outset :
       {&first_write(), &after_dead_holder(), &after_dead_peer(), &after_empty_marker()}) {
    if (outset == &usual || std::getenv("BULKHEAD_FULL_SWEEP") != nullptr) {
      sweep(*outset, {code, false});
      sweep(*outset, {code, true});
    }
  }
}

} // namespace

BOOST_AUTO_TEST_SUITE(credentials_sweep)

BOOST_AUTO_TEST_CASE(killed_at_each_call) {
  for (const Outset* outset :
       {&first_write(), &after_dead_holder(), &after_dead_peer(), &after_empty_marker()}) {
    sweep(*outset, {crash});
  }
  sweep(after_dead_holder(), {.code = crash, .without_unnamed_files = true});
}

BOOST_AUTO_TEST_CASE(out_of_descriptors_at_each_call) {
  sweep_failures(EMFILE, after_empty_marker());
}

BOOST_AUTO_TEST_CASE(out_of_space_at_each_call) {
  sweep_failures(ENOSPC, first_write());
}

BOOST_AUTO_TEST_CASE(disk_error_at_each_call) {
  sweep_failures(EIO, after_dead_holder());
}

BOOST_AUTO_TEST_CASE(denied_at_each_call) {
  sweep_failures(EACCES, after_dead_peer());
}

BOOST_AUTO_TEST_CASE(interrupted_at_each_call) {
  sweep_failures(EINTR, after_dead_holder());
}

BOOST_AUTO_TEST_SUITE_END()
