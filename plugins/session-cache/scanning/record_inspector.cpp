#include "session-cache/scanning/record_inspector.hpp"

#include "session-cache/files/ids.hpp"

namespace bulkhead::sessions {

bh::JobPath RecordInspector::place_of(bh_handle directory, std::string_view name) {
  if (directory != BH_NO_HANDLE) {
    return {directory, name.data()};
  }
  return path_.assign(cache_.settings.records).append("/").append(name);
}

// A file is absent only if its name is. No other error may pass for that.
Result<Reading> RecordInspector::explain(JobFiles& disk, bh::JobPath place, const Error& error) {
  if (is_shortage(error)) {
    return error;
  }
  if (error.status == BH_ERROR_NOT_FOUND) {
    const auto name = disk.stat(place, BH_STAT_NO_FOLLOW);
    if (name.status() == BH_ERROR_NOT_FOUND || (name && name->type != BH_FILE_LINK)) {
      return Reading{};
    }
    reason_ = "it is a link to nothing";
  } else {
    // The cause alone: the path depends on how the file was reached.
    const std::size_t colon = error.reason.rfind(": ");
    reason_ = error.reason.substr(colon == std::string::npos ? 0 : colon + 2);
  }
  return Reading{.validity = Validity::unreadable, .text = reason_};
}

Result<Reading> RecordInspector::read(JobFiles& disk, bh::JobPath place, bh_file_type type,
                                      std::int64_t now_ns,
                                      std::unique_lock<std::mutex>& large_turn) {
  // Even opening a pipe or a device can disturb whoever else uses it.
  if (type != BH_FILE_REGULAR) {
    const auto target = disk.stat(place);
    if (!target) {
      return explain(disk, place, target.error());
    }
    if (target->type != BH_FILE_REGULAR) {
      return Reading{.validity = Validity::unreadable, .text = "it is not a regular file"};
    }
  }
  const std::size_t limit = cache_.settings.max_record_bytes;
  bh_file_info info;
  for (;;) {
    const std::size_t capacity = std::min(buffer_.size() - record_padding, limit);
    const Result<> got = disk.read_file(place, {buffer_.data(), capacity}, info);
    if (got) {
      break;
    }
    if (got.status() != BH_ERROR_TOO_LARGE || info.bytes <= capacity) {
      return explain(disk, place, got.error());
    }
    if (info.bytes > limit) {
      return parser_.too_large();
    }
    if (info.bytes > large_record_bytes && !large_turn) {
      large_turn.lock();
    }
    buffer_.resize(info.bytes + record_padding);
  }
  json_ = without_byte_order_mark({buffer_.data(), static_cast<std::size_t>(info.bytes)});
  Reading reading = parser_.summarise(json_);
  reading.version = FileVersion::of(info);
  reading.reusable =
      reading.validity != Validity::unreadable && reading.version.is_stable_at(now_ns);
  return reading;
}

void RecordInspector::release_buffers() {
  json_ = {};
  std::string(usual_buffer_bytes, '\0').swap(buffer_);
  parser_.release_buffers();
}

Result<> RecordInspector::inspect(JobFiles& disk, bh_handle directory,
                                  std::span<const Candidate> batch, bool expect_known) {
  const Ticket ticket = cache_.inventory.ticket();
  const std::int64_t now_ns = wall_clock_ns();
  checks_.clear();
  escaped_ids_.clear();
  for (const Candidate& candidate : batch) {
    VersionCheck& check = checks_.emplace_back();
    check.id = candidate.name.substr(0, candidate.name.size() - record_suffix.size());
    if (!is_id(check.id)) {
      check.id = escaped_ids_.emplace_back(record_id(candidate.name));
    }
    if (expect_known) {
      if (const auto info = disk.stat(place_of(directory, candidate.name))) {
        check.version = FileVersion::of(*info);
      }
    }
  }
  if (expect_known) {
    cache_.inventory.confirm(ticket, checks_);
  }

  findings_.clear();
  texts_.resize(std::max(texts_.size(), batch.size()));
  Result<> outcome;
  for (std::size_t index = 0; index < batch.size() && outcome; ++index) {
    // Of two files for one id, the one that has the stored name counts.
    const std::string_view id = checks_[index].id;
    if (checks_[index].confirmed ||
        (id.data() != batch[index].name.data() &&
         disk.stat(record_path(cache_.settings.records, id), BH_STAT_NO_FOLLOW))) {
      continue;
    }
    std::unique_lock large_turn(cache_.large_record, std::defer_lock);
    auto reading =
        read(disk, place_of(directory, batch[index].name), batch[index].type, now_ns, large_turn);
    if (large_turn) {
      release_buffers();
    }
    if (reading) {
      reading->text = texts_[index].assign(reading->text);
      findings_.push_back({checks_[index].id, *reading});
    } else {
      outcome = reading.error();
    }
  }
  if (!findings_.empty()) {
    cache_.inventory.record(ticket, findings_);
  }
  return outcome;
}

Result<Reading> RecordInspector::inspect_one(JobFiles& disk, std::string_view id) {
  const Ticket ticket = cache_.inventory.ticket();
  Result<Reading> reading = read(disk, present_record_path(disk, cache_.settings.records, id),
                                 BH_FILE_UNKNOWN, wall_clock_ns(), json_turn_);
  // Whoever asks for an id that never existed must not make the inventory grow. And a record of the
  // single file has no file of its own.
  if (reading && reading->validity != Validity::absent) {
    const Finding finding{id, *reading};
    cache_.inventory.record(ticket, {&finding, 1});
  }
  return reading;
}

} // namespace bulkhead::sessions
