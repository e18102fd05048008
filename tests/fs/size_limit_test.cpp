// Under RLIMIT_FSIZE a write is an error that names the limit, and never a signal.
#include <boost/test/unit_test.hpp>

#include <sys/resource.h>

#include <csignal>

#include "lock/posix_scene.hpp"
#include "os/file.hpp"
#include "os/raw_file.hpp"
#include "support/platform.hpp"
#include "support/program.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

namespace {

void limit_file_size(rlim_t bytes) {
  const rlimit limit{bytes, bytes};
  ::setrlimit(RLIMIT_FSIZE, &limit);
}

bool names_the_limit(const Result<>& written) {
  return written.status() == BH_ERROR_TOO_LARGE &&
         contains(written.error().reason, "RLIMIT_FSIZE") &&
         contains(written.error().reason, "4 bytes") && contains(written.error().fix, "ulimit -f");
}

// Runs the command with a limit of 0. Its stderr and status come through a pipe, which has no
// limit.
std::string output_without_room(const std::string& redirection, std::vector<std::string> words) {
  words = command_line(std::move(words));
  words.insert(words.begin(),
               {"/bin/sh", "-c",
                R"((ulimit -f 0; "$@" 2>&1 )" + redirection + R"(; echo "status $?") | cat)",
                "sh"});
  return run(words, {.input = "value\n"}).out;
}

} // namespace

BOOST_FIXTURE_TEST_SUITE(file_size_limit, TemporaryDirectory)

BOOST_AUTO_TEST_CASE(a_write_fails_and_leaves_the_signal_as_the_host_set_it) {
  for (const int how : {SIG_UNBLOCK, SIG_BLOCK}) {
    Fork host([&] {
      sigset_t signals;
      sigemptyset(&signals);
      sigaddset(&signals, SIGXFSZ);
      std::signal(SIGXFSZ, SIG_DFL);
      ::pthread_sigmask(how, &signals, nullptr);
      limit_file_size(4);
      const std::string path = *this / "file";
      const bool failed =
          names_the_limit(os::raw::RawFile::open_or_create(path)->write("12345")) &&
          names_the_limit(os::replace_whole_file({nullptr, path.c_str()}, "12345", 0600));
      sigset_t mask;
      ::pthread_sigmask(SIG_UNBLOCK, &signals, &mask); // one that is still pending ends it here
      return failed && sigismember(&mask, SIGXFSZ) == static_cast<int>(how == SIG_BLOCK) &&
                     std::signal(SIGXFSZ, SIG_DFL) == SIG_DFL
                 ? 0
                 : 1;
    });
    BOOST_CHECK_EQUAL(host.wait(), 0);
  }
}

BOOST_AUTO_TEST_CASE(a_host_boots_and_reports_what_it_could_not_store) {
  Fork process([&] {
    std::signal(SIGXFSZ, SIG_DFL);
    limit_file_size(4);
    TestHost host({.home = path()});
    host.add({.id = "plain"});
    const bh_outcome outcome = host.boot_yaml("plugins: [{id: a, use: plain}]");
    host.wait_for([&] { return !events_of(host.report(), "report_not_stored").empty(); });
    const Value event = events_of(host.report(), "report_not_stored").front();
    return outcome == BH_OUTCOME_READY && contains(event["message"].string(), "RLIMIT_FSIZE") ? 0
                                                                                              : 1;
  });
  BOOST_CHECK_EQUAL(process.wait(), 0);
}

const char* const sanitizer_needs_room = "ThreadSanitizer writes a file as a program starts";

BOOST_AUTO_TEST_CASE(the_command_names_the_limit_also_for_its_output_and_from_a_helper,
                     *skipped_if(thread_sanitized, sanitizer_needs_room)) {
  write_file(*this / "isolated.yaml", "plugins: [{id: s, use: session-cache, isolation: process}]");
  const std::string put =
      R"({"id": "a", "record": {"version": 7, "record": {"identity": {"createdAt": 1}}}})";
  const std::string to_file = ">'" + (*this / "out") + "'";
  for (const std::string& output :
       {output_without_room(to_file, {"--help"}),
        output_without_room(to_file, {"sessions", "list", "--json", "--home", path()}),
        output_without_room("", {"credentials", "set", "KEY", "--home", path()}),
        output_without_room(
            "", {"call", *this / "isolated.yaml", "sessions", "put", put, "--home", path()})}) {
    BOOST_CHECK_MESSAGE(contains(output, "RLIMIT_FSIZE") && output.ends_with("status 1\n"), output);
  }
}

BOOST_AUTO_TEST_CASE(doctor_says_that_the_lock_cannot_be_taken_and_leaves_nothing,
                     *skipped_if(thread_sanitized, sanitizer_needs_room)) {
  const std::string output = output_without_room("", {"doctor", "--home", path()});
  BOOST_CHECK_MESSAGE(contains(output, ".credentials.yaml cannot be taken") &&
                          contains(output, "RLIMIT_FSIZE") && output.ends_with("status 1\n"),
                      output);
  BOOST_CHECK(std::filesystem::is_empty(path()));
}

BOOST_AUTO_TEST_SUITE_END()
