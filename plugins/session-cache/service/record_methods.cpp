#include "session-cache/service/record_methods.hpp"

#include <fmt/format.h>

#include <charconv>

#include "session-cache/files/ids.hpp"
#include "session-cache/files/record_text.hpp"
#include "session-cache/files/spelling.hpp"
#include "session-cache/memory/summary.hpp"
#include "session-cache/older_layout/single_file.hpp"
#include "session-cache/older_layout/unpacking.hpp"
#include "session-cache/scanning/record_scan.hpp"

namespace bulkhead::sessions {
namespace {

// A cursor is the position of the last row of a page, so it outlives that row, and the process.
std::string cursor_at(Position position) {
  return fmt::format("{}:{}", position.time, position.id);
}

std::optional<Position> position_of(std::string_view cursor) {
  Position position;
  if (cursor.empty()) {
    return position;
  }
  const char* const end = cursor.data() + cursor.size();
  const auto [rest, failure] = std::from_chars(cursor.data(), end, position.time);
  if (failure != std::errc() || rest == end || *rest != ':') {
    return std::nullopt;
  }
  position.id = {rest + 1, end};
  return position;
}

Value row_value(const Row& row, const Settings& settings) {
  Value value;
  value.add("id", shown_id(row.position.id));
  std::string_view packed = row.summary;
  for (const Field& field : settings.fields) {
    value.add(field.name, unpack_field(packed));
  }
  value.add("orphan", row.orphan);
  return value;
}

Error no_such_record(std::string_view id) {
  return {BH_ERROR_NOT_FOUND, fmt::format("session {} has no record", shown_id(id))};
}

Error refusal_of(std::string_view id, const Reading& reading) {
  const bh_status status = reading.validity == Validity::corrupt       ? BH_ERROR_CORRUPT
                           : reading.validity == Validity::unsupported ? BH_ERROR_UNSUPPORTED
                                                                       : BH_ERROR_IO;
  return {status, fmt::format("the record of {} is {}: {}", shown_id(id), name_of(reading.validity),
                              reading.text)};
}

Result<Value> get_from_single_file(JobFiles& disk, Cache& cache, const std::string& id) {
  const Settings& settings = cache.settings;
  const auto version = counting_single_file(disk, settings);
  if (!version || !*version) {
    return version ? no_such_record(id) : version.error();
  }
  auto document =
      SingleFile(disk, settings.single_file, **version)
          .find(id, cache.inventory.place_in_single_file(id), settings.max_record_bytes);
  if (document.status() == BH_ERROR_NOT_FOUND) {
    return no_such_record(id);
  }
  if (!document) {
    Error error = document.error();
    error.reason = fmt::format("cannot read {}: {}", settings.single_file, error.reason);
    return error;
  }
  RecordParser parser(cache.context, settings);
  const Reading reading =
      document->empty() ? parser.too_large() : parser.summarise_unpadded(*document);
  return reading.validity == Validity::loaded ? cache.context.from_json(*document)
                                              : refusal_of(id, reading);
}

} // namespace

Value counts_value(const Counts& counts) {
  return bh::map({{"loaded", counts.loaded},
                  {"corrupt", counts.corrupt},
                  {"unsupported", counts.unsupported},
                  {"unreadable", counts.unreadable},
                  {"orphans", counts.orphans}});
}

Result<Value> list_page(Cache& cache, const PageRequest& request) {
  const auto after = position_of(request.cursor);
  if (!after) {
    return Error{BH_ERROR_ARGUMENT, "`cursor` is not the `next` of a page"};
  }
  Value rows = bh::list();
  std::string last;
  Value next;
  const InventoryState state =
      cache.inventory.list(*after, request.with_orphans, [&](const Row& row) {
        if (rows.size() == request.limit) {
          next = last;
          return false;
        }
        if (rows.push(row_value(row, cache.settings)).size() == request.limit) {
          last = cursor_at(row.position);
        }
        return true;
      });
  return bh::map({{"complete", state.last_scan.complete},
                  {"counts", counts_value(state.counts)},
                  {"sessions", std::move(rows)},
                  {"next", std::move(next)}});
}

Result<Value> get_record(JobFiles& disk, Cache& cache, const std::string& id) {
  check_spelling(disk, cache, cache.settings.records, id).check();
  RecordInspector inspector(cache);
  const Result<Reading> reading = inspector.inspect_one(disk, id);
  if (!reading) {
    return reading.error();
  }
  switch (reading->validity) {
  case Validity::loaded: return cache.context.from_json(inspector.json());
  case Validity::absent: return get_from_single_file(disk, cache, id);
  default: return refusal_of(id, *reading);
  }
}

Result<Value> put_record(JobFiles& disk, Cache& cache, Progress& progress, const std::string& id,
                         View record) {
  const Settings& settings = cache.settings;
  std::string text = record_text(cache, record);
  RecordParser parser(cache.context, settings);
  const bool fits = text.size() <= settings.max_record_bytes;
  Reading reading = fits ? parser.summarise_unpadded(text) : parser.too_large();
  if (reading.validity != Validity::loaded) {
    return Error{fits ? BH_ERROR_ARGUMENT : BH_ERROR_TOO_LARGE,
                 fmt::format("the record for {} is refused: {}", shown_id(id), reading.text)};
  }
  leave_single_file(disk, cache, progress).check();
  check_spelling(disk, cache, settings.records, id).check();
  disk.make_directory(settings.records, private_directory).check();
  disk.replace_file(present_record_path(disk, settings.records, id), text, private_file).check();
  notice_edit(disk, cache, {&id, 1});
  return Value();
}

Result<Value> delete_record(JobFiles& disk, Cache& cache, Progress& progress,
                            const std::string& id) {
  const Settings& settings = cache.settings;
  const auto path = [&] { return present_record_path(disk, settings.records, id); };
  if (disk.stat(path(), BH_STAT_NO_FOLLOW).status() == BH_ERROR_NOT_FOUND) {
    if (get_from_single_file(disk, cache, id).status() == BH_ERROR_NOT_FOUND) {
      return no_such_record(id);
    }
    leave_single_file(disk, cache, progress).check();
  }
  check_spelling(disk, cache, settings.records, id).check();
  keep_single_file_hidden(disk, settings, {&id, 1}).check();
  const std::string removed = path();
  disk.remove(removed).check();
  if (path() != removed && path() != record_path(settings.records, id)) {
    disk.remove(path()).check(); // it had a file under each of its names
  }
  notice_edit(disk, cache, {&id, 1});
  keep_single_file_hidden(disk, settings, {}).check();
  flush_path(disk, settings.records, BH_OPEN_DIRECTORY).check();
  return Value();
}

void notice_edit(JobFiles& disk, Cache& cache, std::span<const std::string> ids) {
  std::vector<std::string> names;
  std::vector<Candidate> candidates;
  names.reserve(ids.size());
  for (const std::string& id : ids) {
    const std::string path = present_record_path(disk, cache.settings.records, id);
    candidates.push_back({names.emplace_back(path.substr(path.rfind('/') + 1))});
  }
  RecordInspector(cache).inspect(disk, BH_NO_HANDLE, candidates, false).check();
}

} // namespace bulkhead::sessions
