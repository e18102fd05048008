// Tells whether a thread other than the caller may have opened a descriptor since a given moment.
// No system records which thread opened one, but a thread that has not run has opened none.
//
// The runtime's own threads do not count, since they run nobody else's code. Those of jobs do.
// Whenever the system cannot say, the answer is that one may have. [loop thread]
#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "os/thread_clocks.hpp"

namespace bulkhead {

class OtherThreads {
public:
  void mark();
  void forget_mark() { is_marked_ = false; }
  [[nodiscard]] bool is_marked() const { return is_marked_; }

  // Since the mark. If so, the mark is forgotten.
  bool may_have_run();

private:
  struct Thread {
    bool is_runtimes = false;
    bool name_is_final = false;
    std::optional<std::uint64_t> clock{}; // at the mark
  };

  bool update_list();
  bool has_run(os::ThreadId id, Thread& thread) const;

  std::map<os::ThreadId, Thread> threads_;
  os::ThreadId marker_ = 0;
  bool is_marked_ = false;
};

} // namespace bulkhead
