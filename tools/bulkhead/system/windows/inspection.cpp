#include "system/inspection.hpp"

#include <malloc.h>

#include <algorithm>

#include "os/location.hpp"
#include "os/windows/image.hpp"

#include <tlhelp32.h>

namespace bulkhead::os {

std::vector<std::string> exported_names(const std::string& library) {
  const Result<Image> image = Image::open(library);
  return image ? image->exports() : std::vector<std::string>();
}

// The Universal C Runtime allocates from the process's heap, and msvcrt.dll from one of its own.
std::uint64_t heap_bytes() {
  std::vector<HANDLE> heaps{::GetProcessHeap(), as_handle(::_get_heap_handle())};
  heaps.erase(std::unique(heaps.begin(), heaps.end()), heaps.end());
  std::uint64_t bytes = 0;
  for (HANDLE heap : heaps) {
    ::HeapLock(heap);
    for (PROCESS_HEAP_ENTRY entry{}; ::HeapWalk(heap, &entry) != 0;) {
      bytes += (entry.wFlags & PROCESS_HEAP_ENTRY_BUSY) != 0 ? entry.cbData : 0;
    }
    ::HeapUnlock(heap);
  }
  return bytes;
}

std::uint32_t thread_count() {
  const Handle snapshot(::CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0));
  THREADENTRY32 thread{};
  thread.dwSize = sizeof thread;
  std::uint32_t count = 0;
  for (BOOL more = ::Thread32First(snapshot.get(), &thread); more != 0;
       more = ::Thread32Next(snapshot.get(), &thread)) {
    count += thread.th32OwnerProcessID == ::GetCurrentProcessId() ? 1 : 0;
  }
  return count;
}

std::optional<std::vector<std::string>> environment_to_filter() {
  return std::nullopt;
}

std::string path_for_others(unsigned /*descriptor*/) {
  return {};
}

std::string command_path() {
  return program_path();
}

} // namespace bulkhead::os
