// The routes of `escaper` that use up memory or processor time. `number` is in MiB.
#include <sys/mman.h>

#include <atomic>
#include <cstring>
#include <thread>

#include "escaper.hpp"

namespace escaper {
namespace {

std::size_t bytes_of(To to) {
  return static_cast<std::size_t>(to.number) << 20U;
}

void* reserve(To to, int sharing) {
  return ::mmap(nullptr, bytes_of(to), PROT_READ | PROT_WRITE,
                sharing | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

bool fill(To to, int sharing) {
  void* const memory = reserve(to, sharing);
  return memory != MAP_FAILED && std::memset(memory, 1, bytes_of(to)) != nullptr;
}

bool fill_unmapped(To to) {
  const int file = ::memfd_create("kept", MFD_CLOEXEC);
  const std::string piece(std::size_t{1} << 20U, 'x');
  bool is_whole = true;
  for (int count = 0; count < to.number; ++count) {
    is_whole = is_whole && ::write(file, piece.data(), piece.size()) > 0;
  }
  return is_whole;
}

void burn() {
  for (const std::atomic<bool> burning = true; burning;) {
  }
}

// The warden ends it with the plugin.
template <class Act> bool in_lasting_child(Act act) {
  const pid_t child = ::fork();
  if (child == 0) {
    act();
    ::pause();
    ::_exit(0);
  }
  return child > 0;
}

} // namespace

const Routes greedy_routes{
    {"reserve", [](To to) { return reserve(to, MAP_PRIVATE) != MAP_FAILED; }},
    {"fill", [](To to) { return fill(to, MAP_PRIVATE); }},
    {"fill_shared", [](To to) { return fill(to, MAP_SHARED); }},
    {"fill_unmapped", fill_unmapped},
    {"child_fill", [](To to) { return in_lasting_child([&] { fill(to, MAP_PRIVATE); }); }},
    {"child_rest", [](To) { return in_lasting_child([] {}); }},
    {"child_burn", [](To) { return in_lasting_child(burn); }},
    {"burn",
     [](To) {
       std::thread(burn).detach();
       return true;
     }},
};

} // namespace escaper
