#include "stream/kept_listeners.hpp"

#include <algorithm>

#include "stream/datagram_socket.hpp"
#include "stream/listener.hpp"

namespace bulkhead {
namespace {

// Each socket is charged as if it had been opened here.
class Adopting final : public Acquisition {
public:
  Adopting(Compartment& owner, std::vector<KeptListener> kept, bool is_for_udp,
           std::uint32_t wait_ms, bh_resource_fn done, void* user)
      : Acquisition(owner, done, user), kept_(std::move(kept)), is_for_udp_(is_for_udp),
        wait_ms_(wait_ms) {}

  void start() {
    request_.ask(is_for_udp_ ? SlotKind::socket : SlotKind::listener, 1, wait_ms_,
                 [this](Result<Slots> slot) {
                   if (!slot) {
                     return finish(slot.error());
                   }
                   os::OwnedSocket& socket = kept_[adopted_.size()].socket;
                   adopted_.push_back(
                       {std::move(*slot), os::adopt_socket(owner().loop(), std::move(socket))});
                   if (adopted_.size() < kept_.size()) {
                     return owner().defer(next_);
                   }
                   yield(make_resource());
                 });
  }

  void cancel() override {
    request_.withdraw();
    next_.unlink();
    Operation::cancel();
  }

private:
  std::unique_ptr<Resource> make_resource() {
    if (!is_for_udp_) {
      return std::make_unique<Listener>(owner(), kept_.front().address, std::move(adopted_));
    }
    return std::make_unique<DatagramSocket>(owner(), DatagramSocket::Role::bound_udp,
                                            kept_.front().address, std::move(adopted_.front()));
  }

  std::vector<KeptListener> kept_;
  std::vector<ListeningSocket> adopted_;
  bool is_for_udp_;
  std::uint32_t wait_ms_;
  SlotRequest request_{owner().quota};
  FunctionTask next_{[this] { start(); }};
};

} // namespace

void PluginListeners::set_paused(bool is) {
  paused = is;
  open.for_each([](Listening& listener) { listener.resume(); });
}

std::vector<KeptListener> PluginListeners::take_inherited(std::string_view address) {
  const auto first = std::ranges::find(inherited, address, &KeptListener::address);
  const auto last = std::find_if(first, inherited.end(), [&](const KeptListener& each) {
    return each.number != first->number;
  });
  std::vector<KeptListener> taken(std::make_move_iterator(first), std::make_move_iterator(last));
  inherited.erase(first, last);
  return taken;
}

Result<void> adopt_listener(Compartment& owner, std::vector<KeptListener> sockets, bool is_for_udp,
                            std::uint32_t wait_ms, bh_resource_fn done, void* user,
                            bh_handle* operation) {
  return owner.begin<Adopting>(operation, std::move(sockets), is_for_udp, wait_ms, done, user);
}

} // namespace bulkhead
