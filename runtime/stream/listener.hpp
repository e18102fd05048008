// The listening sockets of one name and port, as a plugin's resource.
#pragma once

#include <vector>

#include "os/unix_socket.hpp"
#include "stream/kept_listeners.hpp"
#include "stream/stream.hpp"

namespace bulkhead {

// It is watched only while an `accept` waits and a client could be taken. A slot is asked for only
// once a client is there, so an idle listener is charged no more than it has open.
class Listener final : public Resource, public Listening {
public:
  // It has at least one socket. `address` is what an upgrade knows it by. Only a Unix socket has a
  // file.
  Listener(Compartment& owner, std::string address, std::vector<ListeningSocket> sockets,
           std::unique_ptr<os::SocketFile> file = nullptr);

  [[nodiscard]] const std::string& address() const override { return address_; }
  [[nodiscard]] std::vector<std::intptr_t> native_sockets() const override;
  void resume() override;

  Result<void> accept(bh_resource_fn done, void* user, bh_handle* operation);

  [[nodiscard]] std::intptr_t native() const override { return sockets_.front().channel->native(); }

  // For when a worker gets the first socket: clients of the others would wait for ever.
  void close_other_addresses();

  // For when another process gets the socket, and may serve it after this has been released.
  void keep_file();

private:
  class Accepting;

  [[nodiscard]] bool takes_clients() const { return !accepts_.empty() && !all_.paused; }
  void client_waits();
  Result<std::unique_ptr<os::Channel>> next_client();
  void take_client(Slots slot);
  void on_release() override;

  FunctionTask ready_{[this] { client_waits(); }};
  PluginListeners& all_;
  std::string address_;
  std::vector<ListeningSocket> sockets_;
  std::unique_ptr<os::SocketFile> file_;
  std::size_t last_socket_ = 0; // so that a busy address cannot starve another
  List<Accepting> accepts_;
  SlotRequest request_;
  bool asking_ = false;
  Timer retry_;
};

} // namespace bulkhead
