// The lines between `bulkhead mcp` and its client. Each direction has a thread, so that a client
// which does not read, or does not write, never blocks the host's loop.
#pragma once

#include <bulkhead/cpp/work.hpp>

#include <functional>
#include <memory>
#include <string>

#include "system/console.hpp"

namespace bulkhead::cli {

class StdioLink {
public:
  // It runs on the loop, and gets no bytes once the client has gone.
  using Received = std::function<void(std::string_view bytes)>;

  StdioLink(bh::Context context, os::OwnStreams streams, Received received);
  StdioLink(const StdioLink&) = delete;
  StdioLink& operator=(const StdioLink&) = delete;

  // Gives the client a few seconds to take what is left.
  ~StdioLink();

  // While 16 MiB wait to be written, no more is read.
  void send(std::string line);

  [[nodiscard]] bool is_behind() const;

private:
  struct Shared;
  std::shared_ptr<Shared> shared_; // the threads may be in a system call when the process ends
};

} // namespace bulkhead::cli
