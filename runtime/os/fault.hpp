// Catching the fault that ends a process, to note what it was and where.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/pinned.hpp"

namespace bulkhead::os {

// It is part of the flight record, and so a stored format. A reader trusts none of it.
struct Fault {
  struct Frame {
    std::uint64_t module;  // an index of `modules`, or beyond them if it is in none
    std::uint64_t address; // as the module's file has it
  };

  std::int64_t at_ms; // since 1970
  char name[24];      // such as "SIGSEGV"; "exit" if the process called that
  std::uint32_t sent; // 1 if another process sent the signal, so that the thread means nothing
  std::uint32_t frame_count;
  Frame frames[48]; // the innermost first
  char modules[8][512];
  char message[512]; // of an assertion or an uncaught exception
};

// These run on the thread of the fault, and may neither lock nor allocate.
class FaultObserver {
public:
  // All but the frames is filled in. Finding those can fail on a damaged stack.
  virtual void fault_began() = 0;
  virtual void fault_recorded() = 0;

  // Copy a text into the fault, as much as fits before a NUL: an assertion's or an exception's
  // message, and the path of a frame's module.
  virtual void note_message(std::string_view text, std::span<char> to) { note_path(text, to); }
  virtual void note_path(std::string_view text, std::span<char> to) {
    to[text.copy(to.data(), to.size() - 1)] = '\0';
  }

  // The process will die now. Unlike the others, it may allocate: on Linux it runs in a copy of the
  // process, which is killed if it takes over two seconds.
  virtual void last_words() {}

  // In a helper. The thread whose frames the host wants, if it has asked for that. They are
  // recorded as a fault's are, and the process then ends.
  [[nodiscard]] virtual std::optional<std::uint32_t> thread_to_examine() { return std::nullopt; }

  // An earlier handler has dealt with the fault, and the process goes on.
  virtual void fault_survived() {}

protected:
  ~FaultObserver() = default;
};

// While one exists, the first fatal signal or exception of the process is written to `fault`, and
// so is a call of `exit` or `quick_exit`. The signal then goes on to the handler that was there
// before.
class FaultHandler : Pinned {
public:
  enum class Owner {
    host,  // as described
    helper // no `exit`, no last words, and the signal always ends the process
  };

  // Null if the process has one already.
  static std::unique_ptr<FaultHandler> install(Fault& fault, FaultObserver& observer, Owner owner);
  ~FaultHandler();

  // Lets the handler run on this thread after its stack has overflowed. Later calls cost little.
  static void prepare_thread();

  // Makes the handler that of a process which has just been forked from a helper.
  static void continue_after_fork();

  // For a system without signals, where a thread of the helper calls it now and then.
  static void examine_if_asked();

private:
  FaultHandler() = default;
};

// As the system counts them. [also in a fault handler]
std::uint32_t thread_id();

// For a fault handler.
void write_to_stderr(std::string_view text);

// The function at each address of a library or program, which is read and not loaded. A name is
// empty if the file has none.
std::vector<std::string> function_names(const std::string& path,
                                        std::span<const std::uint64_t> addresses);

} // namespace bulkhead::os
