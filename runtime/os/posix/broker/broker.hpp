// The broker does for a sandboxed plugin what Landlock cannot confine, or cannot allow. It runs on
// threads of the warden, which is unconfined and runs no plugin code.
//
// The filter hands it those system calls. It copies the arguments once, checks the copy, and does
// the operation itself. It never lets a call proceed because of a check on what a pointer led to.
// If it dies, the kernel fails each of those calls.
#pragma once

#include "os/posix/broker/descriptor_calls.hpp"
#include "os/posix/broker/explainer.hpp"
#include "os/posix/broker/instances.hpp"
#include "os/posix/broker/metadata_calls.hpp"
#include "os/posix/broker/open_calls.hpp"
#include "os/posix/broker/send_calls.hpp"
#include "os/posix/sandbox/system_call_filter.hpp"

namespace bulkhead::os::broker {

// It lasts until its process ends.
class Broker : Pinned {
public:
  struct Setup {
    Descriptor listener;
    AllowedCalls allowed;
    FilePolicy files;
    std::vector<NetworkGrant> connect;
    std::vector<Port> listen;
    OpenCalls::Places places;
    Instances instances;
    int channel;
    ReportDenial report;
  };

  explicit Broker(Setup setup);

  // Serves calls on this thread, and starts others as they are needed. Call it once.
  void receive();

private:
  bool add_receiver();
  Answer handle(Call& call);
  std::optional<Answer> handle_socket(Call& call);
  std::optional<Answer> handle_metadata(Call& call);
  std::optional<Answer> handle_path(Call& call);
  std::optional<Answer> handle_process(Call& call);

  Answer open(Call& call, int start, int path_at);
  Answer link(Call& call, int from_at, int start, int to_at);
  Answer remove(Call& call, int start, int path_at);
  Answer rename(Call& call, int from_start, int from_at, int to_start, int to_at);
  Answer explain(Call& call, PathAccess access, int start, int path_at);

  Setup setup_;
  NetworkPolicy network_;
  std::unique_ptr<DescriptorSource> source_;
  StandInSockets stand_ins_;
  SocketCalls sockets_;
  SendCalls sends_;
  MetadataCalls metadata_;
  OpenCalls opens_;
  DescriptorCalls descriptors_;
  std::optional<Explainer> explainer_;

  // Each takes a call and sees it through. One always waits for the next.
  BoundedThreads receivers_{"bh-broker", 256};
  std::atomic<int> waiting_ = 1;
};

} // namespace bulkhead::os::broker
