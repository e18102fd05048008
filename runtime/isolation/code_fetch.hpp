// The host's side of copying the file that a helper has loaded. The helper still has it open when
// it has been replaced on disk. It comes a piece at a time, so that calls pass in between.
//
// The helper may send anything as its code. That gains it nothing: the copy runs only in its place,
// under its entry.
#pragma once

#include "isolation/helper_process.hpp"

namespace bulkhead {

class CodeFetch : Pinned {
public:
  explicit CodeFetch(HelperProcess& helper) : helper_(helper) {}

  // As in RemoteProcess.
  void begin(std::uint64_t size, RemoteProcess::Fetched fetched);
  void cancel();

  // Takes the message `code`. False for any other type of message.
  bool receive(const Frame& frame);

private:
  Result<void> take_piece(const Frame& frame);
  void ask_for_piece();

  HelperProcess& helper_;
  std::uint64_t round_ = 0; // tells the answer to this request from a late one to the last
  std::uint64_t size_ = 0;
  std::uint64_t copied_ = 0;
  std::unique_ptr<os::CodeCopy> copy_;
  RemoteProcess::Fetched fetched_;
};

} // namespace bulkhead
