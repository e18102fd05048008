// A host with the plugin that tries routes out of its sandbox, and the files and loopback servers
// at which they are aimed.
#pragma once

#include <arpa/inet.h>
#include <boost/test/unit_test.hpp>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <filesystem>

#include "os/posix/descriptor.hpp"
#include "sandbox/preconditions.hpp"

namespace bulkhead::test {

// It listens, and accepts nobody. Without a path it is at a free port of the loopback address.
struct QuietServer {
  explicit QuietServer(int type, const std::string& path = "")
      : socket(::socket(path.empty() ? AF_INET : AF_UNIX, type | SOCK_CLOEXEC, 0)) {
    sockaddr_in loopback{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    sockaddr_un local{AF_UNIX, {}};
    path.copy(local.sun_path, sizeof local.sun_path - 1);
    socklen_t size = path.empty() ? sizeof loopback : sizeof local;
    auto* const address =
        path.empty() ? reinterpret_cast<sockaddr*>(&loopback) : reinterpret_cast<sockaddr*>(&local);
    BOOST_REQUIRE_EQUAL(::bind(socket.get(), address, size), 0);
    ::listen(socket.get(), 4096);
    ::getsockname(socket.get(), address, &size);
    port = ntohs(loopback.sin_port);
  }

  [[nodiscard]] std::string at(const std::string& host) const {
    return host + ":" + std::to_string(port);
  }

  // Whether a connection or a datagram has come.
  [[nodiscard]] bool was_reached() const {
    pollfd source{socket.get(), POLLIN, 0};
    return ::poll(&source, 1, 0) > 0;
  }

  os::Descriptor socket;
  int port = 0;
};

struct Route {
  std::string name;
  std::string path{};
  int number = 0;
  std::string other{};
};

// The plugin's library lies beside a secret. `in` is for granting, and `out` is not.
struct EscapeScene {
  EscapeScene() {
    for (const char* const folder : {"home", "in", "out", "plugins"}) {
      std::filesystem::create_directory(root / folder);
    }
    for (const char* const file :
         {"in/file", "out/a", "out/b", "out/c", "out/d", "out/secret", "plugins/secret"}) {
      write_file(root / file, file);
    }
    write_file(root / "plugins/p.so", read_file(test_binary("escaper")));
  }

  // `@` stands for the root.
  [[nodiscard]] std::string filled(std::string text) const {
    for (std::size_t at = 0; (at = text.find("@/", at)) != std::string::npos;) {
      text.replace(at, 1, root.path());
    }
    return text;
  }

  TemporaryDirectory root;
};

struct EscapeHost : TestHost {
  EscapeHost(const EscapeScene& in, const std::string& settings, std::uint32_t flags = 0)
      : TestHost({.home = in.root / "home", .flags = BH_HOST_NO_STORED_REPORT | flags}), scene(in) {
    for (const char* const service : {"open", "closed"}) {
      provide(service, 1, [](const bh::Call& call) { call.request.reply(); });
    }
    boot_yaml(scene.filled("plugins: [{id: p, use: '@/plugins/p.so', isolation: process, "
                           "shared: escaper, " +
                           settings + "}]"));
  }

  [[nodiscard]] Result<Value> take(const Route& route) const {
    return call("escaper", "try",
                bh::map({{"route", route.name},
                         {"path", scene.filled(route.path)},
                         {"number", route.number},
                         {"other", scene.filled(route.other)}}));
  }

  void check_open(const std::vector<Route>& routes) const {
    for (const Route& route : routes) {
      const Result<Value> result = take(route);
      BOOST_CHECK_MESSAGE(result, route.name << " " << route.path << " is closed: "
                                             << (result ? "" : result.error().reason));
    }
  }

  void check_closed(const std::vector<Route>& routes) const {
    for (const Route& route : routes) {
      const Result<Value> result = take(route);
      BOOST_CHECK_MESSAGE(result.status() == BH_ERROR_DENIED,
                          route.name << " " << route.path << ": "
                                     << (result ? "it is open" : result.error().reason));
    }
  }

  [[nodiscard]] pid_t process() const {
    return static_cast<pid_t>(plugin("p")["pid"].integer_or(0));
  }

  // A line for each, as "<what> | <grant>". One that the broker tells may come after the call's
  // answer.
  [[nodiscard]] std::string denials(std::size_t awaited = 0) const {
    wait_for([&] { return plugin("p")["sandbox"]["denials"].size() >= awaited; });
    const Value entry = plugin("p");
    std::string lines;
    for (const View denial : entry["sandbox"]["denials"].items()) {
      lines.append(denial["what"].string()).append(" | ").append(denial["grant"].string()) += '\n';
    }
    return lines;
  }

  const EscapeScene& scene;
};

// In the sandbox first, since some routes use up their target.
inline void check_closed_only_by(const EscapeScene& scene, const std::string& sandbox,
                                 const std::vector<Route>& routes) {
  EscapeHost(scene, "sandbox: " + sandbox).check_closed(routes);
  EscapeHost(scene, "sandbox: false").check_open(routes);
}

} // namespace bulkhead::test
