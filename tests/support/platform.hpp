// Tests that only some platforms can run. Each skip states its reason, and the run prints it.
#pragma once

#include <boost/test/unit_test.hpp>

#include <functional>
#include <iostream>
#include <string>

namespace bulkhead::test {

#ifdef _WIN32
inline constexpr bool on_windows = true;
#else
inline constexpr bool on_windows = false;
#endif

// Under qemu-user, where a program starts far more slowly.
#ifdef BULKHEAD_TEST_EMULATED
inline constexpr bool emulated = true;
#else
inline constexpr bool emulated = false;
#endif

#if defined(__SANITIZE_THREAD__)
inline constexpr bool thread_sanitized = true;
#else
inline constexpr bool thread_sanitized = false;
#endif

#if defined(__SANITIZE_ADDRESS__)
inline constexpr bool address_sanitized = true;
#else
inline constexpr bool address_sanitized = false;
#endif

inline constexpr bool processes_start_slowly =
    on_windows || emulated || thread_sanitized || address_sanitized;

// Wine 8 cannot make symbolic links, and Windows lets only some users.
inline constexpr bool has_links = !on_windows;

// `condition` is asked just before the case would run.
inline boost::unit_test::precondition skipped_when(const std::function<bool()>& condition,
                                                   const std::string& reason) {
  return boost::unit_test::precondition([condition, reason](boost::unit_test::test_unit_id id) {
    const bool skip = condition();
    if (skip) {
      const auto& unit = boost::unit_test::framework::get(id, boost::unit_test::TUT_ANY);
      std::cout << "skipped: " << unit.full_name() << ": " << reason << std::endl;
    }
    return boost::test_tools::assertion_result(!skip);
  });
}

inline boost::unit_test::precondition skipped_if(bool skip, const std::string& reason) {
  return skipped_when([skip] { return skip; }, reason);
}

// For a case or a suite: BOOST_AUTO_TEST_CASE(name, *posix_only("Windows has no fork")).
// The case must still compile on Windows. If it cannot, its file is one of `posix_sources`.
inline boost::unit_test::precondition posix_only(const std::string& reason) {
  return skipped_if(on_windows, reason);
}

// For what qemu-user cannot do. These are the reasons so far.
inline boost::unit_test::precondition native_only(const std::string& reason) {
  return skipped_if(emulated, reason);
}
inline constexpr const char* no_seccomp = "qemu-user takes no seccomp filter";
inline constexpr const char* no_subreaper = "qemu-user refuses PR_SET_CHILD_SUBREAPER";
inline constexpr const char* shared_with_emulator =
    "qemu-user's own memory counts as the program's";
inline constexpr const char* no_spawn_errors =
    "qemu-user makes vfork a fork, so posix_spawn cannot report a failure in the child";

} // namespace bulkhead::test
