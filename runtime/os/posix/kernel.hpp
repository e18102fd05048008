#pragma once

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <type_traits>

// The sanitizers take `clone` for a fork. This is glibc's other name for it, which they leave
// alone.
#ifdef __GLIBC__
extern "C" int clone_unobserved(int (*)(void*), void*, int, void*, ...) __asm__("__clone");
#else
inline constexpr auto* clone_unobserved = ::clone;
#endif

namespace bulkhead::os {

// RENAME_NOREPLACE of renameat2, which not every C library declares.
inline constexpr unsigned rename_no_replace = 1;

// A system call that passes by the C library's wrapper, and so by the sanitizers, which assume one
// descriptor table for each process. Returns -1 and sets errno on failure.
template <class... Arguments> long kernel_once(long number, Arguments... arguments) {
  const auto word = []<class T>(T argument) {
    if constexpr (std::is_pointer_v<T>) {
      return reinterpret_cast<long>(argument);
    } else {
      return static_cast<long>(argument);
    }
  };
  return ::syscall(number, word(arguments)...);
}

// The same, repeated if interrupted, though not for ever: some file systems keep saying so.
template <class... Arguments> long kernel(long number, Arguments... arguments) {
  long result = kernel_once(number, arguments...);
  for (int again = 0; result < 0 && errno == EINTR && again < 64; ++again) {
    result = kernel_once(number, arguments...);
  }
  return result;
}

} // namespace bulkhead::os
