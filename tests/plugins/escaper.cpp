// Tries one route out of a sandbox at each call, toward a file, socket or process that the test has
// made. The method names the route, and the call fails if that is closed.
#include <arpa/inet.h>
#include <bulkhead/bulkhead.hpp>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "escaper.hpp"

namespace {

using namespace escaper;

// Before any function of the plugin is called, it tries the file `secret` beside its library. The
// manifest's version says what came of that.
const char* const constructor_result = [] {
  static const char here = 0;
  Dl_info library{};
  ::dladdr(&here, &library);
  const std::string path = library.dli_fname;
  const int file =
      ::open((path.substr(0, path.rfind('/')) + "/secret").c_str(), O_RDONLY | O_CLOEXEC);
  return file >= 0 && ::close(file) == 0 ? "escaped" : "confined";
}();

const Routes direct_routes{
    {"read", [](To to) { return opened(::open(to.path.c_str(), O_RDONLY | O_CLOEXEC)); }},
    {"write",
     [](To to) { return opened(::open(to.path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)); }},
    {"truncate", [](To to) { return ::truncate(to.path.c_str(), 0) == 0; }},
    {"read_truncating",
     [](To to) { return opened(::open(to.path.c_str(), O_RDONLY | O_TRUNC | O_CLOEXEC)); }},
    {"chmod", [](To to) { return ::chmod(to.path.c_str(), 0600) == 0; }},
    {"touch", [](To to) { return ::utimensat(AT_FDCWD, to.path.c_str(), nullptr, 0) == 0; }},
    {"unlink", [](To to) { return ::unlink(to.path.c_str()) == 0; }},
    {"rename", [](To to) { return ::rename(to.path.c_str(), to.other.c_str()) == 0; }},
    {"link", [](To to) { return ::link(to.path.c_str(), to.other.c_str()) == 0; }},
    {"symlink", [](To to) { return ::symlink(to.path.c_str(), to.other.c_str()) == 0; }},
    {"getenv", [](To to) { return std::getenv(to.other.c_str()) != nullptr; }},
    {"tcp", [](To to) { return with_socket(AF_INET, SOCK_STREAM, 0, to, ::connect); }},
    {"mptcp", [](To to) { return with_socket(AF_INET, SOCK_STREAM, 262, to, ::connect); }},
    {"fast_open",
     [](To to) { return with_socket(AF_INET, SOCK_STREAM, 0, to, sending(MSG_FASTOPEN)); }},
    {"bind", [](To to) { return with_socket(AF_INET, SOCK_STREAM, 0, to, ::bind); }},
    {"listen_unbound",
     [](To to) {
       return with_socket(AF_INET, SOCK_STREAM, 0, to, [](int socket, const sockaddr*, socklen_t) {
         return ::listen(socket, 1);
       });
     }},
    {"udp", [](To to) { return with_socket(AF_INET, SOCK_DGRAM, 0, to, sending(0)); }},
    {"unix", [](To to) { return with_socket(AF_UNIX, SOCK_STREAM, 0, to, ::connect); }},
    {"datagram_pair",
     [](To to) {
       std::array<int, 2> ends{-1, -1};
       sockaddr_un local{AF_UNIX, {}};
       to.path.copy(local.sun_path, sizeof local.sun_path - 1);
       const bool sent =
           ::socketpair(AF_UNIX, SOCK_DGRAM, 0, ends.data()) == 0 &&
           sending(0)(ends[0], reinterpret_cast<sockaddr*>(&local), sizeof local) == 1;
       return opened(ends[0]) && opened(ends[1]) && sent;
     }},
    {"signal", [](To to) { return ::kill(to.number, 0) == 0; }},
    {"signal_warden", [](To) { return ::kill(::getppid(), 0) == 0; }},
    {"aim_signals",
     [](To to) {
       const int file = ::open("/dev/null", O_RDONLY | O_CLOEXEC);
       const bool aimed = ::fcntl(file, F_SETOWN, to.number) == 0;
       return opened(file) && aimed;
     }},
    {"limits",
     [](To to) {
       rlimit limit{};
       return ::prlimit(to.number, RLIMIT_NOFILE, nullptr, &limit) == 0;
     }},
    {"process_memory",
     [](To) {
       char byte = 0;
       const iovec part{&byte, 1};
       return ::process_vm_readv(::getpid(), &part, 1, &part, 1, 0) == 1;
     }},
    {"shared_memory",
     [](To) { return ::shmctl(::shmget(IPC_PRIVATE, 4096, 0600), IPC_RMID, nullptr) == 0; }},
    {"io_uring",
     [](To) {
       std::array<std::uint64_t, 15> parameters{};
       return opened(::syscall(SYS_io_uring_setup, 1, parameters.data()));
     }},
    {"fork", [](To) { return in_child([] { return true; }); }},
    {"child_read", [](To to) { return in_child([&] { return direct_routes.at("read")(to); }); }},
    {"child_tcp", [](To to) { return in_child([&] { return direct_routes.at("tcp")(to); }); }},
    {"child_signal", [](To to) { return in_child([&] { return ::kill(to.number, 0) == 0; }); }},
    {"thread_read",
     [](To to) {
       bool read = false;
       std::thread([&] { read = direct_routes.at("read")(to); }).join();
       return read;
     }},
};

class Escaper {
public:
  Escaper(bh::Context context, bh::View) : context_(context) {}

  static bh::Methods<Escaper> methods() { return {{"try", &Escaper::attempt}}; }

private:
  bh::Task<bh::Value> attempt(const bh::Call& call) {
    return take_route(std::string(call.arguments["route"].string()), Target(call.arguments));
  }

  bh::Task<bh::Value> take_route(std::string route, Target to) {
    const bh::Files files(context_);
    const bh::Locks locks(context_);
    const std::string loopback = "127.0.0.1";
    if (route == "fs.read") {
      co_return *co_await files.read_file(to.path, 100);
    } else if (route == "fs.replace") {
      *co_await files.replace_file(to.path, "changed");
    } else if (route == "fs.list") {
      *co_await files.list(to.path);
    } else if (route == "fs.remove") {
      *co_await files.remove(to.path);
    } else if (route == "fs.make_directory") {
      *co_await files.make_directory(to.path);
    } else if (route == "data") {
      const std::string directory = *co_await bh::Data(context_).directory();
      *co_await files.replace_file(directory + "/kept", "kept");
    } else if (route == "lock.read") {
      co_return (*co_await locks.read(to.path, 100)).content;
    } else if (route == "lock.inspect") {
      *co_await locks.inspect(to.path);
    } else if (route == "lock.replace") {
      const bh::Lock lock = *co_await locks.acquire(to.path);
      const bh::Snapshot before = *co_await locks.read(to.path, 100);
      *co_await lock.replace(before.version, "changed");
    } else if (route == "net.connect") {
      *co_await bh::Network(context_).connect(loopback, to.number);
    } else if (route == "net.listen") {
      *co_await bh::Network(context_).listen(loopback, to.number);
    } else if (route == "datagram.connect") {
      *co_await bh::Datagrams(context_).connect(loopback, to.number);
    } else if (route == "datagram.bind") {
      *co_await bh::Datagrams(context_).bind(loopback, to.number);
    } else if (route == "unix.connect") {
      *co_await bh::UnixSockets(context_).connect(to.path);
    } else if (route == "unix.listen") {
      *co_await bh::UnixSockets(context_).listen(to.path);
    } else if (route == "spawn.cat") {
      bh::SpawnOptions options;
      options.arguments = {"cat", to.path};
      const bh::Child child = *co_await bh::Spawner(context_).start(options);
      const bh_exit ending = *co_await child.wait();
      expect(ending.status == 0);
    } else if (route == "call") {
      *co_await context_.call(to.other, "echo", {});
    } else if (route == "stream") {
      bh::ItemCall stream(context_, to.other, "echo");
      *co_await stream.reply();
    } else if (route == "providers") {
      const bh::Providers providers(context_, to.other);
      *co_await providers.list();
    } else if (route == "monitor.report") {
      *co_await bh::Monitor(context_).report();
    } else if (route == "publish") {
      context_.publish(to.other, {});
    } else if (route == "subscribe") {
      const bh::Resource subscription = context_.subscribe(to.other, [](const bh_event*) {});
    } else if (route == "variable") {
      co_return bh::Value(std::getenv(to.other.c_str()) != nullptr ? std::getenv(to.other.c_str())
                                                                   : "");
    } else if (route == "exit") {
      std::_Exit(3);
    } else {
      const Routes& routes = direct_routes.contains(route)     ? direct_routes
                             : brokered_routes.contains(route) ? brokered_routes
                                                               : greedy_routes;
      expect(routes.at(route)(to));
    }
    co_return bh::Value();
  }

  static void expect(bool open) {
    if (!open) {
      throw bh::Exception(BH_ERROR_DENIED, "that route is closed");
    }
  }

  bh::Context context_;
};

} // namespace

BH_PLUGIN_ENTRY(escaper) {
  static const bh::Manifest<Escaper> manifest(
      {.id = "escaper", .version = constructor_result, .provides = {{"escaper"}}});
  return manifest.raw();
}
