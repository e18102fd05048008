// Tells cheaply that little time has passed. Reading the clock after each callback would add a
// quarter to the cost of a call.
#pragma once

#include <cstdint>

#ifdef _MSC_VER
#include <intrin.h>
#endif

namespace bulkhead::os {

class BriefInterval {
public:
  // False for about 20 microseconds after it was last true. Where the CPU has no cheap
  // counter, and where the counter jumps, it errs on the side of true.
  bool has_passed() {
    const std::uint64_t now = cycles();
    if (now != 0 && now - began_ < length_in_cycles) {
      return false;
    }
    began_ = now;
    return true;
  }

private:
  static constexpr std::uint64_t length_in_cycles = 50'000;

  static std::uint64_t cycles() {
#if defined(__x86_64__)
    return __builtin_ia32_rdtsc();
#elif defined(_M_X64)
    return __rdtsc();
#else
    return 0;
#endif
  }

  std::uint64_t began_ = 0;
};

} // namespace bulkhead::os
