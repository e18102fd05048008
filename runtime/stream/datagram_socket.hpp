// A UDP or Unix datagram socket as a plugin's resource, with the operations of ext/datagram.h.
#pragma once

#include <bulkhead/ext/datagram.h>

#include "compartment/compartment.hpp"
#include "os/unix_socket.hpp"
#include "stream/kept_listeners.hpp"

namespace bulkhead {

class DatagramSocket final : public Resource, public Listening {
public:
  enum class Role { bound_udp, connected_udp, bound_unix, connected_unix };

  // `address` is what an upgrade knows it by. It is empty for a client's socket, which stays with
  // its instance.
  DatagramSocket(Compartment& owner, Role role, std::string address, ListeningSocket socket,
                 std::unique_ptr<os::SocketFile> file = nullptr);

  Result<void> receive(std::uint32_t max_size, bh_datagram_fn done, void* user,
                       bh_handle* operation);
  Result<void> send(const bh_address* to, std::string_view bytes, bh_done_fn done, void* user,
                    bh_handle* operation);

  [[nodiscard]] Result<bh_address> local_address() const;

  [[nodiscard]] const std::string& address() const override { return address_; }
  [[nodiscard]] std::vector<std::intptr_t> native_sockets() const override {
    return {channel_->native()};
  }
  void resume() override { owner().defer(pump_); }

private:
  class Receiving;
  class Sending;

  // Carries out the receives and sends that need not wait.
  void pump();
  [[nodiscard]] bool serves() const { return !address_.empty(); }
  [[nodiscard]] bool wants_to_receive() const;
  void datagram_delivered();
  void on_release() override;

  PluginListeners& all_;
  Role role_;
  std::string address_;
  Slots slot_;
  FunctionTask pump_{[this] { pump(); }};
  std::unique_ptr<os::Channel> channel_;
  std::unique_ptr<os::SocketFile> file_;
  List<Receiving> receives_;
  List<Sending> sends_;
  std::size_t queued_bytes_ = 0;
  std::uint32_t undelivered_ = 0;
};

} // namespace bulkhead
