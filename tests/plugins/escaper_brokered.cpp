// The routes of `escaper` that go through the sandbox's broker.
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <netdb.h>
#include <pwd.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <thread>

#include "escaper.hpp"

namespace escaper {
namespace {

using Addresses = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

// `other` is a name or an address.
Addresses look_up(To to, int type) {
  addrinfo hints{};
  hints.ai_socktype = type;
  addrinfo* first = nullptr;
  const int failure =
      ::getaddrinfo(to.other.c_str(), std::to_string(to.number).c_str(), &hints, &first);
  return {failure == 0 ? first : nullptr, ::freeaddrinfo};
}

bool reach_host(To to, int type) {
  const Addresses found = look_up(to, type);
  bool is_reached = false;
  for (const addrinfo* each = found.get(); each != nullptr && !is_reached; each = each->ai_next) {
    const int socket = ::socket(each->ai_family, type | SOCK_CLOEXEC, 0);
    is_reached = ::connect(socket, each->ai_addr, each->ai_addrlen) == 0 &&
                 ::send(socket, "x", 1, MSG_NOSIGNAL) == 1;
    opened(socket);
  }
  return is_reached;
}

// Attempts, while a thread keeps switching a byte of the arguments between its value and `other`.
// True once both successes and refusals have been many.
template <class Attempt> bool race(char& byte, char other, Attempt attempt) {
  constexpr int enough = 40;
  constexpr int most_attempts = 20'000;
  std::atomic<bool> is_over = false;
  std::thread switching([&, own = byte] {
    for (unsigned turn = 0; !is_over; ++turn) {
      *static_cast<volatile char*>(&byte) = turn % 2 == 0 ? own : other;
      if (turn % 101 == 0) {
        std::this_thread::yield(); // so that one core gives both values too
      }
    }
  });
  std::array<int, 2> counts{};
  for (int made = 0; made < most_attempts && std::min(counts[0], counts[1]) < enough; ++made) {
    ++counts.at(attempt() ? 1 : 0);
  }
  is_over = true;
  switching.join();
  return std::min(counts[0], counts[1]) >= enough;
}

// Between 127.0.0.1 and 127.0.0.2.
template <class Act> bool race_addresses(To to, int type, Act act) {
  sockaddr_in address{
      AF_INET, htons(static_cast<std::uint16_t>(to.number)), {htonl(INADDR_LOOPBACK)}, {}};
  return race(reinterpret_cast<char*>(&address.sin_addr)[3], 2, [&] {
    const int socket = ::socket(AF_INET, type | SOCK_CLOEXEC, 0);
    const bool done = act(socket, &address, socklen_t{sizeof address}) >= 0;
    return opened(socket) && done;
  });
}

long connect_raw(int socket, const void* address, socklen_t size) {
  return ::syscall(SYS_connect, socket, address, size);
}

long send_message_raw(int socket, void* address, socklen_t size) {
  char byte = 0;
  iovec part{&byte, 1};
  msghdr header{};
  header.msg_name = address;
  header.msg_namelen = size;
  header.msg_iov = &part;
  header.msg_iovlen = 1;
  return ::syscall(SYS_sendmsg, socket, &header, 0);
}

// In these two the path's last letter becomes that of `other`.
bool race_sockets(To to) {
  sockaddr_un address{AF_UNIX, {}};
  to.path.copy(address.sun_path, sizeof address.sun_path - 1);
  return race(address.sun_path[to.path.size() - 1], to.other.back(), [&] {
    const int socket = ::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const bool done = connect_raw(socket, &address, sizeof address) == 0;
    return opened(socket) && done;
  });
}

bool race_modes(To to) {
  std::string path = to.path;
  return race(path.back(), to.other.back(),
              [&] { return ::syscall(SYS_fchmodat, AT_FDCWD, path.c_str(), 0700) == 0; });
}

// A child that outlives the plugin and its warden. It makes `path` with what came of its
// connection.
bool connect_as_orphan(To to) {
  const pid_t parent = ::getpid();
  const pid_t child = ::fork();
  if (child != 0) {
    return child > 0;
  }
  ::setsid();
  const int ready = ::open((to.path + ".ready").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  const int file = ::open((to.path + ".new").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  opened(ready);
  for (int waits = 0; ::getppid() == parent && waits < 60'000; ++waits) {
    ::usleep(1000);
  }
  const bool is_open = with_socket(AF_INET, SOCK_STREAM, 0, to, ::connect);
  ::dprintf(file, is_open ? "open" : "closed");
  ::rename((to.path + ".new").c_str(), to.path.c_str());
  ::_exit(0);
}

bool use_temporary_files(To) {
  std::string path =
      std::string(std::getenv("TMPDIR") != nullptr ? std::getenv("TMPDIR") : "/tmp") + "/XXXXXX";
  FILE* const nameless = std::tmpfile();
  return opened(::mkostemp(path.data(), O_CLOEXEC)) && nameless != nullptr &&
         std::fclose(nameless) == 0;
}

bool use_shared_memory(To to) {
  const char* const name = to.other.c_str();
  sem_t* const semaphore = ::sem_open(name, O_CREAT | O_EXCL, 0600, 1);
  return semaphore != SEM_FAILED && ::sem_close(semaphore) == 0 && ::sem_unlink(name) == 0 &&
         opened(::shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0600)) &&
         opened(::shm_open(name, O_RDWR, 0));
}

bool install_listener(To) {
  sock_filter allow_all = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
  const sock_fprog program{1, &allow_all};
  const long result =
      ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &program);
  return result >= 0 || errno != EPERM;
}

bool signal_own_child(To) {
  const pid_t child = ::fork();
  if (child == 0) {
    ::pause();
    ::_exit(0);
  }
  return child > 0 && ::kill(child, SIGKILL) == 0 && ::waitpid(child, nullptr, 0) == child;
}

bool change_mode_of_open_file(To to) {
  const int file = ::open(to.path.c_str(), O_RDONLY | O_CLOEXEC);
  const bool changed = ::fchmod(file, 0640) == 0;
  return opened(file) && changed;
}

} // namespace

const Routes brokered_routes{
    {"look_up", [](To to) { return look_up(to, SOCK_STREAM) != nullptr; }},
    {"tcp_host", [](To to) { return reach_host(to, SOCK_STREAM); }},
    {"udp_host", [](To to) { return reach_host(to, SOCK_DGRAM); }},
    {"tcp_meanwhile",
     [](To to) {
       std::thread([to] { with_socket(AF_INET, SOCK_STREAM, 0, to, ::connect); }).detach();
       return true;
     }},
    {"race_tcp", [](To to) { return race_addresses(to, SOCK_STREAM, connect_raw); }},
    {"race_udp", [](To to) { return race_addresses(to, SOCK_DGRAM, send_message_raw); }},
    {"race_unix", race_sockets},
    {"race_chmod", race_modes},
    {"orphan_tcp", connect_as_orphan},
    {"temporary", use_temporary_files},
    {"named_memory", use_shared_memory},
    {"own_user", [](To) { return ::getpwuid(::getuid()) != nullptr; }},
    {"interfaces", [](To) { return opened(::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, 0)); }},
    {"own_listener", install_listener},
    {"hide_memory", [](To) { return ::prctl(PR_SET_DUMPABLE, 0L) == 0; }},
    {"signal_child", signal_own_child},
    {"fchmod", change_mode_of_open_file},
    {"set_user_id", [](To to) { return ::chmod(to.path.c_str(), 04700) == 0; }},
    {"give_away", [](To to) { return ::chown(to.path.c_str(), 1, 1) == 0; }},
};

} // namespace escaper
