// A plugin's listening sockets, as an upgrade hands them from one instance to the next. A datagram
// socket that is bound to a path or a fixed port counts as one.
#pragma once

#include <string>
#include <vector>

#include "compartment/compartment.hpp"
#include "os/channel.hpp"
#include "os/owned_socket.hpp"

namespace bulkhead {

// A resource that an upgrade hands over.
class Listening : public Link<Listening> {
public:
  // What the next instance asks for to get it.
  [[nodiscard]] virtual const std::string& address() const = 0;

  [[nodiscard]] virtual std::vector<std::intptr_t> native_sockets() const = 0;

  // Watches its sockets if it could take what comes now, and otherwise stops that.
  virtual void resume() = 0;

protected:
  ~Listening() = default;
};

struct ListeningSocket {
  Slots slot;
  std::unique_ptr<os::Channel> channel;
};

// One socket. A listener on a name has several, with the same number.
struct KeptListener {
  std::string address; // as the plugin gave it to `listen`
  std::uint64_t number = 0;
  os::OwnedSocket socket;
};

// A part of the plugin's compartment.
struct PluginListeners {
  explicit PluginListeners(Compartment&) {}

  // While paused, clients and datagrams wait in the system's queue.
  void set_paused(bool is);

  [[nodiscard]] bool has_connections() const { return connection_token.use_count() > 1; }

  // Takes the sockets of the first inherited listener with this address. Empty if there is none.
  std::vector<KeptListener> take_inherited(std::string_view address);

  List<Listening> open;
  bool paused = false;
  bool are_handed_over = false; // so a Unix socket's file stays when its listener is released
  std::vector<KeptListener> inherited;

  // Each client has a copy, and so has each datagram that the plugin has yet to get.
  std::shared_ptr<const void> connection_token = std::make_shared<char>();
};

// A `listen`, or a `bind` for UDP, that an inherited listener answers.
Result<void> adopt_listener(Compartment& owner, std::vector<KeptListener> sockets, bool is_for_udp,
                            std::uint32_t wait_ms, bh_resource_fn done, void* user,
                            bh_handle* operation);

} // namespace bulkhead
