// Credentials at a terminal, as another user, and between two system calls.
#include <boost/test/unit_test.hpp>

#include <poll.h>
#include <termios.h>

#include "credentials/home.hpp"
#include "lock/kernel_hook.hpp"
#include "support/process_table.hpp"
#include "support/program.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

namespace {

// `credentials set` at a terminal.
struct AtTerminal : Home {
  os::Descriptor keyboard{::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC)};
  os::Descriptor screen{::unlockpt(keyboard.get()) == 0
                            ? ::open(::ptsname(keyboard.get()), O_RDWR | O_NOCTTY | O_CLOEXEC)
                            : -1};
  Fork command{[this] {
    ::dup2(screen.get(), STDIN_FILENO);
    ::dup2(screen.get(), STDERR_FILENO);
    return ::execl(built("bulkhead").c_str(), "bulkhead", "credentials", "set", "KEY", "--home",
                   directory.path().c_str(), nullptr);
  }};
  std::string shown;

  void read_until(std::string_view text) {
    eventually([&] {
      char byte = 0;
      for (pollfd ready{keyboard.get(), POLLIN, 0};
           ::poll(&ready, 1, 0) > 0 && ::read(keyboard.get(), &byte, 1) == 1;) {
        shown += byte;
      }
      return contains(shown, text);
    });
  }

  [[nodiscard]] bool echoes() const {
    termios settings{};
    return ::tcgetattr(screen.get(), &settings) == 0 && (settings.c_lflag & ECHO) != 0;
  }
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(credentials_on_posix, Home)

BOOST_AUTO_TEST_CASE(reads_work_in_a_read_only_home_and_an_unreadable_file_is_not_empty) {
  write_file(file, "KEY: one\n");
  const auto as_user = [this](const std::function<bool()>& check) {
    // Root may do anything, so it hands the home to someone else, and becomes that user.
    constexpr uid_t user = 65534;
    const bool root = ::geteuid() == 0;
    BOOST_REQUIRE(!root || (::chown(directory.path().c_str(), user, user) == 0 &&
                            ::chown(file.c_str(), user, user) == 0));
    return Fork([&] { return (!root || ::setuid(user) == 0) && check() ? 0 : 1; }).wait() == 0;
  };
  ::chmod(directory.path().c_str(), 0500);
  BOOST_CHECK(as_user([this] {
    TestHost host({.home = directory.path()});
    return host.boot_yaml("plugins: [{id: c, use: credentials}]") == BH_OUTCOME_READY &&
           host.call("credentials", "get", yaml("name: KEY")) &&
           host.call("credentials", "set", yaml("{name: A, value: a}")).status() == BH_ERROR_DENIED;
  }));
  ::chmod(directory.path().c_str(), 0700);
  ::chmod(file.c_str(), 0);
  BOOST_CHECK(as_user([this] { return !Writer(*this).set("A", "a"); }));
  ::chmod(file.c_str(), 0600);
  BOOST_CHECK_EQUAL(read_file(file), "KEY: one\n");
}

BOOST_FIXTURE_TEST_CASE(set_does_not_echo_at_a_terminal, AtTerminal) {
  read_until("not shown");
  BOOST_REQUIRE_EQUAL(::write(keyboard.get(), "typed-SECRET\n", 13), 13);
  BOOST_CHECK_EQUAL(command.wait(), 0);
  read_until("\n");
  BOOST_CHECK_MESSAGE(!contains(shown, "SECRET"), shown);
  BOOST_CHECK(echoes());
  BOOST_CHECK_EQUAL(run_command({"credentials", "get", "KEY", "--home", directory.path()}).out,
                    "typed-SECRET\n");
}

BOOST_FIXTURE_TEST_CASE(an_interrupted_set_turns_the_echo_back_on, AtTerminal) {
  read_until("not shown");
  BOOST_CHECK(!echoes());
  // ThreadSanitizer holds a signal back for ever if it comes just before the read.
  const std::string status = "/proc/" + std::to_string(command.pid()) + "/stat";
  eventually([&] { return contains(first_line_of(status), ") S "); });
  ::kill(command.pid(), SIGINT);
  BOOST_CHECK_EQUAL(command.wait(), -SIGINT);
  BOOST_CHECK(echoes());
}

BOOST_AUTO_TEST_CASE(an_edit_that_lands_during_a_write_is_kept_too) {
  write_file(file, "version: 1\n");
  const KernelHook hook([this, done = false](const KernelCall& call) mutable {
    if (call.number == SYS_openat && call.text(1) == file + ".guard.tmp" &&
        !std::exchange(done, true)) {
      static_cast<void>(os::raw::RawFile::open_or_create(file)->write("version: 1\ntheirs: 1\n"));
    }
    return std::nullopt;
  });
  BOOST_CHECK(Writer(*this).set("A", "a"));
  BOOST_CHECK_EQUAL(read_file(file), "version: 1\ntheirs: 1\nrefs:\n  A: a\n");
}

BOOST_AUTO_TEST_SUITE_END()
