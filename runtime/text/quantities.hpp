// Durations, sizes and times, as people type and read them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace bulkhead {

// "250ms", "1.5s", "1m30s" or "2 hours" as milliseconds, up to 49 days. A number without a unit is
// refused.
std::optional<std::uint32_t> parse_duration(std::string_view text);

// "512M", "512 MB", "512Mi" or "1.5GiB" as bytes. Each unit is 1,024 times the one before, however
// it is spelled, as in Docker and systemd. A number without a unit is refused.
std::optional<std::uint64_t> parse_size(std::string_view text);

// "250 ms" or "1.5 s".
std::string duration_text(std::uint32_t milliseconds);

// "512 KiB" or "1.5 GiB", to one decimal.
std::string size_text(std::uint64_t bytes);

// Milliseconds since 1970 as "2026-01-02T03:04:05Z".
std::string utc_text(std::int64_t milliseconds);
std::string utc_now_text();

// The other way. Nothing for any other form.
std::optional<std::int64_t> parse_utc(std::string_view text);

} // namespace bulkhead
