#pragma once

#include <bulkhead/bulkhead.hpp>

#include <vector>

namespace bulkhead::cli {

struct ChildOptions {
  std::uint32_t flags = 0;
  std::vector<std::uint32_t> kept{}; // descriptors that it gets besides 0 to 2
};

// Runs a command in the foreground with our stdin, stdout and stderr, and passes a request to stop
// on to it. Gives its exit status, or 128 plus its signal. The host must have been started.
int run_child(const bh::Host& host, const std::vector<std::string>& command,
              const ChildOptions& options = {});

} // namespace bulkhead::cli
