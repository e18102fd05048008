// A plugin that makes one kind of system call many times, and replies with the seconds for each.
#include <arpa/inet.h>
#include <bulkhead/bulkhead.hpp>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <chrono>

namespace {

template <class Step> double seconds_for_each(std::int64_t count, Step step) {
  const auto began = std::chrono::steady_clock::now();
  for (std::int64_t made = 0; made < count; ++made) {
    if (!step()) {
      throw bh::Exception(BH_ERROR_FAILED, "a system call failed");
    }
  }
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count() /
         static_cast<double>(count);
}

// A copy's speed depends on where its buffer lies, so each turn has new pages, from their start.
double time_reads(const std::string& path, std::int64_t size, std::int64_t count) {
  const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  void* const bytes = ::mmap(nullptr, size, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  const double took = seconds_for_each(count, [&] { return ::pread(file, bytes, size, 0) > 0; });
  ::munmap(bytes, size);
  ::close(file);
  return took;
}

// A reset leaves no port in TIME_WAIT, which would slow the later rounds.
double time_connections(std::int64_t port, std::int64_t count) {
  const sockaddr_in server{
      AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}, {}};
  const linger resets{1, 0};
  return seconds_for_each(count, [&] {
    const int socket = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    ::setsockopt(socket, SOL_SOCKET, SO_LINGER, &resets, sizeof resets);
    return ::connect(socket, reinterpret_cast<const sockaddr*>(&server), sizeof server) == 0 &&
           ::close(socket) == 0;
  });
}

// What any filter costs.
bool install_empty_filter() {
  sock_filter allow_all = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
  const sock_fprog program{1, &allow_all};
  return ::prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) == 0 &&
         ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

struct SystemCaller {
  static void serve(const bh::Call& call) {
    const std::string path(call.arguments["path"].string());
    const std::int64_t count = call.arguments["count"].integer_or(1);
    if (call.method == "read") {
      call.request.reply(bh::Value(time_reads(path, call.arguments["size"].integer_or(1), count)));
    } else if (call.method == "open") {
      call.request.reply(bh::Value(seconds_for_each(
          count, [&] { return ::close(::open(path.c_str(), O_RDONLY | O_CLOEXEC)) == 0; })));
    } else if (call.method == "connect") {
      call.request.reply(bh::Value(time_connections(call.arguments["port"].integer_or(0), count)));
    } else if (call.method == "filter") {
      call.request.reply(bh::Value(install_empty_filter()));
    } else {
      call.request.reply(call.arguments);
    }
  }
};

} // namespace

BH_PLUGIN_ENTRY(echo) {
  static const bh::Manifest<SystemCaller> manifest({.id = "echo", .provides = {{"echo"}}});
  return manifest.raw();
}
