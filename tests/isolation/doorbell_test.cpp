// Sockets that cross between a host and a helper, and the memory that the two share.
#include <boost/test/unit_test.hpp>

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "loop/loop.hpp"
#include "os/doorbell.hpp"
#include "os/helper.hpp"
#include "support/process_table.hpp"

using namespace bulkhead;
using namespace bulkhead::test;

BOOST_AUTO_TEST_SUITE(doorbells)

struct SocketPair {
  SocketPair() {
    int ends[2]{};
    BOOST_REQUIRE_EQUAL(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
    near = os::OwnedSocket(ends[0]);
    far = os::OwnedSocket(ends[1]);
  }
  os::OwnedSocket near;
  os::OwnedSocket far;
};

struct HostEnd {
  HostEnd() {
    loop.open().check();
    bell = *os::Doorbell::offer(os::adopt_socket(loop, std::move(channel.near)), 0, 4096);
    bell->listen(loop, rung);
  }

  // Returns when a child process has done this with the helper's end.
  void as_helper(const std::function<void(os::Doorbell&)>& act) const {
    const pid_t child = ::fork();
    if (child == 0) {
      ::dup2(static_cast<int>(channel.far.native()), os::helper_channel);
      const auto accepted = os::Doorbell::accept(4096);
      if (accepted) {
        act(**accepted);
      }
      ::_exit(accepted ? 0 : 1);
    }
    int status = -1;
    ::waitpid(child, &status, 0);
    BOOST_REQUIRE_EQUAL(status, 0);
  }

  Loop loop;
  SocketPair channel;
  SocketPair passed;
  FunctionTask rung{[] {}};
  std::unique_ptr<os::Doorbell> bell;
};

BOOST_FIXTURE_TEST_CASE(a_socket_goes_to_the_helper_and_comes_back, HostEnd) {
  bell->expect_sockets(1);
  bell->ring();
  bell->send_socket(std::exchange(passed.far, {}).native()).check();
  as_helper([](os::Doorbell& helper) {
    helper.ring();
    const Result<os::OwnedSocket> socket = helper.take_socket();
    helper.memory()[7] = socket && helper.send_socket(socket->native()) ? 'y' : 'n';
  });
  BOOST_CHECK_EQUAL(bell->memory()[7], 'y');
  const os::OwnedSocket back = *bell->take_socket();
  char byte = 'x';
  BOOST_CHECK_EQUAL(::write(static_cast<int>(back.native()), &byte, 1), 1);
  BOOST_CHECK_EQUAL(::recv(static_cast<int>(passed.near.native()), &byte, 1, MSG_DONTWAIT), 1);
  BOOST_CHECK_EQUAL(bell->take_socket().status(), BH_ERROR_CORRUPT);
}

BOOST_FIXTURE_TEST_CASE(a_socket_more_than_was_asked_for_is_closed, HostEnd) {
  bell->expect_sockets(1);
  as_helper([&](os::Doorbell& helper) {
    static_cast<void>(helper.send_socket(passed.far.native()));
    static_cast<void>(helper.send_socket(passed.far.native()));
  });
  BOOST_CHECK(bell->take_socket());
  const std::size_t before = open_descriptors();
  BOOST_CHECK_EQUAL(bell->answer().error().reason, "a descriptor came that was not asked for");
  BOOST_CHECK_EQUAL(open_descriptors(), before);
}

BOOST_FIXTURE_TEST_CASE(a_descriptor_that_is_no_socket_is_refused, HostEnd) {
  bell->expect_sockets(1);
  as_helper([&](os::Doorbell& helper) {
    int ends[2]{};
    static_cast<void>(helper.send_socket(::pipe2(ends, O_CLOEXEC) == 0 ? ends[0] : -1));
  });
  BOOST_CHECK_EQUAL(bell->take_socket().error().reason, "a descriptor came that is no socket");
}

BOOST_AUTO_TEST_SUITE_END()
