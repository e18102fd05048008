// The protocol against other programs, and with the system's answers changed.
#include "boot/scripts.hpp"
#include "credentials/home.hpp"
#include "fs/file_faults.hpp"
#include "lock/fixture.hpp"
#include "windows/detour.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

BOOST_FIXTURE_TEST_SUITE(windows_locks, LockedFile)

// Runs `action` before the first such call.
FileFaults::Rule before(std::string_view wanted, const std::string& subject,
                        const std::function<void()>& action) {
  return [=, done = false](std::string_view call, std::string_view path) mutable {
    if (call == wanted && path == subject && !std::exchange(done, true)) {
      action();
    }
    return 0;
  };
}

BOOST_AUTO_TEST_CASE(a_peer_can_read_our_marker_and_cannot_make_its_own) {
  const auto lock = attempt();
  BOOST_CHECK_EQUAL(read_file(marker), own_pid_line()); // fopen shares no right to delete
  BOOST_CHECK(!os::Handle(
      ::CreateFileA(marker.c_str(), GENERIC_WRITE, 7, nullptr, CREATE_NEW, 0, nullptr)));
}

BOOST_AUTO_TEST_CASE(a_live_holder_keeps_its_lock_even_without_its_guard) {
  const std::string flag = directory / "flag";
  const Program holder(command_line({"lock", file, "--", test_binary("worker"), "linger", flag}));
  eventually([&] { return exists(flag); });
  os::raw::remove(lock::guard_of(file)).check();
  write_aged(marker, "123457\n", 3600);
  BOOST_CHECK_EQUAL(attempt().status(), BH_ERROR_BUSY);
}

BOOST_AUTO_TEST_CASE(a_stranger_that_has_ended_is_gone_though_someone_has_its_handle) {
  Program stranger({test_binary("worker"), "sleep"});
  const os::Handle kept(::OpenProcess(SYNCHRONIZE, FALSE, stranger.pid()));
  write_file(marker, std::to_string(stranger.pid()) + "\n");
  CHECK_CONTAINS(attempt().error().reason, "(worker.exe)");
  stranger.kill();
  stranger.wait();
  BOOST_CHECK(attempt());
}

BOOST_AUTO_TEST_CASE(a_stranger_that_we_may_not_open_is_alive) {
  write_file(marker, "123457\n");
  const Detour<decltype(::OpenProcess)> denied(L"kernel32", "OpenProcess", [](DWORD, BOOL, DWORD) {
    ::SetLastError(ERROR_ACCESS_DENIED);
    return HANDLE{};
  });
  BOOST_CHECK_EQUAL(attempt().status(), BH_ERROR_BUSY);
}

BOOST_AUTO_TEST_CASE(the_marker_goes_at_once_though_a_peer_is_looking_at_it) {
  std::optional<Result<lock::Lock>> first = attempt();
  const auto looking = os::raw::RawFile::open(marker, os::raw::Links::refuse);
  first.reset();
  BOOST_CHECK(attempt() && recovered.empty());
}

BOOST_AUTO_TEST_CASE(a_marker_that_a_peer_takes_over_first_is_respected) {
  write_file(marker, "123457\n");
  const FileFaults race(before("rename", lock::scratch_of(file), [&] {
    os::raw::remove(marker).check();
    write_file(marker, own_pid_line());
  }));
  BOOST_CHECK_EQUAL(attempt().status(), BH_ERROR_BUSY);
  BOOST_CHECK_EQUAL(names(), "f.guard f.lock");
}

BOOST_AUTO_TEST_CASE(a_stale_marker_goes_only_under_our_claim) {
  write_file(marker, "123457\n");
  std::string claim;
  const FileFaults spy(
      before("remove", marker, [&] { claim = read_file(lock::claim_of(file, "123457\n")); }));
  BOOST_CHECK(attempt());
  BOOST_CHECK_EQUAL(claim, "bulkhead\n");
}

BOOST_AUTO_TEST_CASE(what_cannot_be_read_is_never_taken_for_garbled) {
  write_aged(marker, "", 3600);
  const os::Handle selfish(
      ::CreateFileA(marker.c_str(), GENERIC_READ, 0, nullptr, OPEN_EXISTING, 0, nullptr));
  BOOST_CHECK_EQUAL(attempt().status(), BH_ERROR_BUSY);
  BOOST_CHECK_EQUAL(names(), "f.guard f.lock");
}

BOOST_AUTO_TEST_CASE(an_edit_or_a_broken_lock_during_the_flush_is_a_conflict) {
  for (const bool edit : {true, false}) {
    write_file(file, "old");
    const auto lock = attempt();
    const FileFaults race(before(
        "flush", "", [&] { edit ? write_file(file, "edited") : os::raw::remove(marker).check(); }));
    BOOST_CHECK_EQUAL(replace(*lock, "new").status(), BH_ERROR_CONFLICT);
    BOOST_CHECK_EQUAL(read_file(file), edit ? "edited" : "old");
    BOOST_CHECK(!exists(lock::scratch_of(file)));
  }
}

BOOST_FIXTURE_TEST_CASE(a_credential_is_private_before_its_first_byte, Home) {
  open_to_all(directory.path());
  int writes = 0;
  int exposed = 0;
  const FileFaults spy([&](std::string_view call, std::string_view) {
    if (call == "write" && exists(lock::scratch_of(file))) {
      ++writes;
      exposed += is_private(lock::scratch_of(file)) ? 0 : 1;
    }
    return 0;
  });
  BOOST_CHECK(Writer(*this).set("KEY", "secret"));
  BOOST_CHECK(writes > 0 && exposed == 0 && is_private(file));
}

BOOST_AUTO_TEST_CASE(a_shared_file_keeps_its_access_list) {
  write_file(file, "old");
  open_to_others(file);
  BOOST_CHECK(replace(*attempt(), "new"));
  BOOST_CHECK(!is_private(file));
}

BOOST_FIXTURE_TEST_CASE(a_home_that_cannot_be_written_still_gives_its_credentials, Home) {
  write_file(file, "KEY: one\n");
  const FileFaults read_only([&](std::string_view call, std::string_view path) {
    return call != "open" || path != file ? EACCES : 0;
  });
  TestHost host({.home = directory.path()});
  BOOST_CHECK_EQUAL(host.boot_yaml("plugins: [{id: c, use: credentials}]"), BH_OUTCOME_READY);
  BOOST_CHECK(host.call("credentials", "get", yaml("name: KEY")));
  BOOST_CHECK_EQUAL(host.call("credentials", "set", yaml("{name: A, value: a}")).status(),
                    BH_ERROR_DENIED);
  host.wait_for([&] { return !events_of(host.report(), "report_not_stored").empty(); });
}

BOOST_AUTO_TEST_SUITE_END()
