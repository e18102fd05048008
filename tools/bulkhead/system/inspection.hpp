// What `bulkhead` needs to know about a library, and about its own process.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace bulkhead::os {

// The names that a library exports, minus those that every linker adds. It is not loaded for this.
// Empty if the file cannot be read as a library.
std::vector<std::string> exported_names(const std::string& library);

// How much the C library's allocator has handed out and not got back. Always 0 with musl, which
// does not tell.
std::uint64_t heap_bytes();

std::uint32_t thread_count();

// This process's, each "NAME=value". Nothing on a system without a sandbox, where a program needs
// more of it and can read all else anyway.
std::optional<std::vector<std::string>> environment_to_filter();

// The path by which another process can open one of this one's descriptors. Empty on a system that
// has none.
std::string path_for_others(unsigned descriptor);

// The running program.
std::string command_path();

} // namespace bulkhead::os
