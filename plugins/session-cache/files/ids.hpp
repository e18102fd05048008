// Session ids, and the names of files that stand for them.
//
// dsh allows any text as an id. In its store it writes each UTF-16 unit that is not a letter, a
// digit, `.`, `_` or `-` as `~` and four hex digits, so `chat:42` is `chat~003A42`. A record's file
// is named in the same way, except that a first `.` is escaped too, so that no record is a hidden
// file. Inside this plugin an id always has that *stored* form. Only callers see the other.
#pragma once

#include <string>
#include <string_view>

#include "session-cache/files/file_rules.hpp"
#include "session-cache/memory/reading.hpp"

namespace bulkhead::sessions {

// `id` is WTF-8. The result may be too long for `is_id`.
std::string stored_id(std::string_view id);
std::string shown_id(std::string_view stored);

// Whether it is a stored form, and fits a file's name.
bool is_id(std::string_view text);

// The stored id for what stands between the quotes of a JSON string. Empty if that is malformed.
std::string stored_id_of_json_key(std::string_view key);

// The stored id for a directory or a log in the store, without the log's suffix. Empty if dsh would
// not write that name.
std::string stored_id_of_session(std::string_view name);

// The stored id of the record that a file of this name holds. Empty if it is not a record.
std::string record_id(std::string_view name);

// Whether the name is one, without making its id.
bool is_record_name(std::string_view name);

// When a newer dsh unpacks the single file, it names each file by the id as it is: `chat:42.json`.
// This gives that path if only such a file is there, and otherwise `record_path`.
std::string present_record_path(JobFiles& disk, std::string_view directory, std::string_view id);

} // namespace bulkhead::sessions
