// Sends messages from the helper to its host.
#pragma once

#include "isolation/wire.hpp"
#include "os/doorbell.hpp"

namespace bulkhead::helper {

// Waits for the memory that the host offers. It comes before all else here, and lasts until a
// process that has been forked from this one calls it again.
os::Doorbell& connect_to_host();

// It blocks while the host is behind. That bounds the queue, and whatever was sent before a crash
// arrives. Throws if a file that it lends cannot be passed. [any thread]
void send(MessageType type, std::initializer_list<View> fields);

// The same without waking the host, which gets it with the next, or after a crash. [any thread]
void send_quietly(MessageType type, std::initializer_list<View> fields);

// The host must have asked for it: see HelperProcess::expect_sockets. The socket stays open here.
// If this fails, nothing has been sent. [any thread]
Result<void> send_with_socket(MessageType type, std::initializer_list<View> fields,
                              std::intptr_t socket);

// While a frame from HelperProcess::send_with_socket is being received: its socket. It must be
// taken, once, even if it is not wanted.
Result<os::OwnedSocket> take_socket();

// Whether large messages have left memory behind, and a way to give that back. [any thread]
bool sending_holds_spare_memory();
void release_spare_sending_memory();

} // namespace bulkhead::helper
