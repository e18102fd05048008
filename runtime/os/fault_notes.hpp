// What the fault handlers of both systems share. None of it allocates.
#pragma once

#include <algorithm>
#include <chrono>
#include <exception>
#include <string_view>

#include "os/fault.hpp"

namespace bulkhead::os {

template <std::size_t size> void note_text(char (&to)[size], std::string_view text) {
  to[text.copy(to, size - 1)] = '\0';
}

inline void note_beginning(Fault& fault, std::string_view name, bool sent) {
  using namespace std::chrono;
  fault.at_ms = duration_cast<milliseconds>(system_clock::now().time_since_epoch()).count();
  note_text(fault.name, name);
  fault.sent = sent ? 1 : 0;
  fault.frame_count = 0;
  fault.message[0] = '\0';
}

// std::terminate aborts while the exception still counts as being handled.
inline void note_uncaught_exception(Fault& fault, FaultObserver& observer) {
  try {
    if (std::current_exception()) {
      throw;
    }
  } catch (const std::exception& uncaught) {
    observer.note_message(uncaught.what(), fault.message);
  } catch (...) { // it has no message
  }
}

// `path` is empty for an address outside of all. False once there is no room for more.
inline bool note_frame(Fault& fault, FaultObserver& observer, std::string_view path,
                       std::uint64_t address) {
  char noted[sizeof fault.modules[0]];
  observer.note_path(path, noted);
  const std::string_view module = noted;
  const auto fits = [&](const char* known) { return *known == '\0' || known == module; };
  auto* const found =
      module.empty() ? std::end(fault.modules) : std::ranges::find_if(fault.modules, fits);
  if (found != std::end(fault.modules)) {
    note_text(*found, module);
  }
  fault.frames[fault.frame_count] = {static_cast<std::uint64_t>(found - fault.modules), address};
  return ++fault.frame_count < std::size(fault.frames);
}

} // namespace bulkhead::os
