// What counts as a descriptor here is a handle to a file, a pipe, a socket or a device. Threads,
// events and keys have handles too, but a POSIX system would not count those either.
#include "os/census.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <span>

#include "os/windows/census.hpp"
#include "os/windows/disk.hpp"

namespace bulkhead::os {
namespace {

std::atomic<std::uint32_t> handle_limit = 1U << 24; // the kernel's

// Win32 cannot list handles. These are ntdll's classes of information, and their layouts.
using QueryHandle = LONG WINAPI(HANDLE, ULONG, void*, ULONG, ULONG*);
using QuerySystem = LONG WINAPI(ULONG, void*, ULONG, ULONG*);
constexpr ULONG system_time_of_day = 3;
constexpr ULONG process_handles = 51;
constexpr ULONG object_basics = 0;
constexpr ULONG object_type = 2;
constexpr auto buffer_too_small = static_cast<LONG>(0xC000'0004);

struct ProcessEntry {
  HANDLE handle;
  ULONG_PTR handle_count, pointer_count;
  ULONG access, type, attributes, reserved;
};

struct ObjectBasics {
  ULONG attributes, access;
  std::array<ULONG, 12> rest;
};

struct ObjectType {
  USHORT name_bytes, name_room;
  const wchar_t* name;
  std::array<char, 240> rest;
};

struct TimeOfDay {
  std::int64_t booted, now, zone_bias;
  ULONG zone, reserved;
  std::int64_t clock_corrections, sleep_bias;
};

// The list is a count, a spare word, and the entries. Empty where there is no such list.
std::vector<ProcessEntry> listed_handles() {
  static const auto query = system_function<QueryHandle>(L"ntdll", "NtQueryInformationProcess");
  for (std::vector<ULONG_PTR> words(8192);;) {
    ULONG needed = 0;
    const LONG status = query(::GetCurrentProcess(), process_handles, words.data(),
                              static_cast<ULONG>(words.size() * sizeof words[0]), &needed);
    if (status != buffer_too_small) {
      const auto* const first = reinterpret_cast<const ProcessEntry*>(&words[2]);
      return {first, first + (status >= 0 ? words[0] : 0)};
    }
    words.resize(std::max(words.size() * 2, needed / sizeof words[0] + 1024));
  }
}

// Wine has no list of one process's handles, and its server can crash over that of the whole system
// while some process is starting with none. So there each value is tried. Wine hands out the lowest
// free one, so the search ends at a long gap above the highest handle seen.
std::vector<ProcessEntry> probed_files(std::atomic<std::intptr_t>& highest) {
  static const auto query = system_function<QueryHandle>(L"ntdll", "NtQueryObject");
  constexpr std::intptr_t step = 4;
  constexpr std::intptr_t gap = 24 * step;
  std::vector<ProcessEntry> files;
  std::intptr_t last = 0;
  for (std::intptr_t value = step; value <= std::max(last, highest.load()) + gap; value += step) {
    ObjectType type{};
    if (query(as_handle(value), object_type, &type, sizeof type, nullptr) < 0) {
      continue;
    }
    last = value;
    ObjectBasics basics{};
    if (std::wstring_view(type.name, type.name_bytes / sizeof(wchar_t)) == L"File" &&
        query(as_handle(value), object_basics, &basics, sizeof basics, nullptr) >= 0) {
      files.push_back({as_handle(value), 0, 0, basics.access, 0, 0, 0});
    }
  }
  highest = last;
  return files;
}

// A handle without access to the contents is what Windows needs for a mere stat or rename.
bool counts_as_descriptor(const ProcessEntry& entry) {
  return (entry.access & (FILE_READ_DATA | FILE_WRITE_DATA | FILE_APPEND_DATA)) != 0 &&
         (entry.access & FILE_GENERIC_READ) != lifeboat_reading;
}

// Nearly any question to a pipe waits for a read that another thread has begun on it. So no pipe is
// asked for its name, and only one that works both ways, which is rare, whether it is a socket.
OpenDescriptor describe_entry(const ProcessEntry& entry) {
  DWORD flags = 0;
  ::GetHandleInformation(entry.handle, &flags);
  OpenDescriptor open{as_native(entry.handle), "other", "", (flags & HANDLE_FLAG_INHERIT) != 0};
  const std::array standard{::GetStdHandle(STD_INPUT_HANDLE), ::GetStdHandle(STD_OUTPUT_HANDLE),
                            ::GetStdHandle(STD_ERROR_HANDLE)};
  if (const auto found = std::ranges::find(standard, entry.handle); found != standard.end()) {
    open.number = found - standard.begin();
  }
  const DWORD type = ::GetFileType(entry.handle);
  if (type == FILE_TYPE_DISK || type == FILE_TYPE_CHAR) {
    open.kind = "file";
    open.target = type == FILE_TYPE_DISK ? path_of_handle(entry.handle) : open.target;
  } else if (type == FILE_TYPE_PIPE) {
    constexpr ULONG both_ways = FILE_READ_DATA | FILE_WRITE_DATA;
    int kind = 0;
    int size = sizeof kind;
    const bool socket = open.number > 2 && (entry.access & both_ways) == both_ways &&
                        ::getsockopt(reinterpret_cast<SOCKET>(entry.handle), SOL_SOCKET, SO_TYPE,
                                     reinterpret_cast<char*>(&kind), &size) == 0;
    open.kind = socket ? "socket" : "pipe";
  }
  if (open.target.empty()) {
    open.target =
        fmt::format("the {} of handle {:#x}", type == FILE_TYPE_PIPE ? open.kind : "device",
                    as_native(entry.handle));
  }
  return open;
}

} // namespace

std::uint32_t process_id() {
  return ::GetCurrentProcessId();
}

// The time of the boot moves whenever the clock is set, but by an amount that is on record.
std::string machine_run() {
  const auto query = system_function<QuerySystem>(L"ntdll", "NtQuerySystemInformation");
  TimeOfDay time{};
  return query(system_time_of_day, &time, sizeof time, nullptr) >= 0
             ? std::to_string(time.booted - time.clock_corrections)
             : "";
}

std::uint32_t descriptor_limit() {
  return handle_limit;
}

void set_descriptor_limit(std::uint32_t limit) {
  handle_limit = limit;
}

struct Census::State {
  // The number of the type "File" differs between versions, so it is read from a handle known to be
  // a file.
  State() {
    const Result<Handle> specimen = open_handle(R"(\\.\NUL)", "open", {});
    for (const ProcessEntry& entry : listed_handles()) {
      file_type = specimen && entry.handle == specimen->get() ? entry.type : file_type;
    }
  }

  [[nodiscard]] std::vector<ProcessEntry> files() {
    std::vector<ProcessEntry> entries = file_type != 0 ? listed_handles() : probed_files(highest);
    std::erase_if(entries, [this](const ProcessEntry& entry) {
      return entry.type != file_type || !counts_as_descriptor(entry);
    });
    return entries;
  }

  ULONG file_type = 0;                       // stays 0 without a list
  std::atomic<std::intptr_t> highest = 1024; // the first look goes further
};

Census::Census() : state_(std::make_unique<State>()) {}
Census::~Census() = default;

void Census::continue_after_fork() {}

std::uint32_t Census::count() const {
  return static_cast<std::uint32_t>(state_->files().size());
}

bool Census::counts_cheaply() const {
  return false;
}

std::vector<OpenDescriptor> Census::list() const {
  std::vector<OpenDescriptor> open;
  for (const ProcessEntry& entry : state_->files()) {
    open.push_back(describe_entry(entry));
  }
  return open;
}

} // namespace bulkhead::os
